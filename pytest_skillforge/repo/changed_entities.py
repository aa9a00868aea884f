"""Which entities a set of changes touches."""

import difflib
from collections.abc import Callable

from pytest_skillforge.repo.patches import Changes
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile, innermost, source_file


def changed_entities(
    read_before: Callable[[str], bytes | None], changes: Changes, *, cosmetic: bool = False
) -> tuple[EntityId, ...]:
    """The innermost entities around the lines that differ, in order, or the file for other lines.

    Comments and formatting are no change, unless `cosmetic` is set.
    """
    changed: list[EntityId] = []
    for path in sorted(changes):
        before, after = read_before(path), changes[path]
        if before == after:
            continue
        if before is None or after is None:
            changed.append(EntityId(path))
        else:
            changed += _changed_in(source_file(path, before), source_file(path, after), cosmetic)
    return tuple(changed)


def _changed_in(old: SourceFile, new: SourceFile, cosmetic: bool) -> list[EntityId]:
    whole = EntityId(old.path)
    if not (old.entities or new.entities):
        return [whole]
    lines = {file: file.content.splitlines() for file in (old, new)}
    found = []
    for action, *spans in difflib.SequenceMatcher(None, lines[old], lines[new]).get_opcodes():
        for file, (first, end) in ((old, spans[:2]), (new, spans[2:])):
            if action != "equal" and file.parses:
                numbers = (at + 1 for at in range(first, end) if lines[file][at].strip())
                around = (innermost(file.entities, number) for number in numbers)
                found += [entity.id if entity else whole for entity in around]
    candidates = dict.fromkeys(found or [whole])
    if cosmetic:
        return list(candidates)
    return [it for it in candidates if old.fingerprint(it.name) != new.fingerprint(it.name)]
