"""Finding the code of a test from its id."""

import ast
import re
import textwrap
from collections.abc import Mapping
from functools import lru_cache

from pytest_skillforge.languages.python.nodes import definitions_in
from pytest_skillforge.repo import Tree, source_in
from skillforge_runtime.base import TestId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import Definition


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
        first = min(part.lineno for part in (node, *node.decorator_list))
        return textwrap.dedent("\n".join(lines[first - 1 : node.end_lineno]) + "\n")
    # A doctest is named after its module too. Its function's body is not the test's to show.
    endings = (dotted[dot.end() :] for dot in re.finditer(r"\.", dotted))
    node = next((found[ending] for ending in endings if ending in found), None)
    docstring = (ast.get_docstring(node) if node else None) or ""
    return docstring if ">>>" in docstring else ""


def _method_or_function(found: Mapping[str, Definition], dotted: str) -> Definition | None:
    """Follows base classes that are defined in the same file."""
    owner, _, method = dotted.rpartition(".")
    owners = [owner]
    for name in owners:
        if node := found.get(f"{name}.{method}" if name else method):
            return node
        if isinstance(definition := found.get(name), ast.ClassDef):
            owners += [it for it in map(ast.unparse, definition.bases) if it not in owners]
    return None


@lru_cache(maxsize=256)
def _definitions(file: SourceFile) -> dict[str, Definition]:
    return {entity.name: node for entity, node in definitions_in(file)}
