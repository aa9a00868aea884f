"""Where a project keeps its unittest or Django tests, and the scripts that run them."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from pytest_skillforge.repo import Tree

_OWN_RUNTESTS = "tests/runtests.py"
_DEEPEST_SCRIPT = 2  # folders below the root
_SAMPLE_FOLDERS = {"demo", "doc", "docs", "example", "examples", "fixtures", "sample", "samples"}
_SURE_NAME = re.compile(r"test_.*\.py|.*_test\.py")
_LIKELY_NAME = re.compile(r"test.*\.py|.*_tests\.py")  # so are `testing.py` and `testcases.py`
_DEFINES_A_TEST = re.compile(rb"(?m)^\s+(async )?def test\w*\(\s*self\b|^def load_tests\(")
_TEST_CLASS = re.compile(rb"(?m)^class [^:]*Test|^def load_tests\(")
_IMPORTS_A_FRAMEWORK = re.compile(rb"(?m)^(?:import|from) (?:unittest|django\.test)\b")


class ProjectLayout:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @cached_property
    def paths(self) -> Sequence[str]:
        """Without those of an environment, which a checkout may hold."""
        return [it for it in self.tree.paths if "/site-packages/" not in it]

    def read(self, path: str) -> bytes:
        return self.tree.read(path) or b""

    @cached_property
    def is_django_itself(self) -> bool:
        return bool(self.read(_OWN_RUNTESTS) and self.read("django/test/runner.py"))

    def is_test_file(self, path: str) -> bool:
        name = posixpath.basename(path)
        if self.is_django_itself and not path.startswith("tests/"):
            return False
        if name == "tests.py" and (path.startswith("tests/") or self.tree.read(path) is None):
            return True
        if name == "tests.py" and _IMPORTS_A_FRAMEWORK.search(self.read(path)):
            return True
        if _LIKELY_NAME.fullmatch(name) and _TEST_CLASS.search(self.read(path)) and self._has(path):
            return True
        return bool(_SURE_NAME.fullmatch(name))

    @cached_property
    def test_files(self) -> Sequence[str]:
        """Those that define a test in a class."""
        return [it for it in self.paths if self.is_test_file(it) and self._has(it)]

    @cached_property
    def manage_script(self) -> str | None:
        return self._script("manage.py", b"execute_from_command_line")

    @cached_property
    def runtests_script(self) -> str | None:
        return _OWN_RUNTESTS if self.is_django_itself else self._script("runtests.py", b"django")

    @cached_property
    def places(self) -> set[str]:
        """Every file and folder."""
        return {str(it) for path in self.paths for it in (path, *PurePosixPath(path).parents)}

    def above_packages(self, folder: str) -> str:
        """The nearest folder, from this one upwards, that is not a package."""
        while folder and f"{folder}/__init__.py" in self.places:
            folder = posixpath.dirname(folder)
        return folder

    def _has(self, path: str) -> bool:
        return bool(_DEFINES_A_TEST.search(self.read(path)))

    def _script(self, name: str, mark: bytes) -> str | None:
        """The topmost one. A sample site's is not the project's."""
        found = [
            path
            for path in self.paths
            if posixpath.basename(path) == name
            and path.count("/") <= _DEEPEST_SCRIPT
            and _SAMPLE_FOLDERS.isdisjoint(path.split("/"))
            and mark in self.read(path)
        ]
        return min(found, key=lambda it: it.count("/"), default=None)
