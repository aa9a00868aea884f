"""The `Runner` for unittest, and those for Django's `manage.py test` and `runtests.py`."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.guest.unittests.catalogue import UNNAMED
from pytest_skillforge.guest.unittests.program import Program
from pytest_skillforge.repo import Tree
from pytest_skillforge.runners.protocol import Pace, TracedRun
from pytest_skillforge.runners.python.config import is_project_config
from pytest_skillforge.runners.python.pool import WorkerPool
from pytest_skillforge.runners.python.source_lookup import source_of_test
from pytest_skillforge.runners.python.tampering import Tampering
from pytest_skillforge.runners.tracing import trace_with
from pytest_skillforge.runners.unittest import programs, published_names
from pytest_skillforge.runners.unittest.project import ProjectLayout
from pytest_skillforge.sandbox.protocol import Requirement, RunnerNeeds
from pytest_skillforge.sandbox.session import SandboxSession
from skillforge_runtime.base import TestId

_DJANGO = Requirement("django", 3, "django/__init__.py")
_DJANGO_VARIABLES = ("DJANGO_SETTINGS_MODULE", "DJANGO_CONFIGURATION")
_RUNNER_MODULES = {"asgiref", "django", "sqlparse"}
_RUNNER_MENTION = re.compile(
    rb"""(?:\b(?:import|from)\s+|["'])(unittest(?!\.mock| import mock\n)|skillforge_guest)\b"""
    rb"|\b(TEST_RUNNER|RUNNING_DJANGOS_TEST_SUITE)\b"
)
_BAD_USAGE = 2  # argparse's exit code


class UnittestRunner:
    name = "unittest"
    extensions: tuple[str, ...] = (".py",)
    isolates_files = False
    _read_arguments = staticmethod(programs.unittest_program)
    names_of = staticmethod(published_names.names_of)
    files_of = staticmethod(published_names.files_of)

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._project = project = ProjectLayout(tree)
        self._programs = cache(lambda arguments: self._read_arguments(project, arguments))
        self.is_test_file = project.is_test_file
        tampering = Tampering(tree, _RUNNER_MODULES, _RUNNER_MENTION)
        self.is_injected, self.is_tampered_with = tampering.is_injected, tampering.is_tampered_with

    def needs(self, root: Path) -> RunnerNeeds:
        return RunnerNeeds(self.name)

    def is_config(self, path: str) -> bool:
        is_script = posixpath.basename(path) in ("manage.py", "runtests.py")
        return is_script or is_project_config(self._tree, path)

    def source_of(self, test: TestId) -> str:
        if self.is_inline(test):
            return ""
        return source_of_test(self._tree, test)

    def is_inline(self, test: TestId) -> bool:
        return test.without_parameters.name == UNNAMED

    def command(self, tests: Sequence[TestId], arguments: Sequence[str] = ()) -> str:
        program = self._program(arguments)
        labels = dict.fromkeys(programs.label_of(program, test) for test in tests)
        roots = sorted({program.import_root_of(test.path) for test in tests} - {""})
        if roots and not program.uses_django:  # discovery puts them on the path, and names do not
            path = shlex.quote(":".join(roots))
            return f"PYTHONPATH={path}:$PYTHONPATH {_typed(program, labels)}"
        return _typed(program, labels)

    def suite_command(self, arguments: Sequence[str]) -> str:
        program = self._program(arguments)
        return _typed(program, program.selection)

    def example_command(self, arguments: Sequence[str]) -> str:
        program = self._program(arguments)
        package = "app" if program.uses_django else "tests"
        path = posixpath.join(program.import_roots[0], package, "test_x.py")
        return self.command([TestId(path)], arguments)

    def trace(
        self,
        session: SandboxSession,
        arguments: Sequence[str],
        current: Iterable[TestId],
        pace: Pace | None = None,
    ) -> TracedRun:
        command = self.traced_command(session.sandbox.layout.python, arguments)
        return trace_with(session, command, current, pace)

    def traced_command(self, python: str, arguments: Sequence[str]) -> list[str]:
        return [
            python,
            "-m",
            "skillforge_guest.unittests.trace",
            self._program(arguments).to_json(),
        ]

    def why_no_tests(
        self, run: TracedRun, arguments: Sequence[str], program: str
    ) -> SkillForgeError:
        command, another = self.suite_command(arguments), "choose another runner with --runner"
        if arguments and run.execution.exit_code == _BAD_USAGE:
            return SkillForgeError(
                f"`{command}` stopped before loading tests:\n{run.ending}",
                f"Check the arguments after `--`, which are {self.name}'s, or {another}.",
            )
        if run.selected is None or run.uncollected:
            return SkillForgeError(
                f"`{command}` did not come to run any test:\n{run.ending}",
                f"Make it work with {program}, name the interpreter that has the suite's "
                f"dependencies with --python, or {another}.",
            )
        return SkillForgeError(
            f"`{command}` found no tests.",
            f"SkillForge learns from tests. Say where they are after `--`, or {another}.",
        )

    def verdicts(self, session: SandboxSession, arguments: Sequence[str]) -> WorkerPool:
        program = self._program(arguments).to_json()
        return WorkerPool(session, ["skillforge_guest.unittests.verdicts", program])

    def _program(self, arguments: Sequence[str]) -> Program:
        return self._programs(tuple(arguments))


class DjangoRunner(UnittestRunner):
    name = "django"
    _read_arguments = staticmethod(programs.manage_program)

    def needs(self, root: Path) -> RunnerNeeds:
        package = None if self._project.is_django_itself else _DJANGO
        return RunnerNeeds(self.name, package, _DJANGO_VARIABLES)


class RuntestsRunner(DjangoRunner):
    name = "runtests"
    _read_arguments = staticmethod(programs.runtests_program)


def _typed(program: Program, selection: Iterable[str]) -> str:
    command = shlex.join(["python", *program.entry, *selection, *program.options])
    return f"(cd {shlex.quote(program.folder)} && {command})" if program.folder else command
