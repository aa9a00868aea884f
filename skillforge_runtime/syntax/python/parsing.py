"""Parsing Python, and finding its classes and functions."""

import _thread
import ast
import contextlib
import functools
import gc
import itertools
import warnings
from collections.abc import Iterator
from typing import Literal, NamedTuple

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.syntax.protocol import Entity

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
BLOCKS = frozenset({"body", "handlers", "orelse", "finalbody", "cases"})

_COMPILING = _thread.allocate_lock()  # `threading` is slow to import


class ParsedModule(NamedTuple):
    tree: ast.Module
    definitions: tuple[tuple[str, Definition], ...]
    by_name: dict[str, list[Definition]]


@contextlib.contextmanager
def compiling_alone() -> Iterator[None]:
    """Compile without warnings, and with no other thread or finalizer getting in between.

    Warning filters belong to the process. So, in Python 3.11, does the depth that `ast.parse`
    counts: a collection lets other code run, and a parse there ends ours with a `SystemError`.
    """
    with _COMPILING, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if collecting:
                gc.enable()


def parse(source: bytes | str) -> ast.Module | None:
    """None for what this interpreter cannot parse."""
    try:
        with compiling_alone():
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def definitions(node: ast.AST) -> Iterator[tuple[str, Definition]]:
    """Every class and function with its dotted name, in source order, under any statement."""
    waiting = [("", child) for child in reversed(statements_in(node))]
    while waiting:  # not recursive: a long `elif` chain is as deep as it is long
        prefix, child = waiting.pop()
        if isinstance(child, Definition):
            yield prefix + child.name, child
            prefix = f"{prefix}{child.name}."
        if below := statements_in(child):
            waiting += [(prefix, inner) for inner in reversed(below)]


def statements_in(node: ast.AST) -> list[ast.AST]:
    """The statements, handlers and cases directly under a node."""
    if isinstance(node, ast.expr):
        return []
    return [child for name in node._fields if name in BLOCKS for child in getattr(node, name)]


@functools.lru_cache(maxsize=16)
def parse_module(source: bytes | str) -> ParsedModule | None:
    """Shared, so that locating and judging an entity cost one parse. Do not alter the nodes."""
    tree = parse(source)
    if tree is None:
        return None
    parsed = ParsedModule(tree, tuple(definitions(tree)), {})
    for dotted, node in parsed.definitions:
        parsed.by_name.setdefault(dotted, []).append(node)
    return parsed


def entities_in(path: str, source: bytes | str) -> list[Entity] | None:
    """The classes and functions of a Python file, or None when it does not parse."""
    parsed = parse_module(source)
    if parsed is None:
        return None
    return [
        Entity(
            EntityId.of(path, dotted),
            "class" if isinstance(node, ast.ClassDef) else "function",
            _first_line(node),
            _first_line(node.body[0]),
            node.end_lineno or node.lineno,
        )
        for dotted, node in parsed.definitions
    ]


def entities_by_indentation(path: str, text: str) -> list[Entity]:
    """For a file that does not parse, as in the middle of an edit."""
    entities: list[Entity] = []
    around: list[tuple[int, int]] = []  # the depth of each open definition, and its position
    for number, line in enumerate(text.split("\n"), 1):
        code = line.lstrip()
        if code[:1] not in "#)":
            depth = len(line) - len(code)
            around = [it for it in around if it[0] < depth]
            keyword, _, rest = code.removeprefix("async ").partition(" ")
            name = "".join(itertools.takewhile(lambda it: it.isalnum() or it == "_", rest))
            if keyword in ("def", "class") and name:
                prefix = f"{entities[around[-1][1]].id}." if around else f"{path}::"
                around.append((depth, len(entities)))
                kind: Literal["class", "function"] = "class" if keyword == "class" else "function"
                entities.append(Entity(EntityId(prefix + name), kind, number, number, number))
            for _, at in around:
                entities[at] = entities[at]._replace(last=number)
    return entities


def _first_line(statement: ast.stmt) -> int:
    if isinstance(statement, Definition) and statement.decorator_list:
        return statement.decorator_list[0].lineno
    return statement.lineno
