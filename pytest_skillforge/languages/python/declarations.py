"""What a file declares, each as the line or two that a developer would look up."""

import ast
import copy
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pytest_skillforge.languages.python.nodes import Function, statements_of_file
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import Definition

_WIDEST_VALUE = 160
_WIDEST_SUMMARY = 90


class Declared(NamedTuple):
    owner: EntityId  # a class, or the file
    line: int
    name: str
    kind: type[ast.stmt]
    text: str


@lru_cache(maxsize=512)
def declarations_in(file: SourceFile) -> Sequence[Declared]:
    """Imports, constants, classes, signatures and attributes, in order. No function's body."""
    return sorted(_declared(statements_of_file(file), EntityId(file.path)), key=lambda it: it.line)


def _declared(body: Sequence[ast.stmt], owner: EntityId) -> Iterator[Declared]:
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                yield Declared(owner, node.lineno, name, ast.Import, ast.unparse(node))
        elif isinstance(node, ast.If | ast.Try):
            yield from _declared(node.body, owner)
        elif isinstance(node, ast.ClassDef):
            yield Declared(owner, node.lineno, node.name, ast.ClassDef, _header(node))
            dotted = f"{owner.name}.{node.name}".lstrip(".")
            yield from _declared(node.body, EntityId.of(owner.path, dotted))
        elif isinstance(node, Function):
            if "overload" not in map(ast.unparse, node.decorator_list):
                yield Declared(owner, node.lineno, node.name, ast.FunctionDef, _header(node))
            if owner.name and node.name in ("__init__", "__post_init__"):
                for child in ast.walk(node):
                    yield from _assigned(child, owner, "self.")
        else:
            yield from _assigned(node, owner, "")


def _assigned(node: ast.AST, owner: EntityId, prefix: str) -> Iterator[Declared]:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        for target in map(ast.unparse, getattr(node, "targets", None) or [vars(node)["target"]]):
            if target.startswith(prefix) and (name := target.removeprefix(prefix)).isidentifier():
                text = _shortened(ast.unparse(node), _WIDEST_VALUE)
                yield Declared(owner, node.lineno, name, ast.Assign, text)


def _header(node: Definition) -> str:
    bare = copy.copy(node)
    bare.body = [ast.Pass()]
    header = " ".join(ast.unparse(bare).strip().split("\n")[:-1])
    summary = (ast.get_docstring(node) or "").strip().partition("\n")[0]
    return f"{header}  # {_shortened(summary, _WIDEST_SUMMARY)}" if summary else header


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]} ..."
