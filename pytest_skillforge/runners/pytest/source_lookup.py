"""Finding the code of a test from its id."""

import ast
import re
import textwrap
from collections.abc import Mapping
from functools import lru_cache
from importlib.util import decode_source

from pytest_skillforge.repo.tree import Tree
from skillforge_runtime.syntax.python.parsing import Definition, definitions, parse


def source_of_test(snapshot: Tree, test: str) -> str:
    """The test's function with its decorators, or the docstring of a doctest; else `""`."""
    path, _, name = test.partition("::")
    source = snapshot.read(path) if path.endswith(".py") else None
    lines, found = _read(source or b"")
    dotted = name.partition("[")[0].replace("::", ".")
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
def _read(source: bytes) -> tuple[list[str], dict[str, Definition]]:
    module = parse(source)
    if module is None:
        return [], {}
    return decode_source(source).split("\n"), dict(definitions(module))
