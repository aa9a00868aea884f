"""Telling practice material from tests, configuration, vendored and generated code.

Decided by whole folder names, what folders hold, and settings; never by a part of a name.
"""

import configparser
import re
import tomllib
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath

from pytest_skillforge.guest.recording.repository import CONFIG_FILES
from pytest_skillforge.trace.tree import Tree
from skillforge_runtime._text import decode_text

_TEST_FILES = ("test_*.py", "*_test.py")
# These are also the names of real packages (`django.test`), so they must hold tests to count.
_LIKELY_TEST_FOLDERS = {"test", "testing", "testsuite", "spec", "specs", "e2e"}
_CONFIG_ANYWHERE = {*CONFIG_FILES, "sitecustomize.py", "usercustomize.py", ".coveragerc"}
_PROJECT_SCRIPTS = {"setup.py", "noxfile.py", "versioneer.py", "hatch_build.py"}
_FOREIGN_FOLDERS = {"_vendor", "_vendored", "vendored", "third_party", "site-packages"}
# Unless they are packages, as a shop's `vendor` or a compiler's `build` is.
_SIDE_FOLDERS = {"vendor", "node_modules", "build", "dist", "doc", "docs", "examples", "benchmarks"}
_GENERATED = re.compile(
    r"@generated|\bdo not (edit|modify)\b|\b(auto-?generated|generated (by|from|with))\b", re.I
)
_PYTEST_SECTIONS = {
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


class Layout:
    """What each path of a repository is for. A path need not exist yet."""

    def __init__(self, tree: Tree, exclude: Sequence[str] = ()) -> None:
        self._tree = tree
        self._exclude = exclude
        self._material: dict[str, bool] = {}

    def is_test_file(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return any(
            fnmatchcase("/" + path, "*/" + glob) if "/" in glob else fnmatchcase(name, glob)
            for glob in self._test_globs
        )

    def is_test_or_config(self, path: str) -> bool:
        """Tests, their helpers and data, and whatever changes how pytest runs."""
        folder, _, name = path.rpartition("/")
        return (
            name in _CONFIG_ANYWHERE
            or name.endswith(".pth")
            or (name in _PROJECT_SCRIPTS and not self._is_package(folder))
            or self.is_test_file(path)
            or any(map(self._is_test_folder, _folders_above(path)))
        )

    def is_material(self, path: str) -> bool:
        if path not in self._material:
            self._material[path] = (
                path.endswith(".py")
                and not self.is_test_or_config(path)
                and not any(map(self._is_aside, _folders_above(path)))
                and not _matches(path, (*self._exclude, *self._marked_in_gitattributes))
                and not _says_generated(self._tree.read(path) or b"")
            )
        return self._material[path]

    def _is_test_folder(self, folder: str) -> bool:
        name = folder.rpartition("/")[2]
        return name == "tests" or (name in _LIKELY_TEST_FOLDERS and folder in self._hold_tests)

    def _is_aside(self, folder: str) -> bool:
        above, _, name = folder.rpartition("/")
        if name.startswith(".") or name in _FOREIGN_FOLDERS:
            return True
        if any(f"{folder}/{marker}" in self._paths for marker in ("pyvenv.cfg", "vendor.txt")):
            return True
        return name in _SIDE_FOLDERS and not (self._is_package(folder) or self._is_package(above))

    def _is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self._paths

    @cached_property
    def _paths(self) -> frozenset[str]:
        return frozenset(self._tree.paths)

    @cached_property
    def _hold_tests(self) -> set[str]:
        """Folders with tests of their own. Those in `numpy/testing/tests` are not `testing`'s."""
        found: set[str] = set()
        for path in filter(self.is_test_file, self._paths):
            upwards = reversed(_folders_above(path))
            found.update(takewhile(lambda folder: not folder.endswith("/tests"), upwards))
        return found

    @cached_property
    def _test_globs(self) -> Sequence[str]:
        globs = list(_TEST_FILES)
        for path in self._paths:
            if path.rpartition("/")[2] in CONFIG_FILES and not path.endswith(".py"):
                globs += _python_files(path, decode_text(self._tree.read(path) or b""))
        # `*.py` asks pytest to look everywhere; it does not make everything a test.
        return [glob for glob in dict.fromkeys(globs) if not fnmatchcase("__init__.py", glob)]

    @cached_property
    def _marked_in_gitattributes(self) -> Sequence[str]:
        lines = map(str.split, decode_text(self._tree.read(".gitattributes") or b"").splitlines())
        mark = re.compile(r"linguist-(vendored|generated)(=true)?").fullmatch
        globs = [words[0] for words in lines if any(map(mark, words[1:]))]
        return [glob if "/" in glob else "**/" + glob for glob in globs]


def _folders_above(path: str) -> list[str]:
    return [str(folder) for folder in reversed(PurePosixPath(path).parents[:-1])]


def _matches(path: str, globs: Iterable[str]) -> bool:
    """A glob that names a folder covers all below it, and `**/` may stand for no folder."""
    return any(
        fnmatchcase(path, variant) or fnmatchcase(path, variant + "/*")
        for glob in (it.removeprefix("./").strip("/") for it in globs)
        for variant in {glob, glob.replace("**/", "")}
    )


def _says_generated(source: bytes) -> bool:
    lines = source[:2000].decode("utf-8-sig", errors="replace").splitlines()
    header = takewhile(lambda line: line.startswith("#") or not line.strip(), lines)
    return any(map(_GENERATED.search, header))


def _python_files(path: str, text: str) -> list[str]:
    """The `python_files` setting. pytest itself reports a file that does not parse."""
    name = path.rpartition("/")[2]
    try:
        if name in _PYTEST_SECTIONS:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return parser.get(_PYTEST_SECTIONS[name], "python_files", fallback="").split()
        document = tomllib.loads(text)
        table = document.get("tool", document).get("pytest", {})
        value = table.get("ini_options", table).get("python_files", [])
        return value.split() if isinstance(value, str) else [str(glob) for glob in value]
    except (configparser.Error, tomllib.TOMLDecodeError, AttributeError, TypeError):
        return []
