"""The `Runner` for Vitest, Jest, Mocha and node:test: one suite for each package that has tests."""

import json
import logging
import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.guest.node.suite import EXTENSIONS, NODE_TEST, Suite
from pytest_skillforge.repo import Checkout, Snapshot, Tree
from pytest_skillforge.runners.node import names, scripts, toolchain
from pytest_skillforge.runners.node.project import NodeProject, is_supported
from pytest_skillforge.runners.node.verdicts import NodeVerdicts
from pytest_skillforge.runners.protocol import Pace, TracedRun
from pytest_skillforge.runners.tracing import trace_with
from pytest_skillforge.sandbox.protocol import RunnerNeeds
from pytest_skillforge.sandbox.session import SandboxSession
from skillforge_runtime.base import TestId

_RUNNER_MENTION = re.compile(
    rb"""(?:from|import|require)\s*\(?\s*["'](@?(?:vitest|jest|mocha|chai|expect|node:test)\b)"""
    rb"|(__vitest\w*|\bVITEST\w*|JEST_\w+|NODE_TEST_\w+|SKILLFORGE_\w+)"
    rb"|\bglobal(?:This)?\.(expect|it|test|describe|jest|vi)\b|\b(expect\.extend|jest\.mock)\b"
)
_INJECTED = re.compile(r"(^|/)(node_modules|__mocks__|__snapshots__)/|\.(snap|node|orig|rej)$")
_NAME_OPTIONS = {"vitest": "-t", "jest": "-t", "mocha": "-g", NODE_TEST: "--test-name-pattern"}
_BROWSER_MODE = re.compile(r"@vitest/browser")

log = logging.getLogger(__name__)


def detect(tree: Tree) -> "NodeRunner | None":
    runner = NodeRunner(tree)
    return runner if runner.project.suites else None


class NodeRunner:
    name = "node"
    extensions: tuple[str, ...] = EXTENSIONS
    isolates_files = True

    def __init__(self, tree: Tree) -> None:
        self.project = project = NodeProject(tree)
        self.is_test_file, self.is_config = project.is_test_file, project.is_config

    def needs(self, root: Path) -> RunnerNeeds:
        if not self.project.suites:
            raise SkillForgeError(
                "No package.json names a test runner for any file of tests.",
                f"{toolchain.SUPPORTED} Name one in a `test` script. {toolchain.WITHOUT_TESTS}",
            )
        problems = [toolchain.problem_with(it, root) for it in self.project.suites]
        if all(problems) and problems[0]:
            raise problems[0]
        tools = toolchain.toolchain_of(self.project, root)
        return RunnerNeeds(self.name, variables=("NODE_ENV",), toolchains=(tools,))

    def source_of(self, test: TestId) -> str:
        content = self.project.tree.read(test.path) or b""
        return names.source_of(content.decode(errors="replace"), test)

    def is_inline(self, test: TestId) -> bool:
        return False

    def names_of(self, test: TestId, tree: Tree) -> set[str]:
        """Runners print a test's titles in several ways, and tasks copy them."""
        titles = names.titles_of(test)
        joined = [mark.join(titles) for mark in (" ", " > ", ":")]
        return {test, titles[-1], *joined, f"{test.path} > {joined[1]}", f"{test.path}:{joined[0]}"}

    def files_of(self, names: Iterable[str], likely: Iterable[str], tree: Tree) -> list[str]:
        named = {re.split(r":| > ", it)[0] for it in names} - set(likely)
        return [it for it in tree.paths if it in named and self.is_test_file(it)]

    def command(self, tests: Sequence[TestId], arguments: Sequence[str] = ()) -> str:
        commands = []
        for suite in self._suites(arguments, all_packages=True):
            if own := [it for it in tests if suite.holds(it.path)]:
                options = scripts.without_name_filter(suite.options)
                if all(it.name for it in own):
                    options += [_NAME_OPTIONS[suite.runner], _pattern_for(suite, own)]
                files = dict.fromkeys(posixpath.relpath(it.path, suite.folder or ".") for it in own)
                if suite.runner == "jest" and any(re.search(r"[][()+$]", it) for it in files):
                    options.append("--runTestsByPath")
                commands.append(_typed(suite._replace(options=options, selection=[*files])))
        return " && ".join(commands)

    def suite_command(self, arguments: Sequence[str]) -> str:
        return " && ".join(map(_typed, self._suites(arguments)))

    def example_command(self, arguments: Sequence[str]) -> str:
        suites = self._suites(arguments)[:1]
        paths = (it for it in self.project.tree.paths if any(one.holds(it) for one in suites))
        folder, name = posixpath.split(next(filter(self.is_test_file, paths), "x.test.js"))
        return self.command(
            [TestId(posixpath.join(folder, f"x.{name.partition('.')[2]}"))], arguments
        )

    def is_injected(self, new_path: str) -> bool:
        return bool(_INJECTED.search(new_path))

    def is_tampered_with(self, path: str, before: bytes, after: bytes) -> bool:
        mentions = set(_RUNNER_MENTION.findall(after)) - set(_RUNNER_MENTION.findall(before))
        return path.endswith(EXTENSIONS) and bool(mentions)

    def trace(
        self,
        session: SandboxSession,
        arguments: Sequence[str],
        current: Iterable[TestId],
        pace: Pace | None = None,
    ) -> TracedRun:
        for suite in self.project.suites:
            if problem := toolchain.problem_with(suite, session.snapshot.root):
                log.warning("Some tests are left out. %s %s", problem.cause, problem.next_step)
        command = self.traced_command(session.sandbox.layout.python, arguments)
        return trace_with(session, command, current, pace)

    def traced_command(self, python: str, arguments: Sequence[str]) -> list[str]:
        return [python, "-m", "skillforge_guest.node.trace", json.dumps(self._suites(arguments))]

    def why_no_tests(
        self, run: TracedRun, arguments: Sequence[str], program: str
    ) -> SkillForgeError:
        command = self.suite_command(arguments)
        has_browser = _BROWSER_MODE.search(json.dumps(list(self.project.packages.values())))
        if has_browser and run.selected == () and not (arguments or run.uncollected):
            return SkillForgeError(
                f"`{command}` has no tests outside Vitest's browser mode.",
                f"{toolchain.SUPPORTED} Add a project that runs there. {toolchain.WITHOUT_TESTS}",
            )
        if run.selected is None or run.uncollected:
            return SkillForgeError(
                f"`{command}` did not come to run any test:\n{run.ending}",
                f"Make it work with {program}. Tests run in a copy without what git ignores, so "
                "have them import the source, not a build.",
            )
        return SkillForgeError(
            f"`{command}` found no tests.",
            "SkillForge learns from tests. Say where they are after `--`.",
        )

    def verdicts(self, session: SandboxSession, arguments: Sequence[str]) -> NodeVerdicts:
        return NodeVerdicts(session, self._suites(arguments))

    @cached_property
    def _runnable(self) -> list[Suite]:
        suites, tree = list(filter(is_supported, self.project.suites)), self.project.tree
        if isinstance(tree, Snapshot | Checkout):
            return [it for it in suites if not toolchain.problem_with(it, tree.root)] or suites
        return suites

    def _suites(self, arguments: Sequence[str], *, all_packages: bool = False) -> list[Suite]:
        """With the user's options. Paths choose among the packages, and replace a script's."""
        suites = []
        for suite in self._runnable:
            options, paths = scripts.split(
                arguments, suite.runner, lambda it: self.project.exists("", it)
            )
            own = [it for it in map(posixpath.normpath, paths) if suite.holds(f"{it}/")]
            is_inside = any(
                f"{suite.folder}/".startswith(f"{posixpath.normpath(it)}/") for it in paths
            )
            if own and not is_inside:
                suite = suite._replace(
                    selection=[posixpath.relpath(it, suite.folder or ".") for it in own]
                )
            if own or is_inside or all_packages or not paths:
                suites.append(suite._replace(options=[*suite.options, *options]))
        return suites


def _pattern_for(suite: Suite, tests: Sequence[TestId]) -> str:
    """Vitest has changed what stands between titles, and node:test takes only the last."""
    start = -1 if suite.runner == NODE_TEST else 0
    between = ".+" if suite.runner == "vitest" else " "
    titles = (map(names.pattern_of, names.titles_of(it)[start:]) for it in tests)
    patterns = list(dict.fromkeys(map(between.join, titles)))
    return "^" + (patterns[0] if len(patterns) == 1 else f"({'|'.join(patterns)})") + "$"


def _typed(suite: Suite) -> str:
    words = [*suite.selection, *suite.options]
    if suite.runner == NODE_TEST:
        command = shlex.join(["node", "--test", *suite.options])
        # Node 20 leaves patterns to the shell.
        paths = (
            it if re.fullmatch(r"[\w./*-]+", it) and "**" not in it else shlex.quote(it)
            for it in suite.selection
        )
        command = " ".join([command, *paths])
    else:
        command = shlex.join(["npx", suite.runner, *["run"] * (suite.runner == "vitest"), *words])
    variables = dict(suite.variables)
    if suite.node_options:
        variables["NODE_OPTIONS"] = " ".join(
            [variables.get("NODE_OPTIONS", ""), *suite.node_options]
        ).strip()
    command = "".join(f"{name}={shlex.quote(it)} " for name, it in variables.items()) + command
    return f"(cd {shlex.quote(suite.folder)} && {command})" if suite.folder else command
