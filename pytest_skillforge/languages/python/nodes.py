"""Small questions about Python source and its syntax tree."""

import ast
import io
import tokenize
from collections.abc import Iterator

from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import Definition, parse_module


def encoding_of(source: bytes) -> str:
    """Raises SyntaxError for a declaration that Python would refuse."""
    # `tokenize` would refuse a stray byte in a comment, which `ast` lets pass.
    head = b"\n".join(source.splitlines()[:2]).decode(errors="replace").encode()
    return tokenize.detect_encoding(io.BytesIO(head).readline)[0]


def own_nodes(definition: Definition | ast.Module) -> Iterator[ast.AST]:
    """Its body in the order of the code. An inner function or class counts as one node."""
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
