"""What a model is shown for a blind rewrite. No view holds a masked line."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from pytest_skillforge.languages.protocol import Language, Lookup
from pytest_skillforge.languages.registry import language_for, main_language
from pytest_skillforge.languages.units import GAP_MARK, HIDDEN_MARK, Unit
from pytest_skillforge.models.protocol import Message
from pytest_skillforge.prompts import render
from pytest_skillforge.stages.synth.codebase import Codebase
from skillforge_runtime.base import EntityId

_LINES_BEFORE_A_BLOCK = 30
_LINES_AFTER_A_BLOCK = 12
_LINES_OF_DOCUMENTATION = 15
_CALLS_SHOWN = 2


@dataclass(frozen=True)
class Exercise:
    """One blind rewrite."""

    gaps: Sequence[Unit]
    masked: Sequence[Unit]  # the feature's units: hidden, whether or not they are to be written
    purpose: str
    roles: Mapping[EntityId, str]
    lesson: str = ""

    @property
    def language(self) -> Language:
        # An estimate also renders an exercise without gaps, for which any language will do.
        return main_language(it.source.path for it in self.gaps[:1])

    def look_up(self, codebase: Codebase) -> Lookup:
        return self.language.look_up(self.gaps, self.masked, codebase.project)


def rewrite_messages(codebase: Codebase, exercise: Exercise) -> tuple[Message, ...]:
    gaps = [
        {
            "entity": gap.entity,
            "is_block": gap.is_block,
            "role": exercise.roles.get(gap.entity, ""),
            "excerpt": _excerpt(gap, exercise),
            "calls": [] if gap.is_block else _calls(gap, exercise),
        }
        for gap in exercise.gaps
    ]
    prompt = render(
        "rewrite",
        language=exercise.language.name,
        comment=exercise.language.comment,
        function_form=exercise.language.idioms.function_form,
        purpose=exercise.purpose,
        lookup=exercise.look_up(codebase),
        gaps=gaps,
        lesson=exercise.lesson,
        mark=GAP_MARK,
    )
    return (Message("user", prompt),)


def _excerpt(gap: Unit, exercise: Exercise) -> str:
    first, last = gap.function
    if gap.enclosing:
        first = max(gap.enclosing[0], gap.hidden[0] - _LINES_BEFORE_A_BLOCK)
        last = min(gap.enclosing[1], gap.hidden[1] + _LINES_AFTER_A_BLOCK)
    shown = {*range(first, last + 1), *range(gap.function[0], gap.signature_last + 1)}
    shown |= _later_uses(gap, shown)
    for start, end in exercise.language.documentation(gap.source):
        if start == gap.signature_last + 1 or start in shown or end in shown:
            shown |= set(range(start, end + 1))
            shown -= set(range(start + _LINES_OF_DOCUMENTATION, end))

    lines: list[str] = []
    comment = exercise.language.comment
    for number in sorted(shown):
        if lines and number - 1 not in shown:
            lines.append(f"{gap.indent}{comment} (lines left out)")
        hiding = _unit_hiding(number, gap, exercise)
        if hiding is None:
            lines.append(gap.source.lines[number - 1])
        else:
            mark = f"{hiding.indent}...  {comment} {GAP_MARK if hiding == gap else HIDDEN_MARK}"
            if lines[-1:] != [mark]:
                lines.append(mark)
    return "\n".join(lines).strip("\n")


def _later_uses(gap: Unit, shown: Set[int]) -> set[int]:
    """The next use of each variable that a block sets, if no line shown tells its name."""
    lines, (first, last) = gap.source.lines, gap.hidden
    assignment = language_for(gap.source.path).idioms.assignment
    assigned = filter(None, map(assignment.match, lines[first - 1 : last]))
    names = {name for it in assigned for name in it[1].split(", ")}
    uses = set()
    for number in (*range(gap.function[0], first), *range(last + 1, gap.function[1] + 1)):
        used = names.intersection(re.findall(r"\w+", lines[number - 1]))
        if used and (number in shown or number > last):
            names -= used
            uses.add(number)
    return uses


def _unit_hiding(line: int, gap: Unit, exercise: Exercise) -> Unit | None:
    units = (it for it in (gap, *exercise.gaps, *exercise.masked) if it.source == gap.source)
    return next((unit for unit in units if unit.hidden[0] <= line <= unit.hidden[1]), None)


def _calls(gap: Unit, exercise: Exercise) -> list[str]:
    """A few lines of the same file that call the function, to show how it is used."""
    numbers = exercise.language.calls_to(gap)
    visible = [number for number in numbers if not _unit_hiding(number, gap, exercise)]
    return list(dict.fromkeys(gap.source.lines[at - 1].strip() for at in visible))[:_CALLS_SHOWN]
