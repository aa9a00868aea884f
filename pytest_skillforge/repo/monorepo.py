"""What a project inside a larger repository takes from the folders above it."""

import os
import re
from pathlib import Path

from pytest_skillforge.base.files import read_user_text

# In the order that pytest tries them, each with what makes it count.
_PYTEST_SETTINGS = {
    "pytest.toml": "",
    ".pytest.toml": "",
    "pytest.ini": "",
    ".pytest.ini": "",
    "pyproject.toml": r"^\s*\[\s*tool\.pytest[.\]\s]",
    "tox.ini": r"^\[pytest\]",
    "setup.cfg": r"^\[tool:pytest\]",
}


def folders_above(root: Path) -> list[Path]:
    """Nearest first, up to the top of the git repository. None when `root` is that top."""
    folders = [root, *root.parents]
    top = next((n for n, it in enumerate(folders) if os.path.exists(it / ".git")), 0)
    return folders[1 : top + 1]


def pytest_files_above(root: Path) -> list[Path]:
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
    for name, section in _PYTEST_SETTINGS.items():
        file = folder / name
        if os.path.isfile(file) and re.search(section, read_user_text(file), re.MULTILINE):
            return file
    return None
