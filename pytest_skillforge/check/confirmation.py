"""Running a surprising outcome again after the tests before it, as the whole suite would."""

from collections.abc import Sequence

from pytest_skillforge.check.launch import CRASH, Launched, launch, plan_for
from pytest_skillforge.check.selection import FAILING, CheckSelection
from pytest_skillforge.runners.combined import part_for
from skillforge_runtime.base import TestId

_LEAST_SECONDS, _SHARE_OF_THE_SUITE = 0.25, 0.03


def confirmed(selection: CheckSelection, tests: Sequence[TestId], first: Launched) -> Launched:
    """`tests` are the whole suite's, in its order. One failure that holds settles the result."""
    passed, failures = set(first.passed), dict(first.failures)
    seconds = [it.seconds if (it := selection.records.get(test)) else 0.0 for test in tests]
    allowed = max(_LEAST_SECONDS, _SHARE_OF_THE_SUITE * sum(seconds))
    settled: set[TestId] = set()
    for at, test in enumerate(tests if selection.current else ()):
        if test in settled or not _is_surprising(selection, test, first):
            continue
        start, left = at, allowed
        is_apart = part_for(selection.runner, test.path).isolates_files
        earliest = next(n for n, it in enumerate(tests) if it.path == test.path) if is_apart else 0
        while start > earliest and (left := left - seconds[start - 1]) >= 0:
            start -= 1
        if start < at and not (is_apart and selection.current.isdisjoint(tests[start:at])):
            wanted = set(tests[start : at + 1])
            files = sorted({it.path for it in wanted})
            plan = plan_for(selection)._replace(files=files, ranks={}, costs={})
            again = launch(selection, plan, {*tests, *selection.current} - wanted)
            # Of the others, only those that also came after all that they do in the suite.
            judged = wanted if start == earliest else {test}
            passed = (passed | judged & again.passed) - judged.intersection(again.failures)
            failures |= {it: why for it, why in again.failures.items() if it in judged}
            settled |= judged
        if test not in passed:
            break
    return Launched(
        first.run, passed, {it: why for it, why in failures.items() if it not in passed}
    )


def _is_surprising(selection: CheckSelection, test: TestId, first: Launched) -> bool:
    """A new failure, or a pass of a test that failed though nothing that it ran has changed."""
    record = selection.records.get(test)
    was_failing = record is not None and record.outcome in FAILING
    if test in first.failures:
        is_old = was_failing and test not in selection.last.broken
        return not is_old and first.failures[test].exception != CRASH
    return was_failing and test in first.passed and test not in selection.staleness.outdated
