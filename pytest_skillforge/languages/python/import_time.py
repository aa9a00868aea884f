"""Whether importing a module does the same after an edit."""

import ast
from collections.abc import Iterable, Set

from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import definitions, parse


def loads_alike(old: SourceFile, new: SourceFile, executed: Set[int]) -> bool:
    before, after = parse(old.content), parse(new.content)  # trees of our own: they are altered
    if before is None or after is None:
        return False
    ran = set(_functions_that_ran(before, executed))
    return _outline(before, ran) == _outline(after, ran)


def _functions_that_ran(module: ast.Module, lines: Set[int]) -> Iterable[str]:
    for name, node in definitions(module):
        if not lines.isdisjoint(range(node.body[0].lineno, (node.end_lineno or 0) + 1)):
            yield name


def _outline(module: ast.Module, ran: Set[str]) -> str:
    """The module without the bodies of functions that the import did not call."""
    for name, node in list(definitions(module)):
        if name not in ran and not isinstance(node, ast.ClassDef):
            node.body = []
    return ast.dump(module)
