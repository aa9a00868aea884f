"""The `Runner` for Go modules."""

import functools
import json
import logging
import os
import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.guest.go.functions import text_of
from pytest_skillforge.guest.go.packages import is_test
from pytest_skillforge.guest.go.suite import GoSuite, pattern_for
from pytest_skillforge.repo import Tree
from pytest_skillforge.runners.go import names
from pytest_skillforge.runners.go.build_cache import Libraries
from pytest_skillforge.runners.go.installation import find_go
from pytest_skillforge.runners.go.modules import is_of_the_project, module_path, modules_in
from pytest_skillforge.runners.go.verdicts import GoVerdicts
from pytest_skillforge.runners.protocol import Pace, TracedRun
from pytest_skillforge.runners.tracing import trace_with
from pytest_skillforge.sandbox.protocol import RunnerNeeds, Toolchain
from pytest_skillforge.sandbox.session import SandboxSession
from skillforge_runtime.base import TestId

_MODULE_FILES = ("go.mod", "go.sum", "go.work", "go.work.sum")
_VARIABLES = ("CGO_ENABLED", "CGO_CFLAGS", "CGO_CPPFLAGS", "CGO_LDFLAGS", "CC", "CXX", "GODEBUG")
_RUNNER_MENTION = re.compile(
    rb"""["`]testing["`]|--- (?:PASS|SKIP)|\btest\.(?:v|run|paniconexit0)\b|\.test["`]"""
    rb"|go:linkname|SKILLFORGE_"
)
_REMEDY = re.compile(r"(?m)^Run `go mod .*")

log = logging.getLogger(__name__)


def detect(tree: Tree) -> "GoRunner | None":
    """A module with no tests counts only where no other runner could be meant."""
    if not (modules := modules_in(tree)):
        return None
    is_alone = not any(it.endswith((".py", "package.json")) for it in tree.paths)
    return GoRunner(tree) if is_alone or _with_tests(tree, modules) else None


def _with_tests(tree: Tree, modules: dict[str, bool]) -> set[str]:
    suite = GoSuite(modules, ())
    tests = (it for it in tree.paths if is_test(it) and is_of_the_project(it))
    return {suite.module_of(posixpath.dirname(it)) for it in tests} & modules.keys()


class GoRunner:
    name = "go"
    extensions: tuple[str, ...] = (".go",)
    isolates_files = False
    names_of = staticmethod(names.names_of)
    files_of = staticmethod(names.files_of)

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._modules = modules_in(tree)
        self._libraries = functools.cache(lambda root: Libraries(find_go(self._first(root)), root))

    def needs(self, root: Path) -> RunnerNeeds:
        go, libraries = find_go(self._first(root)), self._libraries(root)
        sums = [self._tree.read(posixpath.join(it, "go.sum")) or b"" for it in self._modules]
        own = [module_path(self._tree, it) for it in self._modules]
        toolchain = Toolchain(
            go.program,
            go.version,
            (*go.folders, *libraries.folders(any(sums))),
            (go.build_cache, *go.copies_of(own, b"\n".join(sums))),
            go.variables,
            repr((go.version, go.variables, [os.environ.get(it) for it in _VARIABLES])),
            functools.partial(libraries.furnish, self._suite(())),
        )
        return RunnerNeeds(self.name, variables=_VARIABLES, toolchains=(toolchain,))

    def is_test_file(self, path: str) -> bool:
        return is_test(path)

    def is_config(self, path: str) -> bool:
        above, vendor, _ = f"/{path}".partition("/vendor/")
        is_vendored = bool(vendor) and (not above or above[1:] in self._modules)
        return is_vendored or (
            posixpath.basename(path) in _MODULE_FILES and is_of_the_project(path)
        )

    def source_of(self, test: TestId) -> str:
        lines = text_of(self._tree.read(test.path)).replace("\r\n", "\n").split("\n")
        cases = (it for it in names.cases_in(self._tree, test.path) if it.name == test.short_name)
        return next(("\n".join(lines[it.first - 1 : it.last]) for it in cases), "")

    def is_inline(self, test: TestId) -> bool:
        return False

    def command(self, tests: Sequence[TestId], arguments: Sequence[str] = ()) -> str:
        suite = self._suite(arguments)
        by_module: dict[str, list[TestId]] = {}
        for test in tests:
            by_module.setdefault(suite.module_of(posixpath.dirname(test.path)), []).append(test)
        commands = []
        for module, its in by_module.items():
            packages = dict.fromkeys(
                suite.package_argument(posixpath.dirname(it.path)) for it in its
            )
            chosen = list(dict.fromkeys(name for it in its for name in self._names_in(it)))
            commands.append(_typed(suite, module, [*packages, "-run", pattern_for(chosen)]))
        return " && ".join(commands)

    def suite_command(self, arguments: Sequence[str]) -> str:
        suite = self._suite(arguments)
        tested = _with_tests(self._tree, self._modules)
        by_module: dict[str, list[str]] = {}
        for pattern in suite.patterns or ["./..."]:
            folder = posixpath.normpath(pattern).removeprefix("./")
            if not pattern.startswith("."):  # an import path
                by_module.setdefault(next(iter(self._modules), ""), []).append(pattern)
                continue
            if (module := suite.module_of(folder)) in self._modules:
                by_module.setdefault(module, []).append(suite.package_argument(folder))
            for it in self._modules if folder.endswith("...") else ():
                if it != module and it in tested and suite.has_package(it):
                    by_module.setdefault(it, ["./..."])
        commands = [_typed(suite, at, [*it, *suite.filters]) for at, it in by_module.items()]
        return " && ".join(commands) or shlex.join(["go", "test", *arguments])

    def example_command(self, arguments: Sequence[str]) -> str:
        module = next(iter(self._modules), "") if "" not in self._modules else ""
        return _typed(self._suite(arguments), module, ["./package", "-run", "TestName"])

    def is_injected(self, new_path: str) -> bool:
        """An object file is linked without being named; a test binary is a leftover."""
        return new_path.endswith((".syso", ".test"))

    def is_tampered_with(self, path: str, before: bytes, after: bytes) -> bool:
        mentions = set(_RUNNER_MENTION.findall(after)) - set(_RUNNER_MENTION.findall(before))
        return path.endswith(".go") and bool(mentions)

    def trace(
        self,
        session: SandboxSession,
        arguments: Sequence[str],
        current: Iterable[TestId],
        pace: Pace | None = None,
    ) -> TracedRun:
        command = self.traced_command(session.sandbox.layout.python, arguments)
        run = trace_with(session, command, current, pace)
        for remedy in dict.fromkeys(_REMEDY.findall(run.execution.output)) if run.selected else ():
            log.warning("Some Go packages lack modules that they need. %s", remedy)
        return run

    def traced_command(self, python: str, arguments: Sequence[str]) -> list[str]:
        self._suite(arguments)
        return [python, "-m", "skillforge_guest.go.trace", json.dumps([self._modules, arguments])]

    def why_no_tests(
        self, run: TracedRun, arguments: Sequence[str], program: str
    ) -> SkillForgeError:
        command = self.suite_command(arguments)
        if not self._modules:
            return SkillForgeError(
                "There is no go.mod here.",
                "Run SkillForge in the module's folder, or one above it.",
            )
        if run.selected is None or run.uncollected:
            remedies = dict.fromkeys(_REMEDY.findall(run.execution.output))
            said = (it for it in run.ending.splitlines() if it.strip() not in remedies)
            return SkillForgeError(
                "\n".join([f"`{command}` cannot load its packages:", *dict.fromkeys(said)]),
                " ".join(remedies) or f"Make it work with {program}.",
            )
        return SkillForgeError(
            f"`{command}` found no tests.",
            "SkillForge learns from tests. Name their packages or build tags after `--`.",
        )

    def verdicts(self, session: SandboxSession, arguments: Sequence[str]) -> GoVerdicts:
        return GoVerdicts(session, self._modules, arguments, self._libraries(session.snapshot.root))

    def _first(self, root: Path) -> Path:
        return root / min(self._modules, key=len, default="")

    def _suite(self, arguments: Sequence[str]) -> GoSuite:
        suite = GoSuite(self._modules, arguments)
        try:
            suite.has_test("")
        except re.error as error:
            raise SkillForgeError(
                f"Cannot read {shlex.join(suite.filters)}: {error}.",
                "Give a plain regular expression, such as 'TestA|TestB'.",
            ) from None
        return suite

    def _names_in(self, test: TestId) -> list[str]:
        """An id may name a whole file."""
        if test.name:
            return [names.go_name(test)]
        return [it.name for it in names.cases_in(self._tree, test.path)]


def _typed(suite: GoSuite, module: str, words: Sequence[str]) -> str:
    variables = [f"{name}={it}" for name, it in suite.variables(module).items()]
    command = shlex.join([*variables, "go", "test", *words, *suite.typed_flags])
    return f"(cd {shlex.quote(module)} && {command})" if module else command
