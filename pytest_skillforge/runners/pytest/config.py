"""pytest's configuration: where it is found, and which files it makes tests."""

import configparser
import os
import re
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from pytest_skillforge.base import read_user_text
from pytest_skillforge.guest.recording.repository import CONFIG_FILES
from pytest_skillforge.repo import Tree, folders_above
from skillforge_runtime.base import decode_text

_TEST_FILES = ("test_*.py", "*_test.py")
# In the order that pytest tries them, each with what makes it count.
_SETTINGS = {
    "pytest.toml": "",
    ".pytest.toml": "",
    "pytest.ini": "",
    ".pytest.ini": "",
    "pyproject.toml": r"^\s*\[\s*tool\.pytest[.\]\s]",
    "tox.ini": r"^\[pytest\]",
    "setup.cfg": r"^\[tool:pytest\]",
}


def files_above(root: Path) -> list[Path]:
    """The settings that pytest finds above `root`, then each conftest.py that it loads there."""
    if _settings_in(root):
        return []
    conftests = []
    for folder in folders_above(root):
        if os.path.isfile(folder / "conftest.py"):
            conftests.append(folder / "conftest.py")
        if settings := _settings_in(folder):
            return [settings, *conftests]
    return []


def _settings_in(folder: Path) -> Path | None:
    for name, section in _SETTINGS.items():
        file = folder / name
        if os.path.isfile(file) and re.search(section, read_user_text(file), re.MULTILINE):
            return file
    return None


def is_configured(tree: Tree, paths: Iterable[str]) -> bool:
    """Whether one of the files is a conftest.py, or has settings for pytest."""
    for path in paths:
        name = path.rpartition("/")[2]
        if name == "conftest.py":
            return True
        if name in _SETTINGS and re.search(_SETTINGS[name].encode(), tree.read(path) or b"", re.M):
            return True
    return False


def globs_of_tests(tree: Tree) -> list[str]:
    globs = [*_TEST_FILES, *setting_in(tree, "python_files")]
    # `*.py` asks pytest to look everywhere; it does not make everything a test.
    return [glob for glob in dict.fromkeys(globs) if not fnmatchcase("__init__.py", glob)]


def setting_in(tree: Tree, key: str, *, at_root: bool = False) -> list[str]:
    """The words of a setting, from every file that can hold it."""
    paths = (
        CONFIG_FILES
        if at_root
        else (it for it in tree.paths if it.rpartition("/")[2] in CONFIG_FILES)
    )
    files = ((it, tree.read(it)) for it in paths if not it.endswith(".py"))
    return [
        word
        for path, content in files
        if content
        for word in _words(path, decode_text(content), key)
    ]


def _words(path: str, text: str, key: str) -> list[str]:
    """pytest itself reports a file that does not parse."""
    name = path.rpartition("/")[2]
    try:
        if not name.endswith(".toml"):
            section = "tool:pytest" if name == "setup.cfg" else "pytest"
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return parser.get(section, key, fallback="").split()
        document = tomllib.loads(text)
        table = document.get("tool", document).get("pytest", {})
        value = table.get("ini_options", table).get(key, [])
        return value.split() if isinstance(value, str) else [str(word) for word in value]
    except (configparser.Error, tomllib.TOMLDecodeError, AttributeError, TypeError):
        return []
