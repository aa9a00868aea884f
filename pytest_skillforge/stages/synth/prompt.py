"""What a model is shown for a blind rewrite. No view holds a masked line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pytest_skillforge.languages.protocol import Language
from pytest_skillforge.languages.registry import LANGUAGES, language_for
from pytest_skillforge.languages.units import GAP_MARK, HIDDEN_MARK, Unit
from pytest_skillforge.models.protocol import Message
from pytest_skillforge.prompts import render
from pytest_skillforge.stages.synth.codebase import Codebase
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile

_LINES_EACH_SIDE = 10
_LINES_OF_ENCLOSING_FUNCTION = 50
_CALLS_SHOWN = 2


@dataclass(frozen=True)
class Exercise:
    """One blind rewrite."""

    gaps: Sequence[Unit]
    masked: Sequence[Unit]  # the feature's units: hidden, whether or not they are to be written
    purpose: str
    roles: Mapping[EntityId, str]
    show_surroundings: bool  # neighbouring lines and docstrings
    lesson: str = ""

    @property
    def language(self) -> Language:
        # An estimate also renders an exercise without gaps, for which any language will do.
        return (
            language_for(self.gaps[0].source.path) if self.gaps else next(iter(LANGUAGES.values()))
        )

    def gaps_in(self, file: SourceFile) -> list[Unit]:
        return [gap for gap in self.gaps if gap.source == file]

    def masked_in(self, file: SourceFile) -> list[Unit]:
        return [unit for unit in (*self.gaps, *self.masked) if unit.source.path == file.path]


def rewrite_messages(codebase: Codebase, exercise: Exercise) -> tuple[Message, ...]:
    language, every_unit = exercise.language, [*exercise.gaps, *exercise.masked]
    files = [
        {
            "path": file.path,
            "outline": language.outline(file, exercise.gaps_in(file), exercise.masked_in(file)),
            "imported": language.imported_signatures(file, codebase.project, every_unit),
        }
        for file in sorted({gap.source for gap in exercise.gaps}, key=lambda file: file.path)
    ]
    gaps = [
        {
            "entity": gap.entity,
            "is_block": gap.is_block,
            "role": exercise.roles.get(gap.entity, ""),
            "excerpt": _excerpt(gap, exercise),
            "calls": [] if exercise.show_surroundings else _calls(gap, exercise),
        }
        for gap in exercise.gaps
    ]
    prompt = render(
        "rewrite",
        language=language.name,
        purpose=exercise.purpose,
        files=files,
        gaps=gaps,
        lesson=exercise.lesson,
        mark=GAP_MARK,
    )
    return (Message("user", prompt),)


def _excerpt(gap: Unit, exercise: Exercise) -> str:
    first, last = gap.function
    if gap.enclosing:
        first = max(gap.enclosing[0], gap.hidden[0] - _LINES_OF_ENCLOSING_FUNCTION)
        last = min(gap.enclosing[1], gap.hidden[1] + _LINES_OF_ENCLOSING_FUNCTION // 2)
    elif exercise.show_surroundings:
        first, last = first - _LINES_EACH_SIDE, last + _LINES_EACH_SIDE
    shown = {*range(max(first, 1), last + 1), *range(gap.function[0], gap.signature_last + 1)}
    if not exercise.show_surroundings:
        for start, end in exercise.language.documentation(gap.source):
            shown -= set(range(start, end + 1))

    lines: list[str] = []
    comment = exercise.language.comment
    for number in sorted(shown & set(range(len(gap.source.lines) + 1))):
        hiding = _unit_hiding(number, gap, exercise)
        if hiding is None:
            lines.append(gap.source.lines[number - 1])
        else:
            mark = f"{hiding.indent}...  {comment} {GAP_MARK if hiding == gap else HIDDEN_MARK}"
            if lines[-1:] != [mark]:
                lines.append(mark)
        if number == gap.signature_last < first - 1:
            lines.append(f"{gap.indent}{comment} (earlier lines are left out)")
    return "\n".join(lines).strip("\n")


def _unit_hiding(line: int, gap: Unit, exercise: Exercise) -> Unit | None:
    units = (gap, *exercise.masked_in(gap.source))
    return next((unit for unit in units if unit.hidden[0] <= line <= unit.hidden[1]), None)


def _calls(gap: Unit, exercise: Exercise) -> list[str]:
    """A few lines of the same file that call the function, to show how it is used."""
    numbers = exercise.language.calls_to(gap)
    visible = [number for number in numbers if not _unit_hiding(number, gap, exercise)]
    return [gap.source.lines[number - 1].strip() for number in visible[:_CALLS_SHOWN]]
