"""Code as words: what it does, without comments, docstrings, layout or position.

Fingerprints are committed, so the words must be the same on every Python, today and later.
Any change to them needs a new version in `fingerprint.py`.
"""

import ast
from collections.abc import Iterator, Sequence

from skillforge_runtime.syntax.protocol import OWN_NAME, Statement
from skillforge_runtime.syntax.python.parsing import BLOCKS, Definition, parse_module

_IGNORED_FIELDS = frozenset({"ctx", "kind", "type_comment", "type_ignores", "simple", "str"})


def normalised(source: bytes, name: str) -> Iterator[Statement] | None:
    parsed = parse_module(source)
    if parsed is None:
        return None
    nodes = parsed.by_name.get(name)
    if name and not nodes:
        return None
    return _statements(nodes or [parsed.tree], name.rpartition(".")[2])


def _statements(nodes: Sequence[ast.AST], own_name: str) -> Iterator[Statement]:
    waiting: list[ast.AST | str] = list(reversed(nodes))
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            yield Statement([node])
            continue
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        yield Statement(list(_words(node, own_name)), is_signature=is_function)
        for field in reversed(node._fields):
            if field in BLOCKS and (block := [s for s in getattr(node, field) if not _is_idle(s)]):
                waiting += [" end", *reversed(block), f" {field}"]


def _is_idle(statement: ast.AST) -> bool:
    """A docstring, `...` or `pass`."""
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    )


def _words(statement: ast.AST, own_name: str) -> Iterator[str]:
    waiting: list[object] = [statement]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, ast.Name):
            yield OWN_NAME if item.id == own_name else item.id
        elif isinstance(item, ast.Constant):
            yield _literal(item.value)
        elif isinstance(item, ast.JoinedStr):
            waiting += reversed(_pieces(item))
        elif isinstance(item, ast.AST):
            yield _label(item)
            waiting.append(" )")
            for field in reversed(item._fields):
                if field in _IGNORED_FIELDS or (item is statement and field in BLOCKS):
                    continue
                # Fields that later Pythons add are empty in code that earlier ones can read.
                if value := getattr(item, field, None):
                    if value == own_name and _names_itself(item):
                        value = OWN_NAME
                    waiting += reversed(value) if isinstance(value, list) else [value]
                    waiting.append(f" {field}")
        else:
            yield f" {item}"


def _names_itself(node: ast.AST) -> bool:
    """Where a rename changes the name too: the definition, and a method's calls of itself."""
    if isinstance(node, ast.Attribute):
        return isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
    return isinstance(node, Definition)


def _label(node: ast.AST) -> str:
    name = type(node).__name__
    meaningful = isinstance(node, ast.stmt | ast.operator | ast.cmpop | ast.boolop | ast.unaryop)
    plain = isinstance(node, ast.Expr | ast.Assign | Definition)
    return f"<{name}>" if meaningful and not plain else f" {name}"


def _literal(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}"  # repr() depends on the interpreter's Unicode tables
    return hex(value) if type(value) is int else f"={value!r}"


def _pieces(string: ast.JoinedStr) -> list[object]:
    """Pythons differ in where they split an f-string's text, and in leaving empty pieces."""
    pieces: list[object] = []
    text = ""
    for value in string.values:
        if isinstance(value, ast.Constant):
            text += str(value.value)
        else:
            pieces += [_literal(text), value] if text else [value]
            text = ""
    if text or not pieces:
        pieces.append(_literal(text))
    return pieces if len(pieces) == 1 else [" JoinedStr", *pieces, " )"]
