"""Running the selected tests, and telling the edit's failures from others."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_skillforge.check.confirmation import confirmed
from pytest_skillforge.check.edits import EditedCode
from pytest_skillforge.check.launch import Launched, launch, plan_for
from pytest_skillforge.check.selection import CHECKS, FAILING, CheckSelection, LastCheck
from pytest_skillforge.guest.recording.records import NO_TESTS, in_order
from pytest_skillforge.repo import commit_of
from pytest_skillforge.runners.verdict import Failure
from pytest_skillforge.sandbox.interpreter import find_python
from pytest_skillforge.settings.suite import SuiteSettings
from pytest_skillforge.trace.stored import store_moved
from skillforge_runtime.base import EntityId, TestId


@dataclass(frozen=True)
class CheckResult:
    selected: Sequence[TestId]  # the likeliest to fail first
    total: int
    reason: str = ""  # why more were selected than the edited lines call for
    seconds: float = 0.0
    ran: int = 0
    failures: Sequence[Failure] = ()
    failed_before: Sequence[TestId] = ()
    reaches: Mapping[TestId, Sequence[EntityId]] = field(default_factory=dict)  # changed functions
    uncovered: Mapping[str, Sequence[int]] = field(default_factory=dict)
    error: str = ""  # the end of the runner's output, where it failed with no test to blame
    left_out: Sequence[str] = ()  # why some language's tests cannot run
    postponed: Mapping[TestId, float] = field(default_factory=dict)  # with their traced seconds

    @property
    def passed(self) -> bool:
        return not (self.failures or self.error)


def list_tests(
    root: Path, settings: SuiteSettings, since: str | None = None, *, seconds: float | None = None
) -> CheckResult:
    """The runner starts, to collect, only where the tests may not be those that it last found."""
    selection = CheckSelection(root, settings, since, seconds)
    tests, holders = selection.last.tests, {it.path for it in selection.last.tests}
    is_test = selection.roles.is_test_file
    if selection.collects_all or any(it in holders or is_test(it) for it in selection.changed):
        plan = plan_for(selection)._replace(only_lists=True)
        launched = launch(selection, plan, selection.skipped)
        if launched.run.selected is None:
            raise _why_no_tests(selection, launched)
        tests = _collected(selection, launched, plan.files)
        if not selection.last.tests and not selection.staleness.affected:
            _remember(selection, tests, launched.run.uncollected, {})
    tests = tuple(it for it in tests if selection.versions.digest_now(it.path))
    selected = _selected(selection, tests)
    return CheckResult(
        selected,
        len(tests),
        selection.reason,
        left_out=selection.left_out,
        postponed=_postponed(selection, tests),
    )


def check(
    root: Path,
    settings: SuiteSettings,
    since: str | None = None,
    *,
    stop_first: bool = False,
    seconds: float | None = None,
) -> CheckResult:
    started = time.monotonic()
    selection = CheckSelection(root, settings, since, seconds)
    plan = plan_for(selection)._replace(stops_first=stop_first)
    last = selection.last
    tests, uncollected, error = last.tests, last.uncollected, ""
    passed: set[TestId] = set()
    failures: dict[TestId, Failure] = {}
    if plan.files == [] and not selection.changed:
        store_moved(selection.store, selection.staleness)
    while plan.files != [] or selection.changed:
        launched = launch(
            selection,
            plan,
            selection.skipped | passed,
            lambda: store_moved(selection.store, selection.staleness),
        )
        run, failures = launched.run, launched.failures
        if not (run.selected or failures or last.tests):
            raise _why_no_tests(selection, launched)
        if not failures and (run.selected is None or run.execution.exit_code not in (0, NO_TESTS)):
            error = run.ending or f"The runner ended with exit code {run.execution.exit_code}."
        if run.selected is None:
            break
        tests, uncollected = _collected(selection, launched, plan.files), run.uncollected
        outcome = confirmed(selection, tests, launched)
        passed, was_stopped, failures = passed | outcome.passed, bool(failures), outcome.failures
        if not (stop_first and was_stopped and not failures):
            break

    commit = commit_of(root, "HEAD") or ""
    before = [it for it in failures if _failed_before(selection, it, commit)]
    broken = {test: at for test, at in last.broken.items() if test not in passed}
    broken |= {it: commit for it in failures if it not in before and selection.records}
    if not error:
        _remember(selection, tests, uncollected, broken)
    selected = _selected(selection, tests)
    edited = EditedCode(selection, since)
    postponed = _postponed(selection, tests)
    is_complete = not (error or postponed) and passed.union(failures).issuperset(selected)
    is_complete &= set(uncollected).intersection(failures) <= set(before)
    position = {test: at for at, test in enumerate(selected)}
    return CheckResult(
        selected,
        len(tests),
        selection.reason if selected else "",
        time.monotonic() - started,
        sum(it in passed or it in failures for it in selected),
        sorted(failures.values(), key=lambda it: position.get(it.test, -1)),
        before,
        {it: edited.reached_by(it) for it in failures},
        edited.uncovered() if is_complete else {},
        error,
        selection.left_out,
        postponed,
    )


def _collected(
    selection: CheckSelection, launched: Launched, files: Sequence[str] | None
) -> tuple[TestId, ...]:
    """The whole suite in the runner's order, of which only `files` were collected now."""
    found = launched.run.selected or ()
    if files is None:
        return found
    by_file: dict[str, list[TestId]] = {it.path: [] for it in (*selection.last.tests, *found)}
    renewed = {*files, *(it.path for it in found)}
    for test in (*(it for it in selection.last.tests if it.path not in renewed), *found):
        by_file[test.path].append(test)
    exists = selection.versions.digest_now
    return tuple(test for path, tests in by_file.items() if exists(path) for test in tests)


def _selected(selection: CheckSelection, tests: Iterable[TestId]) -> list[TestId]:
    due = [it for it in tests if it not in selection.skipped]
    return in_order(due, lambda it: (it, it.path), selection.ranks, selection.costs)


def _postponed(selection: CheckSelection, tests: Iterable[TestId]) -> dict[TestId, float]:
    return {it: selection.postponed[it] for it in tests if it in selection.postponed}


def _failed_before(selection: CheckSelection, test: TestId, commit: str) -> bool:
    """It failed already, and `check` did not see an edit on top of this commit break it."""
    record, last = selection.records.get(test), selection.last
    was_failing = test in last.uncollected
    if record:  # one that has been skipped since it failed has not been mended
        was_failing = record.outcome in FAILING or record.history.endswith("f")
    return was_failing and last.broken.get(test) != commit


def _remember(
    selection: CheckSelection,
    tests: tuple[TestId, ...],
    uncollected: tuple[str, ...],
    broken: Mapping[TestId, str],
) -> None:
    tree_of, versions = selection.staleness.tree_of, selection.versions
    trees = {versions.id, *(tree_of(it.run) for it in selection.records.values())}
    now = LastCheck(versions.listing, tuple(sorted(trees)), tests, uncollected, broken)
    if replace(selection.last, trees=now.trees) != now or not trees <= {*selection.last.trees}:
        selection.store.records(CHECKS).put(selection.key, now)
        versions.forget_derived()


def _why_no_tests(selection: CheckSelection, launched: Launched) -> Exception:
    python = str(find_python(selection.root, selection.settings))
    program = selection.runner.needs(selection.root).program(python)
    return selection.runner.why_no_tests(launched.run, selection.arguments, program)
