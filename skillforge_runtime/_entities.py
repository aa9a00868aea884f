"""Entities: a file, class or function, named `path/from/root.py::Class.method`."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Entity(NamedTuple):
    """One definition. A getter and its setter, or overloads, are several with one name."""

    name: str
    kind: Literal["class", "function"]
    first: int  # the first decorator, if there is one
    body_first: int
    last: int


def split_name(entity: str) -> tuple[str, str]:
    """The path and the dotted name, which is empty for a file."""
    path, _, dotted = entity.partition("::")
    return path, dotted


def parse(source: bytes | str) -> ast.Module | None:
    """None for what this interpreter cannot parse."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Definition]]:
    """Every class and function with its dotted name, in source order, under any statement."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield prefix + child.name, child
            yield from definitions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions(child, prefix)


def entities_in(path: str, source: bytes | str) -> list[Entity] | None:
    """The classes and functions of a Python file, or None when it does not parse."""
    tree = parse(source)
    if tree is None:
        return None
    return [
        Entity(
            f"{path}::{dotted}",
            "class" if isinstance(node, ast.ClassDef) else "function",
            _first_line(node),
            _first_line(node.body[0]),
            node.end_lineno or node.lineno,
        )
        for dotted, node in definitions(tree)
    ]


def innermost(entities: Iterable[Entity], line: int) -> Entity | None:
    around = [entity for entity in entities if entity.first <= line <= entity.last]
    return max(around, key=lambda entity: entity.first, default=None)


def _first_line(statement: ast.stmt) -> int:
    if isinstance(statement, Definition) and statement.decorator_list:
        return statement.decorator_list[0].lineno
    return statement.lineno
