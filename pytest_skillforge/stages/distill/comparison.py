"""The true code and the mistake in one view, so that neither is paid for twice."""

import difflib
import textwrap
from collections.abc import Iterable

from pytest_skillforge.repo import Tree, source_in
from skillforge_runtime.base import EntityId

_CONTEXT_LINES = 6
_MOST_MISTAKEN_LINES = 15


def first_line_of(tree: Tree, entity: EntityId) -> int:
    return min(
        (it.first for it in source_in(tree, entity.path).definitions(entity.name)), default=1
    )


def compare(true: Tree, mistaken: Tree, entity: EntityId, shown: Iterable[EntityId]) -> str:
    """The true lines are numbered from the entity's first, which is 1.

    A file or a class leaves out the changes in its parts that are `shown` by themselves.
    """
    right, wrong = _lines(true, entity), _lines(mistaken, entity)
    matcher = difflib.SequenceMatcher(None, wrong, right, autojunk=False)
    groups = list(matcher.get_grouped_opcodes(_CONTEXT_LINES))
    parts = _lines_of_parts(true, entity, shown)
    groups = [
        group
        for group in groups
        if not all(
            parts.issuperset(range(first, max(last, first + 1)))
            for tag, _, _, first, last in group
            if tag != "equal"
        )
    ] or groups
    lines: list[str] = []
    for group in groups or [[("equal", 0, 0, 0, len(right))]]:
        if group[0][3] and not lines:
            lines.append(f"1 {right[0]}")
        if group[0][3] > 1:
            lines.append("...")
        for tag, start, end, first, last in group:
            mark = " " if tag == "equal" else "+"
            if tag != "equal":
                lines += [f"-{it}" for it in wrong[start:end] if it][:_MOST_MISTAKEN_LINES]
            lines += (f"{at + 1}{mark}{right[at]}" for at in range(first, last) if right[at])
    return "\n".join(lines)


def _lines_of_parts(tree: Tree, whole: EntityId, entities: Iterable[EntityId]) -> set[int]:
    """Counted from the first line of `whole`, which is 0."""
    start = first_line_of(tree, whole)
    return {
        line - start
        for entity in entities
        if entity != whole and entity.is_within(whole)
        for it in source_in(tree, entity.path).definitions(entity.name)
        for line in range(it.first, it.last + 1)
    }


def _lines(tree: Tree, entity: EntityId) -> list[str]:
    file = source_in(tree, entity.path)
    if not entity.name:
        return file.lines
    last = max((it.last for it in file.definitions(entity.name)), default=0)
    return textwrap.dedent("\n".join(file.between(first_line_of(tree, entity), last))).split("\n")
