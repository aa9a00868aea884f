"""Whether today's tests fail, stably and for the old reason, once a fix is undone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from posixpath import basename

from pytest_skillforge.base import digest
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.runners.verdict import Failure, Verdict
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.create import Bug
from pytest_skillforge.stages.issues.records import hunks_of
from pytest_skillforge.stages.replay.fixes import FixCommit
from pytest_skillforge.stages.replay.undo import NotUndone
from skillforge_runtime.base import EntityId, TestId

# An agent's repair is graded on the tests of what it edits too, so a few are enough here.
_OWN_SECONDS = 20.0
_OTHER_SECONDS = 1.5
_SECONDS_WITHOUT_OWN = 5.0
_MOST_TESTS = 40
_FEW_OTHER_FAILURES = 3

UNTESTED = "no test reaches their code"
NO_FAILURE = "undone, but today's tests of the fix pass"
OUT_OF_DATE = "undone, but the old code no longer fits"
UNSTEADY = "undone, but the tests do not fail the same way twice"


@dataclass(frozen=True)
class UndoTrial:
    """An undone fix, and the tests to run on it."""

    fix: FixCommit
    bug: Bug
    own: Sequence[TestId]
    others: Sequence[TestId]
    is_partial: bool

    @property
    def key(self) -> str:
        files = (self.bug.changes[path] or b"" for path in sorted(self.bug.changes))
        return digest(*files, *self.own, *self.others)


def own_tests(context: Context, fix: FixCommit, entities: Iterable[EntityId]) -> list[TestId]:
    """Those that came with the fix, wherever they are now, and that still reach its code."""
    trace = context.trace
    named = [test for test in trace.passing if test.short_name in fix.test_names]
    # No test reaches a constant as such, so any in its file will do.
    places = [it if it in trace.reach else EntityId(it.path) for it in entities] if named else []
    reaching = {test for place in places for test in trace.tests_reaching(place)}
    return _within(context, [test for test in named if test in reaching], _OWN_SECONDS)


def other_tests(context: Context, fix: FixCommit, bug: Bug, own: Sequence[TestId]) -> list[TestId]:
    """Quick tests that run the changed lines: from the fix's files first, then the narrowest."""
    trace, files = context.trace, {basename(path) for path in fix.tests}
    running = [
        test
        for hunk in hunks_of(context.snapshot, bug.changes)
        for line in range(hunk.line + 1, hunk.line + len(hunk.before) + 1)
        for test in trace.tests_running(hunk.path, line)
    ]
    reaching = (test for entity in bug.entities for test in trace.tests_reaching(entity))
    tests = [test for test in dict.fromkeys((*running, *reaching)) if test not in own]
    tests.sort(key=lambda test: basename(test.path) not in files)
    if not own:
        return _within(context, tests, _SECONDS_WITHOUT_OWN)
    quick = [test for test in tests if trace.passing[test] <= _OTHER_SECONDS]
    return _within(context, quick, _OTHER_SECONDS)


def try_bug(context: Context, trial: UndoTrial) -> Verdict:
    """The tests that fail twice and those that pass twice, of those that pass without the bug.

    Raises `NotUndone`.
    """
    lab, bug, own, others = context.lab, trial.bug, trial.own, trial.others
    chosen = {*own, *others}
    tests = [test for test in context.trace.passing if test in chosen]
    seconds = context.baseline.seconds(tests)
    first = lab.verdict(bug.changes, tests, seconds=seconds)
    if first.outcome == "inconclusive" and not first.failures:
        raise NotUndone(f"undone, but the tests are inconclusive ({first.reason})")
    failing = [failure.test for failure in first.failures]
    if set(failing).isdisjoint(own or others):
        raise NotUndone(NO_FAILURE)
    # In the order of grading, which also differs from that of the first run.
    steady = lab.verdict({}, [*failing, *first.passed], seconds=seconds, fresh=True).passed
    if set(steady).isdisjoint(failing):
        raise NotUndone(UNSTEADY)
    if _is_another_bug(trial, [it for it in first.failures if it.test in steady]):
        raise NotUndone(OUT_OF_DATE)
    second = lab.verdict(bug.changes, steady, seconds=seconds, fresh=True)
    failures = [failure for failure in second.failures if failure.test in failing]
    if second.outcome != "failed" or not any(it.test in (own or others) for it in failures):
        raise NotUndone(UNSTEADY)
    passed = tuple(test for test in second.passed if test in first.passed)
    return replace(second, failures=tuple(failures), passed=passed)


def _is_another_bug(trial: UndoTrial, failures: Sequence[Failure]) -> bool:
    """Whether it fails on code that has changed since, or breaks more than could go unnoticed."""
    bug, own, commit = trial.bug, trial.own, trial.fix.commit
    language = language_for(bug.entities[0].path)
    said = f"{commit.subject}\n{commit.body}"
    for failure in failures:
        was_reported = failure.exception in said or "crash" in said.lower()
        # Half an undone fix may not fit the other half; and other tests saw no crash back then.
        raised_here = any(frame.path in bug.changes for frame in failure.frames[-1:])
        is_new_crash = raised_here and (
            trial.is_partial or failure.test not in (own or trial.others)
        )
        if (is_new_crash or language.guessed_a_name(failure.symptom)) and not was_reported:
            return True
    broken = {it.test.without_parameters for it in failures if it.test not in own}
    functions = {test.without_parameters for test in trial.others}
    return len(broken) > max(_FEW_OTHER_FAILURES, len(functions) / 2)


def _within(context: Context, tests: Sequence[TestId], seconds: float) -> list[TestId]:
    """The first test, and those after it that fit into this time."""
    chosen: list[TestId] = []
    for test in tests:
        if not chosen or context.trace.passing[test] <= seconds:
            chosen.append(test)
            seconds -= context.trace.passing[test]
    return chosen[:_MOST_TESTS]
