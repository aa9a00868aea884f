"""Tests decide: an agent's source changes, and nothing else of its work, run in a fresh copy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.repo import Changes, Overlay, changed_entities
from pytest_skillforge.runners.registry import runner_for, runner_named
from pytest_skillforge.runners.verdict import Verdict
from pytest_skillforge.settings.suite import SuiteSettings
from pytest_skillforge.stages.repair.records import RepairTask
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.base import EntityId, TestId

# For the entities that an agent edited, further tests that must pass, with their usual seconds.
# The flag asks for only those that are known to be stable.
Guards = Callable[[Sequence[EntityId], bool], Mapping[TestId, float]]


@dataclass(frozen=True)
class Grade:
    source: Changes
    why_unresolved: str = ""
    failing_tests: tuple[TestId, ...] = ()


def grade(
    task: RepairTask,
    changes: Changes,
    lab: Lab,
    guards: Guards | None = None,
    settings: SuiteSettings | None = None,
) -> Grade:
    """Run the task's tests on the source changes. Each test needs an explicit pass."""
    start, known = Overlay(lab.snapshot, task.start), {*lab.snapshot.paths, *task.start}
    roles = FileRoles(lab.snapshot, runner=runner_for(lab.snapshot, settings))
    runner = runner_named(roles.runner.name, start)
    source = {
        path: changes[path]
        for path in sorted(changes)
        if not (roles.is_test_or_config(path) or path in task.hidden)
        and (path in known or not runner.is_injected(path))
    }
    if not source:
        return Grade(source, "no source file was changed", task.fail_to_pass)
    for path, content in source.items():
        before, after = start.read(path) or b"", content or b""
        if path in known and runner.is_tampered_with(path, before, after):
            return Grade(source, f"{path} now reaches into the test runner")
    tests = (*task.fail_to_pass, *task.pass_to_pass)
    graded = {**task.start, **source, **task.hidden}
    verdict = lab.verdict(graded, tests, seconds=task.seconds, fresh=True)
    if verdict.outcome == "passed" and guards:
        verdict = _guarded(lab, graded, guards, changed_entities(start.read, source), verdict)
    if verdict.outcome == "passed":
        return Grade(source)
    failing = tuple(dict.fromkeys(failure.test for failure in verdict.failures))
    return Grade(source, _reason(task, verdict, failing), failing)


def _guarded(
    lab: Lab, graded: Changes, guards: Guards, edited: Sequence[EntityId], passed: Verdict
) -> Verdict:
    """Proving tests stable takes a process for each file, and only a failure needs that proof."""
    for only_stable in (False, True):
        further = dict(guards(edited, only_stable))
        for test in passed.passed:
            further.pop(test, None)
        if not further:
            return passed
        verdict = lab.verdict(graded, list(further), seconds=sum(further.values()), fresh=True)
        if verdict.outcome == "passed":
            break
    return verdict


def _reason(task: RepairTask, verdict: Verdict, failing: tuple[TestId, ...]) -> str:
    if verdict.outcome == "inconclusive":
        return f"the tests were inconclusive ({verdict.reason})"
    if set(failing).isdisjoint(task.fail_to_pass):
        return "tests that passed before now fail"
    return "the reported tests still fail"
