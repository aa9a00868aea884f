"""One blind rewrite, judged by every stable test that reaches its units."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pytest_skillforge.base.excerpts import excerpt
from pytest_skillforge.lab.protocol import Failure, Verdict
from pytest_skillforge.languages.python.reply_parser import UnusableRewrite
from pytest_skillforge.languages.python.splice import Edits, apply_edits, edits_from
from pytest_skillforge.languages.python.units import Unit
from pytest_skillforge.models.protocol import ContextOverflow, Message, Model, Request
from pytest_skillforge.stages.context import Context

ATTEMPTS = 3
TOO_LONG = "prompt too long for the model"
_ECHOED_CHARACTERS = 6000

# Errors that running the code once would show. They say that a name was guessed, not that a
# habit was missed.
_GUESSED_NAME = re.compile(
    r"(NameError|UnboundLocalError|ImportError|ModuleNotFoundError): "
    r"|AttributeError: (?!'NoneType')"
    r"|TypeError: .*(unexpected keyword|positional argument|required keyword)"
)
# A list taken for a dict, or bytes for text, is a wrong idea of the data and not of a name.
_PLAIN_TYPES = (str, bytes, int, float, bool, list, tuple, dict, set, frozenset)
_WRONG_TYPE = re.compile(
    rf"AttributeError: '({'|'.join(it.__name__ for it in _PLAIN_TYPES)})' object has no attribute "
    rf"'({'|'.join({name for it in _PLAIN_TYPES for name in dir(it)})})'"
)
_VOLATILE = re.compile(
    r"(?<= at 0x)[0-9a-f]+|(?<=/pytest-)\d+|(?<=/tmp)\w{8}\b|(?<= id=')\d+(?='>)"
)


@dataclass(frozen=True)
class Rewrite:
    """Without a verdict, no attempt was usable."""

    edits: Edits
    verdict: Verdict | None
    tokens: int
    unusable: tuple[str, ...]


def stable_tests_of(context: Context, entities: Iterable[str]) -> list[str]:
    reaching = {test for entity in entities for test in context.trace.tests_reaching(entity)}
    return context.baseline.stable([test for test in context.trace.passing if test in reaching])


def rewrite(context: Context, model: Model, request: Request, gaps: Sequence[Unit]) -> Rewrite:
    """An unusable attempt is answered with what was wrong with it, never with a test's failure."""
    tests = stable_tests_of(context, (gap.entity for gap in gaps))
    tokens, unusable, opening = 0, list[str](), request.messages
    for turn in range(ATTEMPTS):
        try:
            reply = model.ask(replace(request, turn=turn))
        except ContextOverflow:
            unusable.append(TOO_LONG)
            break
        tokens += reply.usage.tokens
        try:
            edits = edits_from(reply, gaps)
            verdict = context.lab.verdict(
                apply_edits(edits), tests, seconds=context.baseline.seconds(tests)
            )
            _check_is_evidence(verdict, gaps)
        except UnusableRewrite as problem:
            unusable.append(problem.reason)
            echo = Message("assistant", excerpt(reply.text, _ECHOED_CHARACTERS) or "(nothing)")
            advice = Message("user", f"{problem.advice} Send the whole answer again.")
            request = replace(request, messages=(*opening, echo, advice))
        else:
            return Rewrite(edits, verdict, tokens, tuple(unusable))
    return Rewrite({}, None, tokens, tuple(unusable))


def symptom_of(failure: Failure) -> str:
    """The same on every run, since a stored reply is found by its prompt."""
    message = failure.message.removeprefix(f"{failure.exception}: ")
    return f"{failure.exception}: {_VOLATILE.sub('...', message)}"


def _check_is_evidence(verdict: Verdict, gaps: Sequence[Unit]) -> None:
    if verdict.outcome == "inconclusive":
        raise UnusableRewrite(
            verdict.reason, f"The tests could not run to the end: {verdict.reason}."
        )
    paths = {gap.source.path for gap in gaps}
    names = {gap.name for gap in gaps}
    for failure in verdict.failures:
        raised_here = any(
            frame.path in paths and (frame.function in names or frame.function.startswith("<"))
            for frame in failure.frames[-1:]
        )
        symptom = symptom_of(failure)
        if raised_here and _GUESSED_NAME.match(symptom) and not _WRONG_TYPE.match(symptom):
            raise UnusableRewrite("guessed a name", f"Your code raises {excerpt(symptom, 300)}.")
