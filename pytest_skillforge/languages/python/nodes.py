"""Small questions about Python source and its syntax tree."""

import ast
import io
import tokenize
from collections.abc import Iterator
from typing import Any

from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import BLOCKS, Definition, parse_module, statements_in

Function = ast.FunctionDef | ast.AsyncFunctionDef
PLAIN_TYPES = (str, bytes, int, float, bool, list, tuple, dict, set, frozenset)
PLAIN_ATTRIBUTES = frozenset(name for it in PLAIN_TYPES for name in dir(it))


def encoding_of(source: bytes) -> str:
    """The declared encoding. Raises SyntaxError for a declaration that Python would refuse."""
    # `tokenize` would refuse a stray byte in a comment, which `ast` lets pass.
    head = b"\n".join(source.splitlines()[:2]).decode(errors="replace").encode()
    return tokenize.detect_encoding(io.BytesIO(head).readline)[0]


def own_nodes(definition: Definition | ast.Module) -> Iterator[ast.AST]:
    """The nodes of its body, in source order. An inner function or class counts as one node."""
    waiting: list[ast.AST] = [*reversed(definition.body)]
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, Definition):
            waiting += reversed(list(ast.iter_child_nodes(node)))


def is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def statements_of_file(file: SourceFile) -> list[ast.stmt]:
    parsed = parse_module(file.content)
    return parsed.tree.body if parsed else []


def definitions_in(file: SourceFile) -> list[tuple[EntityId, Definition]]:
    parsed = parse_module(file.content)
    found = parsed.definitions if parsed else ()
    return [(EntityId.of(file.path, name), node) for name, node in found]


def head_nodes(statement: ast.AST) -> Iterator[ast.AST]:
    """The statement and its expressions, without the statements inside it."""
    yield statement
    for name, value in ast.iter_fields(statement):
        if name not in BLOCKS:
            for node in value if isinstance(value, list) else [value]:
                yield from ast.walk(node) if isinstance(node, ast.AST) else ()


def all_lines(statement: Any) -> range:
    if isinstance(statement, ast.match_case):
        return range(statement.pattern.lineno, all_lines(statement.body[-1]).stop)
    start = (getattr(statement, "decorator_list", None) or [statement])[0]
    return range(start.lineno, statement.end_lineno + 1)


def own_lines(statement: ast.AST) -> range:
    """Of a compound statement, those before its first block."""
    lines, inner = all_lines(statement), statements_in(statement)
    return range(lines.start, max(all_lines(inner[0]).start, lines.start + 1)) if inner else lines


def is_docstring(node: ast.AST) -> bool:
    value = node.value if isinstance(node, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def dotted(node: ast.AST) -> str:
    """`a.b.c`, or `""` for any other expression."""
    if isinstance(node, ast.Attribute):
        return (owner := dotted(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def local_names(function: Function) -> set[str]:
    names = {it.arg for it in ast.walk(function.args) if isinstance(it, ast.arg)}
    outer: set[str] = set()
    for node in own_nodes(function):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Global | ast.Nonlocal):
            outer.update(node.names)
        elif isinstance(node, Definition | ast.ExceptHandler | ast.MatchAs) and node.name:
            names.add(node.name)
    return names - outer
