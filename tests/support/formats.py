"""Every `Format` that the package declares."""

import importlib
import re
from pathlib import Path

import pytest_skillforge
from pytest_skillforge.base.store import Format

PACKAGE = Path(pytest_skillforge.__file__).parent


def formats_by_folder():
    found = {}
    for path in PACKAGE.rglob("*.py"):
        if re.search(r"\bFormat\(", path.read_text()):
            name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
            for value in vars(importlib.import_module(name)).values():
                if isinstance(value, Format):
                    assert found.setdefault(value.folder, value) is value, "a folder is used twice"
    return found
