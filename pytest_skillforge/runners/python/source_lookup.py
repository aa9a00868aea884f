"""Finding the code of a test from its id."""

import ast
import posixpath
import re
import textwrap
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from pytest_skillforge.languages.python.nodes import definitions_in
from pytest_skillforge.repo import Tree, source_in
from skillforge_runtime.base import TestId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import Definition


class _Outline(NamedTuple):
    """What is needed of a definition. The syntax trees of a large suite take hundreds of MB."""

    first: int
    last: int | None
    bases: list[str]
    docstring: str


def source_of_test(tree: Tree, test: TestId) -> str:
    """The test's function with its decorators, or the docstring of a doctest; else `""`."""
    path = test.path
    if not path.endswith(".py"):
        return ""
    file = source_in(tree, path)
    lines, found = file.lines, _definitions(file)
    dotted = test.without_parameters.name.replace("::", ".")
    node = _method_or_function(found, dotted)
    if node is not None:
        return textwrap.dedent("\n".join(lines[node.first - 1 : node.last]) + "\n")
    # A doctest is named after its module too. Its function's body is not the test's to show.
    endings = (dotted[dot.end() :] for dot in re.finditer(r"\.", dotted))
    node = next((found[ending] for ending in endings if ending in found), None)
    return node.docstring if node and ">>>" in node.docstring else ""


def docstring_of(tree: Tree, test: TestId) -> str:
    """That of the test's method, in its class or in a base class that is imported by name."""
    *classes, method = test.without_parameters.name.split("::")
    owners = [(test.path, ".".join(classes))]
    for path, name in owners:
        file = source_in(tree, path)
        found = _definitions(file)
        if node := found.get(f"{name}.{method}"):
            return node.docstring
        if definition := found.get(name):
            more = [(path, base) for base in definition.bases]
        else:
            more = list(_origins(tree, file, name))
        owners += [it for it in more if it not in owners]
    return ""


def _origins(tree: Tree, file: SourceFile, name: str) -> Iterator[tuple[str, str]]:
    """The file and the name from which `from ... import` brings `name`."""
    imports = re.findall(r"(?m)^from (\.*)([\w.]*) import (\([^)]*|.*)", "\n".join(file.lines))
    folders = [str(it) for it in PurePosixPath(file.path).parents]
    for dots, module, names in imports:
        if found := re.search(rf"(?:(\w+) as )?\b{re.escape(name)}\b(?! as )", names):
            for folder in folders[len(dots) - 1 : len(dots)] if dots else folders:
                base = posixpath.join(folder, *module.split("."))
                paths = map(posixpath.normpath, (f"{base}.py", f"{base}/__init__.py"))
                yield from ((it, found[1] or name) for it in paths if tree.read(it))


def _method_or_function(found: Mapping[str, _Outline], dotted: str) -> _Outline | None:
    """Follows base classes that are defined in the same file."""
    owner, _, method = dotted.rpartition(".")
    owners = [owner]
    for name in owners:
        if node := found.get(f"{name}.{method}" if name else method):
            return node
        if definition := found.get(name):
            owners += [it for it in definition.bases if it not in owners]
    return None


@lru_cache(maxsize=4096)
def _definitions(file: SourceFile) -> dict[str, _Outline]:
    return {entity.name: _outline(node) for entity, node in definitions_in(file)}


def _outline(node: Definition) -> _Outline:
    first = min(part.lineno for part in (node, *node.decorator_list))
    bases = list(map(ast.unparse, node.bases)) if isinstance(node, ast.ClassDef) else []
    return _Outline(first, node.end_lineno, bases, ast.get_docstring(node) or "")
