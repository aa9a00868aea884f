"""Reading Python source the way that several stages need it."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator

from skillforge_runtime.syntax.python.parsing import Definition, entities_in, split_name


def encoding_of(source: bytes) -> str:
    """Raises SyntaxError for a declaration that Python would refuse."""
    # `tokenize` would refuse a stray byte in a comment, which `ast` lets pass.
    head = b"\n".join(source.splitlines()[:2]).decode(errors="replace").encode()
    return tokenize.detect_encoding(io.BytesIO(head).readline)[0]


def lines_of(source: bytes, errors: str = "strict") -> list[str]:
    """Split where Python splits: `str.splitlines` would also break at a form feed."""
    lines = re.split(r"\r\n|\r|\n", source.decode(encoding_of(source), errors))
    return lines if lines[-1] else lines[:-1]


def definitions_text(entity: str, source: bytes) -> str:
    """Every definition of that name, such as a getter and its setter. Empty if there is none."""
    found = [it for it in entities_in(split_name(entity)[0], source) or () if it.name == entity]
    lines = lines_of(source, errors="replace") if found else []
    return "\n".join(line for it in found for line in lines[it.first - 1 : it.last])


def own_nodes(definition: Definition | ast.Module) -> Iterator[ast.AST]:
    """Its body in the order of the code. An inner function or class counts as one node."""
    waiting: list[ast.AST] = [*reversed(definition.body)]
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, Definition):
            waiting += reversed(list(ast.iter_child_nodes(node)))
