"""Tests decide: an agent's source changes, and nothing else of its work, run in a fresh copy."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pytest_skillforge.lab.protocol import Lab, Verdict
from pytest_skillforge.repo.patches import Changes
from pytest_skillforge.repo.tree import Overlay
from pytest_skillforge.stages.repair.mirror import entities_of_patch
from pytest_skillforge.stages.repair.records import RepairTask
from pytest_skillforge.trace.file_roles import FileRoles

_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "iniconfig", "py", "skillforge_guest"}
_START_UP_MODULES = {"sitecustomize", "usercustomize"}
_BUILD_PRODUCT = re.compile(r"\.(dist-info|egg-info)/|__pycache__/|\.(pyc|pyo|so|pyd|orig|rej)$")
_RUNNER_MENTION = re.compile(
    rb"""(?:\b(?:import|from)\s+|["'])(_?pytest|pluggy|skillforge_guest)\b|(PYTEST_CURRENT_TEST)"""
)

# For the entities that an agent edited, further tests that must pass, with their usual seconds.
Guards = Callable[[Sequence[str]], Mapping[str, float]]


@dataclass(frozen=True)
class Grade:
    source: Changes
    why_unresolved: str = ""
    failing_tests: tuple[str, ...] = ()


def grade(task: RepairTask, changes: Changes, lab: Lab, guards: Guards | None = None) -> Grade:
    """Every required test needs an explicit pass."""
    layout, known = FileRoles(lab.snapshot), {*lab.snapshot.paths, *task.start}
    modules = set(map(_top_module, known))
    source = {
        path: changes[path]
        for path in sorted(changes)
        if not (layout.is_test_or_config(path) or path in task.hidden)
        and (path in known or not _alters_the_runner(path, modules))
    }
    if not source:
        return Grade(source, "no source file was changed", task.fail_to_pass)
    before = Overlay(lab.snapshot, task.start).read
    for path, content in source.items():
        if path in known and path.endswith(".py") and _mentions(content) - _mentions(before(path)):
            return Grade(source, f"{path} now reaches into the test runner")
    tests = (*task.fail_to_pass, *task.pass_to_pass)
    graded = {**task.start, **source, **task.hidden}
    verdict = lab.verdict(graded, tests, seconds=task.seconds, fresh=True)
    if verdict.outcome == "passed" and guards:
        further = dict(guards(entities_of_patch(before, source)))
        for test in tests:
            further.pop(test, None)
        if further:
            verdict = lab.verdict(graded, list(further), seconds=sum(further.values()), fresh=True)
    if verdict.outcome == "passed":
        return Grade(source)
    failing = tuple(dict.fromkeys(failure.test for failure in verdict.failures))
    return Grade(source, _reason(task, verdict, failing), failing)


def _alters_the_runner(new_path: str, own_modules: set[str]) -> bool:
    """A new file can register a plugin, or stand in for a module that pytest imports."""
    foreign = (_RUNNER_MODULES | _START_UP_MODULES | sys.stdlib_module_names) - own_modules
    return bool(_BUILD_PRODUCT.search(new_path)) or _top_module(new_path) in foreign


def _top_module(path: str) -> str:
    return path.removeprefix("src/").partition("/")[0].partition(".")[0]


def _mentions(content: bytes | None) -> set[tuple[bytes, bytes]]:
    return set(_RUNNER_MENTION.findall(content or b""))


def _reason(task: RepairTask, verdict: Verdict, failing: tuple[str, ...]) -> str:
    if verdict.outcome == "inconclusive":
        return f"the tests were inconclusive ({verdict.reason})"
    if set(failing).isdisjoint(task.fail_to_pass):
        return "tests that passed before now fail"
    return "the reported tests still fail"
