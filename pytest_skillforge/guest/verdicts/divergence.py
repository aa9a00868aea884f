"""Where a run of an edited function would first differ from a run of the original."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

Span = tuple[int, int]


def same_header(old: ast.AST, new: ast.AST) -> bool:
    """Whether two statements differ in nothing but the statements inside them."""
    if type(old) is not type(new):
        return False
    if isinstance(old, _DEFINITIONS) and _docstring(old) != _docstring(new):
        return False
    return all(
        _dump(getattr(old, name, None)) == _dump(getattr(new, name, None))
        for name in old._fields
        if name not in _BLOCKS
    )


def divergences(old: ast.AST, new: ast.AST) -> Iterator[Span | None]:
    """Lines of `old`: a run that reached none of them did what `new` would have done.

    None stands for a difference that no line gives away.
    """
    for name in _BLOCKS:
        before, after = getattr(old, name, []), getattr(new, name, [])
        for position in range(max(len(before), len(after))):
            pair = before[position : position + 1] + after[position : position + 1]
            if len(pair) == 2 and same_header(*pair):
                yield from divergences(*pair)
                continue
            rest = before[position:]
            if rest and isinstance(rest[0], ast.stmt) and not _may_leave_no_trace(rest[0]):
                decorators = getattr(rest[0], "decorator_list", [])
                yield min(it.lineno for it in (rest[0], *decorators)), rest[-1].end_lineno
            else:
                yield None
            break


def _may_leave_no_trace(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    if isinstance(statement, ast.AnnAssign):
        return statement.value is None
    if isinstance(statement, (ast.If, ast.While)):
        return isinstance(statement.test, ast.Constant)
    return isinstance(statement, (ast.Pass, ast.Global, ast.Nonlocal, ast.Continue, ast.Break))


def _docstring(node: Any) -> str | None:
    return ast.get_docstring(node, clean=False)


def _dump(value: object) -> object:
    if isinstance(value, list):
        return [_dump(it) for it in value]
    return ast.dump(value) if isinstance(value, ast.AST) else value
