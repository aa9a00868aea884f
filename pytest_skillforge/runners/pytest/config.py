"""Which files pytest takes for tests, by its defaults and its settings."""

import configparser
import tomllib
from fnmatch import fnmatchcase

from pytest_skillforge.guest.recording.repository import CONFIG_FILES
from pytest_skillforge.repo.tree import Tree
from skillforge_runtime.base import decode_text

_TEST_FILES = ("test_*.py", "*_test.py")
_PYTEST_SECTIONS = {
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


def globs_of_tests(tree: Tree) -> list[str]:
    globs = list(_TEST_FILES)
    for path in tree.paths:
        if path.rpartition("/")[2] in CONFIG_FILES and not path.endswith(".py"):
            globs += _python_files(path, decode_text(tree.read(path) or b""))
    # `*.py` asks pytest to look everywhere; it does not make everything a test.
    return [glob for glob in dict.fromkeys(globs) if not fnmatchcase("__init__.py", glob)]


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
