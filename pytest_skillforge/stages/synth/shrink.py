"""Delta debugging: from whole rewrites to the hunks that cause the failures."""

import difflib
from collections.abc import Callable, Sequence
from typing import TypeVar

from pytest_skillforge.base import without_volatile
from pytest_skillforge.languages.registry import apply_edits, has_code
from pytest_skillforge.languages.units import Edits, LineEdit, Unit
from pytest_skillforge.runners.verdict import Failure
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.synth.rewrite import run_tests
from skillforge_runtime.base import TestId
from skillforge_runtime.syntax import SourceFile

T = TypeVar("T")
_Hunk = tuple[Unit, LineEdit]
_Signature = set[tuple[str, str, str]]  # test, exception, message

_MOST_TRIALS = 60
_MOST_ROUNDS = 3
_SAMPLE_TESTS = 12
_SLOW_SECONDS = 0.5
_SAMPLE_SECONDS = 1.0
# A mixture can loop for ever, and each one that does costs a whole time limit.
_MOST_TIMEOUTS = 2


def shrink(context: Context, edits: Edits, failures: Sequence[Failure]) -> Edits:
    """The hunks that cause the failures. Each unit that fails alone is shrunk by itself."""

    def tests_of(unit: Unit) -> list[TestId]:
        judges = set(context.stable_tests_of([unit.entity]))
        return [failure.test for failure in failures if failure.test in judges]

    alone = [
        ({unit: edits[unit]}, own)
        for unit in (edits if len(edits) > 1 else ())
        if (tests := tests_of(unit))
        and (own := run_tests(context, {unit: edits[unit]}, tests).failures)
    ]
    shrunk: dict[Unit, Sequence[LineEdit]] = {}
    for mistake, its_failures in alone or [(dict(edits), tuple(failures))]:
        shrunk |= _shrink_hunks(context, mistake, its_failures)
    return shrunk


def minimise(items: Sequence[T], holds: Callable[[Sequence[T]], bool]) -> list[T]:
    """Zeller's ddmin, within a fixed number of trials. `holds` must be true of all the items."""
    kept, parts, trials = list(items), 2, 0
    while len(kept) > 1 and trials < _MOST_TRIALS:
        size = -(-len(kept) // parts)
        starts = range(0, len(kept), size)
        subsets = [kept[start : start + size] for start in starts]
        complements = [kept[:start] + kept[start + size :] for start in starts if len(starts) > 2]
        for candidate in (*subsets, *complements):
            trials += 1
            if holds(candidate):
                kept, parts = candidate, 2 if candidate in subsets else max(parts - 1, 2)
                break
        else:
            if size == 1:
                break
            parts = min(parts * 2, len(kept))
    return kept


def _shrink_hunks(context: Context, edits: Edits, failures: Sequence[Failure]) -> Edits:
    """The fewest hunks with which a sample of the tests fails exactly as under the whole rewrite.

    A mixture of two versions can fail in ways that the model never caused, so a test that the
    result breaks differently joins the sample for another round.
    """
    judges = {*context.stable_tests_of(it.entity for it in edits), *(it.test for it in failures)}
    reaching = [test for test in context.trace.passing if test in judges]
    quickest = sorted(failures, key=lambda it: context.trace.passing[it.test] // _SLOW_SECONDS)
    sample = {quickest[0].test}
    for failure in quickest[1:_SAMPLE_TESTS]:
        if context.baseline.seconds([*sample, failure.test]) <= _SAMPLE_SECONDS:
            sample.add(failure.test)
    expected = _signature(failures)
    for _ in range(_MOST_ROUNDS):
        tests = [test for test in reaching if test in sample]
        shrunk = _smallest(context, edits, tests, {it for it in expected if it[0] in sample})
        verdict = run_tests(context, shrunk, reaching)
        errors = {failure[:2] for failure in expected}
        foreign = [it.test for it in verdict.failures if (it.test, it.exception) not in errors]
        if not foreign:
            return shrunk if verdict.failures else edits
        sample.update(foreign[:_SAMPLE_TESTS])
    return edits


def _smallest(
    context: Context, edits: Edits, tests: Sequence[TestId], expected: _Signature
) -> Edits:
    hunks = [(unit, hunk) for unit in edits for hunk in _hunks(unit, edits[unit][0].lines)]
    # An original comment that explains the habit would hand a repairing agent the answer.
    comments = [
        (unit, LineEdit(hunk.first, hunk.last, ()))
        for unit, hunk in hunks
        if _changes_no_code(unit, hunk) and "".join(unit.source.between(hunk.first, hunk.last))
    ]
    support = [(unit, edit) for unit in edits for edit in edits[unit][1:]]
    reasons: list[str] = []

    def edits_of(chosen: Sequence[_Hunk]) -> Edits:
        units = dict.fromkeys(unit for unit, _ in chosen)
        kept = (*chosen, *comments, *support)
        return {unit: [hunk for its, hunk in kept if its == unit] for unit in units}

    def fails_alike(chosen: Sequence[_Hunk]) -> bool:
        trial = edits_of(chosen)
        parses = all(SourceFile(*file).parses for file in apply_edits(trial).items())
        if not parses or reasons.count("timeout") >= _MOST_TIMEOUTS:
            return False
        verdict = run_tests(context, trial, tests)
        reasons.append(verdict.reason)
        return _signature(verdict.failures) == expected

    return edits_of(minimise([it for it in hunks if not _changes_no_code(*it)], fails_alike))


def _hunks(unit: Unit, written: Sequence[str]) -> list[LineEdit]:
    """Runs of changed lines. Where both sides have as many lines, each line is a hunk."""
    hunks, offset = list[LineEdit](), unit.hidden[0]
    matcher = difflib.SequenceMatcher(None, unit.lines, written, autojunk=False)
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            continue
        new = tuple(written[new_start:new_end])
        if end - start == len(new):
            hunks += (LineEdit(at, at, (line,)) for at, line in enumerate(new, offset + start))
        else:
            hunks.append(LineEdit(offset + start, offset + end - 1, new))
    return hunks


def _changes_no_code(unit: Unit, hunk: LineEdit) -> bool:
    return not has_code(unit, (*unit.source.between(hunk.first, hunk.last), *hunk.lines))


def _signature(failures: Sequence[Failure]) -> _Signature:
    return {(it.test, it.exception, without_volatile(it.message)) for it in failures}
