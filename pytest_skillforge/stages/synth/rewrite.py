"""One blind rewrite, judged by the stable tests that reach its units."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pytest_skillforge.base import excerpt
from pytest_skillforge.languages.registry import apply_edits, has_code, language_for
from pytest_skillforge.languages.units import Edits, Unit, UnusableRewrite
from pytest_skillforge.models.protocol import ContextOverflow, Message, Model, Reply, Request
from pytest_skillforge.runners.verdict import COMPILE_ERROR, Failure, Verdict
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.synth.wording import beyond_wording
from skillforge_runtime.base import TestId

ATTEMPTS = 3
CUT_OFF = "cut-off reply"
TOO_LONG = "prompt too long for the model"
_ECHOED_CHARACTERS = 6000
_COMPILER_CHARACTERS = 1200
# Anyone would write a very short function the same way, so it is no sign of memory.
_FEWEST_TOKENS = 40
_ALL_BUT_EQUAL = 0.93


@dataclass(frozen=True)
class Rewrite:
    """A model's code and its test verdict, which is None when no attempt was usable."""

    edits: Edits
    verdict: Verdict | None
    tokens: int
    unusable: tuple[str, ...]
    mistakes: Sequence[Failure] = ()  # the failures that are not about a message's wording


def rewrite(context: Context, model: Model, request: Request, gaps: Sequence[Unit]) -> Rewrite:
    """Ask for the gaps and test them. A retry says why a reply was unusable, never what failed."""
    tokens, unusable, prompt = 0, list[str](), request.messages
    for turn in range(ATTEMPTS):
        try:
            reply = model.ask(replace(request, turn=turn))
        except ContextOverflow:
            unusable.append(TOO_LONG)
            break
        tokens += reply.usage.tokens
        try:
            edits = edits_in(reply, gaps)
            verdict = run_tests(context, edits, context.stable_tests_of(it.entity for it in gaps))
            _check_is_evidence(verdict, gaps)
        except UnusableRewrite as problem:
            unusable.append(problem.reason)
            if unusable.count(COMPILE_ERROR) > 1:
                break
            echo = Message("assistant", excerpt(reply.text, _ECHOED_CHARACTERS) or "(nothing)")
            advice = Message("user", f"{problem.advice} Send the whole answer again.")
            request = replace(request, messages=(*prompt, echo, advice))
        else:
            mistakes = beyond_wording(edits, verdict.failures, context.runner.source_of)
            return Rewrite(edits, verdict, tokens, tuple(unusable), mistakes)
    return Rewrite({}, None, tokens, tuple(unusable))


def run_tests(context: Context, edits: Edits, tests: Sequence[TestId]) -> Verdict:
    return context.lab.verdict(apply_edits(edits), tests, seconds=context.baseline.seconds(tests))


def edits_in(reply: Reply, gaps: Sequence[Unit]) -> Edits:
    if reply.cut_off:
        raise UnusableRewrite(CUT_OFF, "Your reply was cut off. Send the code alone.")
    if not reply.text.strip():
        raise UnusableRewrite("empty reply", "Your reply was empty.")
    return language_for(gaps[0].source.path).edits_from(reply.text, gaps)


def _check_is_evidence(verdict: Verdict, gaps: Sequence[Unit]) -> None:
    if verdict.reason == COMPILE_ERROR:
        errors = excerpt(verdict.detail.strip(), _COMPILER_CHARACTERS)
        raise UnusableRewrite(COMPILE_ERROR, f"That does not compile:\n{errors}\n")
    if verdict.outcome == "inconclusive":
        advice = f"The tests could not run to the end: {verdict.reason}."
        raise UnusableRewrite(verdict.reason, advice)
    paths = {gap.source.path for gap in gaps}
    names = {gap.name for gap in gaps}
    for failure in verdict.failures:
        raised_here = any(
            frame.path in paths and (frame.function in names or frame.function.startswith("<"))
            for frame in failure.frames[-1:]
        )
        symptom = failure.symptom
        if raised_here and language_for(gaps[0].source.path).guessed_a_name(symptom):
            raise UnusableRewrite("guessed a name", f"Your code raises {excerpt(symptom, 300)}.")


def is_recalled(edits: Edits) -> bool:
    """Whether the model wrote the original from memory."""
    original = [token for unit in edits for token in _tokens(unit, unit.lines)]
    written = [token for unit in edits for it in edits[unit] for token in _tokens(unit, it.lines)]
    matcher = difflib.SequenceMatcher(None, original, written, autojunk=False)
    return len(original) >= _FEWEST_TOKENS and matcher.ratio() >= _ALL_BUT_EQUAL


def _tokens(unit: Unit, lines: Iterable[str]) -> list[str]:
    remark = language_for(unit.source.path).idioms.remark
    code = " ".join(line.partition(remark)[0] for line in lines if has_code(unit, [line]))
    return re.findall(r"\w+|\S", code.replace("'", '"'))
