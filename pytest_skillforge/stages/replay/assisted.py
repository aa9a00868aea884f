"""Undoing a fix with a model's help, where later work has changed the same lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from pydantic import BaseModel

from pytest_skillforge.base import excerpt
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.languages.units import LineEdit
from pytest_skillforge.models.protocol import ContextOverflow, Message, Model, Request
from pytest_skillforge.models.structured import ask_for
from pytest_skillforge.prompts import render
from pytest_skillforge.repo import make_patch
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.replay.alignment import aligned
from pytest_skillforge.stages.replay.fixes import FixCommit
from pytest_skillforge.stages.replay.merge import tidied
from pytest_skillforge.stages.replay.scopes import Change, Scope
from pytest_skillforge.stages.replay.trial import own_tests
from pytest_skillforge.stages.replay.undo import NotUndone, Undoer, Undoing
from skillforge_runtime.base import TestId

_PATCH_CHARACTERS = 5000
_MOST_LINES = 250
_LEAST_LEFT = 0.5  # of the fixed function's statements; with fewer, the fix is seldom there

DECLINED = "the model could not undo them"


class _Edit(BaseModel):
    old: str
    new: str


class _Edits(BaseModel):
    edits: list[_Edit]


@dataclass(frozen=True)
class Question:
    """A fix, and the functions where its changes are today."""

    fix: FixCommit
    places: Mapping[Scope, Change]
    tests: Sequence[TestId]  # the fix's own

    @property
    def messages(self) -> tuple[Message, ...]:
        before = {old.path: old.content for old, _ in self.fix.versions}
        patch = make_patch(before.get, {new.path: new.content for _, new in self.fix.versions})
        prompt = render(
            "undo",
            language=language_for(self.fix.sources[0]).name,
            subject=self.fix.commit.subject,
            patch=excerpt(patch, _PATCH_CHARACTERS),
            code={place.entity: "\n".join(place.lines) for place in self.places},
        )
        return (Message("user", prompt),)


def question_for(context: Context, undoer: Undoer, fix: FixCommit) -> Question | None:
    """None where too little of the code is left, or no test of the fix to check an answer."""
    places: dict[Scope, Change] = {}
    for change in undoer.parts_of(fix)[0]:
        found = undoer.today.places_of(change.after, change.added_lines)
        tested = (it for it in found if it.entity in context.trace.reach)
        if place := next((it for it in tested if _is_recognisable(change, it)), None):
            places.setdefault(place, change)
    is_short = sum(len(place.numbers) for place in places) <= _MOST_LINES
    tests = own_tests(context, fix, (place.entity for place in places)) if is_short else []
    return Question(fix, places, tests) if tests else None


def _is_recognisable(change: Change, place: Scope) -> bool:
    return len(aligned(change.after.code, place.code)) >= _LEAST_LEFT * len(change.after.code)


def undo_with(model: Model, undoer: Undoer, question: Question) -> Undoing:
    """Raises `NotUndone`."""
    fix = question.fix

    def check(reply: _Edits) -> str | None:
        try:
            _line_edits(question, reply.edits)
        except ValueError as problem:
            return str(problem)
        return None

    request = Request("issue", f"undo-{fix.commit.id[:12]}", question.messages)
    try:
        reply = ask_for(model, request, _Edits, check)
    except ContextOverflow:
        reply = None
    if not (edits := _line_edits(question, reply.edits if reply else ())):
        raise NotUndone(DECLINED)
    return undoer.finished(fix, undoer.parts_of(fix)[1], edits)


def _line_edits(question: Question, edits: Sequence[_Edit]) -> dict[Scope, list[LineEdit]]:
    texts = {place: "\n".join(place.lines) for place in question.places}
    for edit in edits:
        holding = [place for place, text in texts.items() for _ in range(text.count(edit.old))]
        if len(holding) != 1 or not edit.old.strip():
            shown = excerpt(edit.old, 80)
            raise ValueError(f"{shown!r} occurs {len(holding)} times in today's code, not once.")
        texts[holding[0]] = texts[holding[0]].replace(edit.old, edit.new)
    return {
        place: tidied(question.places[place], place, its)
        for place, text in texts.items()
        if (its := _edits_to(place, text))
    }


def _edits_to(place: Scope, text: str) -> list[LineEdit]:
    """Without the model's own comments, which would point at the bug."""
    idioms = language_for(place.file.path).idioms
    known = set(map(str.strip, place.lines))
    lines = [
        line if line.strip() in known else line.partition(idioms.remark)[0]
        for line in text.split("\n")
        if line.strip() in known or not idioms.comment_line.match(line)
    ]
    numbers = (*place.numbers, place.numbers[-1] + 1)
    opcodes = SequenceMatcher(None, place.lines, lines, autojunk=False).get_opcodes()
    return [
        LineEdit(numbers[start], numbers[start] + end - start - 1, tuple(lines[slice(*new)]))
        for action, start, end, *new in opcodes
        if action != "equal"
    ]
