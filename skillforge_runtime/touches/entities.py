"""From lines of a Python file to the classes and functions that hold them."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Literal

from skillforge_runtime.base.text import decode_text
from skillforge_runtime.syntax.python.parsing import Entity, entities_in
from skillforge_runtime.touches.repo_files import RepoFiles
from skillforge_runtime.touches.touch import Touch

Outliner = Callable[[str, bytes], Sequence[Entity]]


def entities_at(checkout: RepoFiles, touch: Touch, outline: Outliner | None) -> list[str]:
    source = checkout.content(touch.path)
    entities = (outline or _parsed)(touch.path, source) or _by_indentation(touch.path, source)
    if touch.spans is None:
        return list(dict.fromkeys(entity.name for entity in entities))
    holding: list[str] = []
    enclosing: list[str] = []
    for first, last in touch.spans:
        met = [entity for entity in entities if entity.first <= last and first <= entity.last]
        # Source order puts a parent right before the first child that the span meets.
        around = [outer for outer, inner in itertools.pairwise(met) if _holds(outer, inner)]
        own = [entity for entity in met if entity not in around]
        own.sort(key=lambda entity: max(first, entity.first) - min(last, entity.last))
        holding += (entity.name for entity in own)
        enclosing += (entity.name for entity in reversed(around))
    return list(dict.fromkeys(holding + enclosing))


def _holds(outer: Entity, inner: Entity) -> bool:
    return outer.first <= inner.first and inner.last <= outer.last


@functools.lru_cache(maxsize=32)
def _parsed(path: str, source: bytes) -> list[Entity]:
    return entities_in(path, source) or []


def _by_indentation(path: str, source: bytes) -> list[Entity]:
    """For a file that does not parse, as in the middle of an edit."""
    entities: list[Entity] = []
    around: list[tuple[int, int]] = []  # the depth of each open definition, and its position
    for number, line in enumerate(decode_text(source).split("\n"), 1):
        code = line.lstrip()
        if code[:1] not in "#)":
            depth = len(line) - len(code)
            around = [it for it in around if it[0] < depth]
            keyword, _, rest = code.removeprefix("async ").partition(" ")
            name = "".join(itertools.takewhile(lambda it: it.isalnum() or it == "_", rest))
            if keyword in ("def", "class") and name:
                prefix = f"{entities[around[-1][1]].name}." if around else f"{path}::"
                around.append((depth, len(entities)))
                kind: Literal["class", "function"] = "class" if keyword == "class" else "function"
                entities.append(Entity(prefix + name, kind, number, number, number))
            for _, at in around:
                entities[at] = entities[at]._replace(last=number)
    return entities
