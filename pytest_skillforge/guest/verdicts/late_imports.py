"""Modules that tests import as they run, which each fork would otherwise import again."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys
from collections.abc import Container, Iterable, Sequence
from types import ModuleType


def imported_since(before: Container[str], root: str) -> list[tuple[str, str]]:
    """The name and file of each, in the order of their imports. Copies differ in `root`."""
    modules = [it for it in list(sys.modules.items()) if type(it[1]) is ModuleType]
    files = ((name, vars(module).get("__file__")) for name, module in modules)
    new = ((name, file) for name, file in files if name not in before and isinstance(file, str))
    return [(name, file.removeprefix(root + os.sep)) for name, file in new]


def preload(modules: Iterable[Sequence[str]], root: str) -> None:
    """Only where the name leads to the same file: a test may have changed `sys.path`."""
    for name, file in modules:
        with contextlib.suppress(Exception, SystemExit):
            spec = None if name in sys.modules else importlib.util.find_spec(name)
            if spec and spec.origin == os.path.join(root, file):
                importlib.import_module(name)
