"""What a model is shown for a blind rewrite. No view holds a masked line."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pytest_skillforge.languages.python.outline import imported_signatures, outline
from pytest_skillforge.languages.python.units import Span, Unit
from pytest_skillforge.models.protocol import Message
from pytest_skillforge.prompts import render
from pytest_skillforge.stages.synth.codebase import Codebase
from skillforge_runtime.syntax.python.parsing import definitions

GAP_MARK = "<<< write this >>>"
HIDDEN_MARK = "<<< hidden >>>"

_LINES_EACH_SIDE = 10
_LINES_OF_ENCLOSING_FUNCTION = 50
_CALLS_SHOWN = 2


@dataclass(frozen=True)
class Exercise:
    """One blind rewrite."""

    gaps: Sequence[Unit]
    masked: Sequence[Unit]  # the feature's units: hidden, whether or not they are to be written
    purpose: str
    roles: Mapping[str, str]
    show_surroundings: bool  # neighbouring lines and docstrings
    lesson: str = ""

    @property
    def paths(self) -> list[str]:
        return sorted({gap.source.path for gap in self.gaps})

    def masked_in(self, path: str) -> list[Unit]:
        return [unit for unit in (*self.gaps, *self.masked) if unit.source.path == path]


def rewrite_messages(codebase: Codebase, exercise: Exercise) -> tuple[Message, ...]:
    files = [
        {
            "path": path,
            "outline": outline(
                codebase,
                path,
                [gap for gap in exercise.gaps if gap.source.path == path],
                exercise.masked_in(path),
            ),
            "imported": imported_signatures(codebase, path, [*exercise.gaps, *exercise.masked]),
        }
        for path in exercise.paths
    ]
    gaps = [
        {
            "entity": gap.entity,
            "is_block": gap.is_block,
            "role": exercise.roles.get(gap.entity, ""),
            "excerpt": _excerpt(codebase, gap, exercise),
            "calls": [] if exercise.show_surroundings else _calls(gap, exercise),
        }
        for gap in exercise.gaps
    ]
    prompt = render(
        "rewrite",
        purpose=exercise.purpose,
        files=files,
        gaps=gaps,
        lesson=exercise.lesson,
        mark=GAP_MARK,
    )
    return (Message("user", prompt),)


def _excerpt(codebase: Codebase, gap: Unit, exercise: Exercise) -> str:
    first, last = gap.function
    if gap.enclosing:
        first = max(gap.enclosing[0], gap.hidden[0] - _LINES_OF_ENCLOSING_FUNCTION)
        last = min(gap.enclosing[1], gap.hidden[1] + _LINES_OF_ENCLOSING_FUNCTION // 2)
    elif exercise.show_surroundings:
        first, last = first - _LINES_EACH_SIDE, last + _LINES_EACH_SIDE
    shown = {*range(max(first, 1), last + 1), *range(gap.function[0], gap.signature_last + 1)}
    if not exercise.show_surroundings:
        for start, end in _docstrings(codebase.tree(gap.source.path)):
            shown -= set(range(start, end + 1))

    lines: list[str] = []
    for number in sorted(shown & set(range(len(gap.source.lines) + 1))):
        hiding = _unit_hiding(number, gap, exercise)
        if hiding is None:
            lines.append(gap.source.lines[number - 1])
        else:
            mark = f"{hiding.indent}...  # {GAP_MARK if hiding == gap else HIDDEN_MARK}"
            if lines[-1:] != [mark]:
                lines.append(mark)
        if number == gap.signature_last < first - 1:
            lines.append(f"{gap.indent}# (earlier lines are left out)")
    return "\n".join(lines).strip("\n")


def _unit_hiding(line: int, gap: Unit, exercise: Exercise) -> Unit | None:
    units = (gap, *exercise.masked_in(gap.source.path))
    return next((unit for unit in units if unit.hidden[0] <= line <= unit.hidden[1]), None)


def _docstrings(tree: ast.Module | None) -> list[Span]:
    return [
        (node.body[0].lineno, node.body[0].end_lineno or 0)
        for _, node in (definitions(tree) if tree else ())
        if ast.get_docstring(node) is not None and node.body[0].lineno > node.lineno
    ]


def _calls(gap: Unit, exercise: Exercise) -> list[str]:
    """A few lines of the same file that call the function, to show how it is used."""
    call = re.compile(rf"(?<!def )\b{re.escape(gap.name)}\(.*\)")
    found = [
        line.strip()
        for number, line in enumerate(gap.source.lines, start=1)
        if call.search(line) and not _unit_hiding(number, gap, exercise) and ">>>" not in line
    ]
    return [] if gap.name.startswith("__") else found[:_CALLS_SHOWN]
