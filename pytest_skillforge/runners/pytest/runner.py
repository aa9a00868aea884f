"""The `Runner` for pytest."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath

from pytest_skillforge.guest.recording.repository import CONFIG_FILES
from pytest_skillforge.repo import Tree
from pytest_skillforge.runners.pytest import tracing
from pytest_skillforge.runners.pytest.config import files_above, globs_of_tests, setting_in
from pytest_skillforge.runners.python.config import is_project_config
from pytest_skillforge.runners.python.pool import WorkerPool
from pytest_skillforge.runners.python.source_lookup import source_of_test
from pytest_skillforge.runners.python.tampering import Tampering
from pytest_skillforge.sandbox.protocol import Requirement, RunnerNeeds
from pytest_skillforge.sandbox.session import SandboxSession
from skillforge_runtime.base import TestId

_PACKAGE = Requirement("pytest", 7, "_pytest/_version.py")
_VARIABLES = ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTEST_PLUGINS", "DJANGO_SETTINGS_MODULE")
_IMPORTS_A_FRAMEWORK = re.compile(rb"(?m)^(?:import|from) (?:pytest|unittest|django\.test)\b")
_TAKES_A_PATH = {"-c", "--config-file", "--rootdir", "--confcutdir", "--ignore", "--deselect"}
_TAKES_A_PATH |= {"--cov", "--cov-config", "--ds", "-p", "-k", "-m"}  # or a word that may be one
_NOT_NEEDED = re.compile(r"-[qvx]+|--quiet|--verbose|--pyargs")
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "iniconfig", "py"}
_RUNNER_MENTION = re.compile(
    rb"""(?:\b(?:import|from)\s+|["'])(_?pytest|pluggy|skillforge_guest)\b|(PYTEST_CURRENT_TEST)"""
)


class PytestRunner:
    name = "pytest"
    extensions: tuple[str, ...] = (".py",)
    isolates_files = False

    trace = staticmethod(tracing.trace)
    traced_command = staticmethod(tracing.traced_command)
    why_no_tests = staticmethod(tracing.why_no_tests)

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        tampering = Tampering(tree, _RUNNER_MODULES, _RUNNER_MENTION)
        self.is_injected, self.is_tampered_with = tampering.is_injected, tampering.is_tampered_with

    def needs(self, root: Path) -> RunnerNeeds:
        above = tuple(files_above(root))
        # Without its conftest.py a suite is another suite, maybe one that uses the real database.
        has_conftest = any(file.name == "conftest.py" for file in above)
        return RunnerNeeds(self.name, _PACKAGE, _VARIABLES, above, has_conftest)

    def is_test_file(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        # Django's apps keep their tests under this name, and Jinja keeps source.
        if name == "tests.py" and _IMPORTS_A_FRAMEWORK.search(self._tree.read(path) or b""):
            return True
        return any(
            fnmatchcase("/" + path, "*/" + glob) if "/" in glob else fnmatchcase(name, glob)
            for glob in self._globs
        )

    def is_config(self, path: str) -> bool:
        return is_project_config(self._tree, path)

    def source_of(self, test: TestId) -> str:
        return source_of_test(self._tree, test)

    def is_inline(self, test: TestId) -> bool:
        """Whether it is a doctest, whose name starts with its module's."""
        path, name = test.path, test.without_parameters.name
        is_module = f"/{path}".endswith(f"/{name}.py") and not self.is_test_file(path)
        return path.endswith(".py") and ("." in name or is_module)

    def names_of(self, test: TestId, tree: Tree) -> set[str]:
        """In full, cut at a space, or by function."""
        return {test, test.split()[0], test.rpartition("::")[2]}

    def files_of(self, names: Iterable[str], likely: Iterable[str], tree: Tree) -> list[str]:
        return [TestId(name).path for name in names]

    def command(self, tests: Sequence[TestId], arguments: Sequence[str] = ()) -> str:
        options = [
            it
            for before, it in zip(["", *arguments], arguments, strict=False)
            if before in _TAKES_A_PATH or not (_NOT_NEEDED.fullmatch(it) or self._names_tests(it))
        ]
        if any(map(self.is_inline, tests)) and "--doctest-modules" not in options:
            options.append("--doctest-modules")
        if self._measures_coverage or any(it.startswith("--cov") for it in options):
            options = [*options, "--no-cov"]  # a threshold would fail any part of the suite
        return shlex.join(
            ["pytest", *options, *("./" * it.startswith(("-", "@")) + it for it in tests)]
        )

    def suite_command(self, arguments: Sequence[str]) -> str:
        return shlex.join(["python", "-m", "pytest", "-q", *arguments, *self._start(arguments)])

    def example_command(self, arguments: Sequence[str]) -> str:
        return "python -m pytest -q tests/test_x.py"

    def verdicts(self, session: SandboxSession, arguments: Sequence[str]) -> WorkerPool:
        return WorkerPool(session, ["skillforge_guest.verdicts", *arguments])

    def _start(self, arguments: Sequence[str]) -> list[str]:
        """Left to itself pytest starts from an absolute path, in which it refuses a `[`."""
        if "[" not in str(getattr(self._tree, "root", "")):
            return []
        has_paths = any(b"testpaths" in (self._tree.read(it) or b"") for it in CONFIG_FILES)
        return (
            []
            if has_paths or any(it[:1] != "-" and self._names_tests(it) for it in arguments)
            else ["."]
        )

    def _names_tests(self, argument: str) -> bool:
        path, package = posixpath.normpath(argument.partition("::")[0]), argument.replace(".", "/")
        return not self._places.isdisjoint({path, package, f"src/{package}"})

    @cached_property
    def _places(self) -> set[str]:
        """Every file and folder."""
        return {str(it) for path in self._tree.paths for it in (path, *PurePosixPath(path).parents)}

    @cached_property
    def _measures_coverage(self) -> bool:
        return any(it.startswith("--cov") for it in setting_in(self._tree, "addopts", at_root=True))

    @cached_property
    def _globs(self) -> list[str]:
        return globs_of_tests(self._tree)
