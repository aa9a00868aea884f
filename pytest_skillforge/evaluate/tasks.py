"""Tasks, and the check that their tests fail before the true fix and pass after it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pytest_skillforge.base import Format, RecordFolder, digest
from pytest_skillforge.evaluate.plan import STAGE
from pytest_skillforge.evaluate.swebench import Instance
from pytest_skillforge.repo import Changes, Overlay, Snapshot, changed_entities
from pytest_skillforge.runners.verdict import Failure
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.repair.records import RepairTask
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.base import EntityId, TestId

_SECONDS_FOR_NEARBY_FILES = 30.0
_SECONDS_TO_COLLECT_A_FILE = 0.5
_SECONDS_FOR_AN_UNKNOWN_TEST = 0.1
_SECONDS_TO_START = 120
_FLAKY = "its tests do not give the same result twice"

_Naming = Callable[[TestId], set[str]]


@dataclass(frozen=True)
class Task:
    """A bug to fix. Its changes are relative to the split, so that one lab serves every task."""

    id: str
    base: str | None  # the commit that the work starts from; None outside git
    start: Changes
    fix: Changes  # the true one
    hidden: Changes = field(default_factory=dict)  # the fix's tests
    statement: str = ""
    fail_to_pass: tuple[TestId, ...] = ()
    pass_to_pass: tuple[TestId, ...] = ()
    failures: tuple[Failure, ...] = ()
    fix_commit: str | None = None
    bug_patch: str = ""  # of a practice issue, whose `start` plants a bug on `base`
    from_probe: bool = False
    python: str | None = None  # where the split's interpreter is not the task's
    given: Instance | None = None  # as the task file has it

    @property
    def content_id(self) -> str:
        files = sorted({**self.fix, **self.hidden}.items())
        contents = (part for path, content in files for part in (path, content or b""))
        return digest(self.id, self.base or "", self.bug_patch, *contents)

    def fixed_entities(self, snapshot: Snapshot) -> set[EntityId]:
        return set(changed_entities(Overlay(snapshot, self.start).read, self.fix))

    def for_repair(self, context: Context) -> RepairTask:
        seconds = _usual_seconds(context, self.fail_to_pass + self.pass_to_pass)
        tests = (self.fail_to_pass, self.pass_to_pass)
        return RepairTask(self.id, self.statement, self.start, *tests, seconds, self.hidden)


@dataclass(frozen=True)
class Check:
    rejected: str = ""
    fail_to_pass: tuple[TestId, ...] = ()
    pass_to_pass: tuple[TestId, ...] = ()
    failures: tuple[Failure, ...] = ()


# Kept so that a resumed evaluation has the same tasks, graded by the same tests.
CHECKS = Format("checks", Check)


def checked(task: Task, context: Context, checks: RecordFolder[Check]) -> Task | str:
    """The task with the tests that will grade it, or why it cannot be used."""
    key = digest(task.content_id, *task.fail_to_pass, "", *task.pass_to_pass)
    key = digest(key, task.python) if task.python else key
    # Most rejections may be the environment's fault, and hold only while that stays the same.
    key_here = digest(key, context.lab.conditions)
    check = checks.get(key) or checks.get(key_here)
    if check is None:
        check = _check(task, context)
        checks.put(key if check.rejected in ("", _FLAKY) else key_here, check)
    if check.rejected:
        return check.rejected
    names_of = _naming(task, context)
    grading = {name for test in check.fail_to_pass + check.pass_to_pass for name in names_of(test)}
    for kind, listed in (("FAIL_TO_PASS", task.fail_to_pass), ("PASS_TO_PASS", task.pass_to_pass)):
        if lost := [name for name in listed if name not in grading]:
            context.funnel.drop(STAGE, f"{kind} tests that are missing or differ here", *lost)
    task = replace(task, fail_to_pass=check.fail_to_pass, pass_to_pass=check.pass_to_pass)
    return replace(task, failures=check.failures)


def _check(task: Task, context: Context) -> Check:
    lab, before = context.lab, {**task.start, **task.hidden}
    after = {**before, **task.fix}
    files = _test_files(task, context)
    known = [test for test in context.trace.passing if test.path in files]
    timeout = _SECONDS_TO_START + 10 * _usual_seconds(context, known)
    passing = [test for test, ok in lab.outcomes(after, files, timeout=timeout).items() if ok]
    if not passing:
        return Check("no test passes here with the true fix")
    passed_before = lab.outcomes(before, files, timeout=timeout)
    failing = [test for test in passing if not passed_before.get(test)]
    kept = [test for test in passing if passed_before.get(test)]
    if task.fail_to_pass:
        names_of = _naming(task, context)
        if not _listed(passing, task.fail_to_pass, names_of):
            return Check("no FAIL_TO_PASS test passes here with the true fix")
        failing = _listed(failing, task.fail_to_pass, names_of)
        kept = _listed(kept, task.pass_to_pass, names_of)
    if not failing:
        return Check("no test fails before the fix and passes after it")

    # Each again, this time selected as grading will select them.
    seconds = _usual_seconds(context, passing)
    again = lab.verdict(after, failing + kept, seconds=seconds, fresh=True)
    unfixed = lab.verdict(before, failing, seconds=seconds, fresh=True)
    stable = set(again.passed) - set(unfixed.passed)
    failing, kept = ([test for test in tests if test in stable] for tests in (failing, kept))
    if not failing or again.outcome == "inconclusive":
        return Check(_FLAKY)
    evidence = tuple(failure for failure in unfixed.failures if failure.test in failing)
    whole_run = Failure(failing[0], unfixed.reason, unfixed.detail, ())
    return Check("", tuple(failing), tuple(kept), evidence or (whole_run,))


def _test_files(task: Task, context: Context) -> list[str]:
    """The files that the task lists or changes, and those whose tests run the fixed code."""
    roles, graded = FileRoles(context.snapshot, runner=context.runner), _graded(task, context)
    changed = list(filter(roles.is_test_file, task.hidden))
    files = context.runner.files_of(task.fail_to_pass + task.pass_to_pass, changed, graded)
    files += changed
    if not task.fail_to_pass:
        files += _nearby_files(task, context, roles)
    return [path for path in dict.fromkeys(files) if roles.language_of(path) and graded.read(path)]


def _nearby_files(task: Task, context: Context, roles: FileRoles) -> Iterator[str]:
    """As many test files as run quickly, starting with those that reach the fixed code.

    A fix that changes only the tests' data is noticed here, and so is a fix that does harm.
    """
    trace, fixed = context.trace, sorted(task.fixed_entities(context.snapshot))
    seconds_of: defaultdict[str, float] = defaultdict(float)
    for test, seconds in trace.passing.items():
        seconds_of[test.path] += seconds
    reaching = (test.path for entity in fixed for test in trace.tests_reaching(entity))
    newer = filter(roles.is_test_file, task.start)
    left = _SECONDS_FOR_NEARBY_FILES
    for path in dict.fromkeys((*reaching, *newer, *seconds_of)):
        yield path
        left -= seconds_of[path] + _SECONDS_TO_COLLECT_A_FILE
        if left < 0:
            return


def _graded(task: Task, context: Context) -> Overlay:
    return Overlay(context.snapshot, {**task.start, **task.hidden})


def _naming(task: Task, context: Context) -> _Naming:
    graded = _graded(task, context)
    return lambda test: context.runner.names_of(test, graded)


def _listed(tests: Sequence[TestId], names: Iterable[str], names_of: _Naming) -> list[TestId]:
    wanted = set(names)
    return [test for test in tests if wanted & names_of(test)]


def _usual_seconds(context: Context, tests: Iterable[TestId]) -> float:
    return sum(context.trace.passing.get(test, _SECONDS_FOR_AN_UNKNOWN_TEST) for test in tests)
