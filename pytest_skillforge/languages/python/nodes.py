"""Small questions about Python source and its syntax tree."""

import ast
import io
import tokenize
from collections.abc import Iterator, Set

from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import Definition, definitions, parse, parse_module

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


def loads_alike(old: SourceFile, new: SourceFile, executed: Set[int]) -> bool:
    """Whether they differ only in the bodies of functions that the import did not call."""
    before, after = parse(old.content), parse(new.content)  # trees of our own: they are altered
    if before is None or after is None:
        return False
    ran = {
        name
        for name, node in definitions(before)
        if not executed.isdisjoint(range(node.body[0].lineno, (node.end_lineno or 0) + 1))
    }
    for name, node in [*definitions(before), *definitions(after)]:
        if name not in ran and not isinstance(node, ast.ClassDef):
            node.body = []
    return ast.dump(before) == ast.dump(after)
