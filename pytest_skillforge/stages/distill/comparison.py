"""The true code and the mistake in one view, so that neither is paid for twice."""

import difflib
import textwrap

from pytest_skillforge.repo import Tree, source_in
from skillforge_runtime.base import EntityId

_CONTEXT_LINES = 6
_MOST_MISTAKEN_LINES = 15


def first_line_of(tree: Tree, entity: EntityId) -> int:
    return min(
        (it.first for it in source_in(tree, entity.path).definitions(entity.name)), default=1
    )


def compare(true: Tree, mistaken: Tree, entity: EntityId) -> str:
    """The true lines are numbered from the entity's first, which is 1."""
    right, wrong = _lines(true, entity), _lines(mistaken, entity)
    matcher = difflib.SequenceMatcher(None, wrong, right, autojunk=False)
    groups = list(matcher.get_grouped_opcodes(_CONTEXT_LINES))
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


def _lines(tree: Tree, entity: EntityId) -> list[str]:
    file = source_in(tree, entity.path)
    if not entity.name:
        return file.lines
    last = max((it.last for it in file.definitions(entity.name)), default=0)
    return textwrap.dedent("\n".join(file.between(first_line_of(tree, entity), last))).split("\n")
