"""Tests as unittest prints them, which is how SWE-bench lists them.

That is `test_x (module.Class)`, since Python 3.11 `test_x (module.Class.test_x)`, or the first line
of the test's docstring.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator

from pytest_skillforge.repo import Tree
from pytest_skillforge.runners.python.source_lookup import docstring_of
from pytest_skillforge.runners.unittest.project import ProjectLayout
from skillforge_runtime.base import TestId

_PRINTED = re.compile(r"\w+ \(([\w.]+)\)")


def names_of(test: TestId, tree: Tree) -> set[str]:
    *classes, method = test.name.split("::")
    names = {test, method}
    for module in _module_names(test.path):
        owner = ".".join([module, *classes])
        names |= {f"{method} ({owner})", f"{method} ({owner}.{method})", f"{owner}.{method}"}
    if docstring := docstring_of(tree, test).strip():
        names.add(docstring.partition("\n")[0].strip())
    return names


def files_of(names: Iterable[str], likely: Iterable[str], tree: Tree) -> list[str]:
    """A docstring is looked for in all test files only if none of the `likely` ones has it."""
    layout = ProjectLayout(tree)
    modules: dict[str, str] = {}
    for path in sorted(layout.paths, key=lambda it: not layout.is_test_file(it)):
        for module in _module_names(path) if path.endswith(".py") else ():
            modules.setdefault(module, path)
    found, docstrings = [], []
    for name in names:
        dotted = printed[1] if (printed := _PRINTED.fullmatch(name)) else name
        owners = (dotted.rsplit(".", cut)[0] for cut in range(1, 4)) if " " not in dotted else ()
        if "::" in name:
            found.append(TestId(name).path)
        elif file := next((modules[it] for it in owners if it in modules), None):
            found.append(file)
        else:
            docstrings.append(name.encode())
    nearby = b"".join(map(layout.read, {*found, *likely}))
    if elsewhere := [it for it in docstrings if it not in nearby]:
        opening = re.compile(rb"""["']\s*(?:%s)\s*["'\n]""" % b"|".join(map(re.escape, elsewhere)))
        found += (it for it in layout.test_files if opening.search(layout.read(it)))
    return found


def _module_names(path: str) -> Iterator[str]:
    """What the file is called, from each folder above it that may be on the import path."""
    parts = posixpath.splitext(path)[0].removesuffix("/__init__").split("/")
    return (".".join(parts[start:]) for start in range(len(parts)))
