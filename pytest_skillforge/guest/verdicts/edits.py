"""Reading a changed file as new bodies for some of its functions.

Only those functions are parsed and compiled: a whole module would take longer than its tests.
"""

from __future__ import annotations
import __future__

import ast
import difflib
import io
import warnings
from collections.abc import Iterator
from importlib.util import decode_source
from types import CodeType
from typing import NamedTuple, Union

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Unswappable(Exception):
    """A fork might not give the verdict that a new process would."""


class FunctionLocation(NamedTuple):
    """A function that is not inside another."""

    node: Function
    first: int  # its first decorator
    last: int
    classes: tuple[str, ...]


class BodyEdit(NamedTuple):
    location: FunctionLocation
    node: Function
    old_code: CodeType
    new_code: CodeType
    growth: int  # in lines


class ParsedFile:
    def __init__(self, filename: str, content: bytes) -> None:
        self._filename = filename
        self._lines = _lines_of(content)
        tree = _parse("".join(self._lines))
        self._locations = list(_locations_in(tree, ()))
        self._flags = 0
        for statement in tree.body:
            if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
                for alias in statement.names:
                    self._flags |= getattr(__future__, alias.name).compiler_flag

    def edits(self, content: bytes) -> list[BodyEdit]:
        lines = _lines_of(content)
        growths: dict[FunctionLocation, int] = {}
        for start, end, growth in _hunks(self._lines, lines):
            location = next(
                (it for it in self._locations if it.first <= start and end <= it.last), None
            )
            if location is None:
                raise Unswappable("the change is not inside a function")
            growths[location] = growths.get(location, 0) + growth
        edits, shift = [], 0
        for location, growth in growths.items():
            node = _parse_function(
                lines, location.first + shift, location.last + shift + growth, location
            )
            codes = (self._compile(it, location.classes) for it in (location.node, node))
            edits.append(BodyEdit(location, node, next(codes), next(codes), growth))
            shift += growth
        return edits

    def _compile(self, function: Function, classes: tuple[str, ...]) -> CodeType:
        """Compile it inside its classes, for `super()`, private names and its qualified name."""
        headers = "".join(f"{' ' * n}class {it}:\n" for n, it in enumerate(classes))
        module = _parse(f"{headers}{' ' * len(classes)}pass")
        body = module.body
        for _ in classes:
            body = body[0].body  # type: ignore[attr-defined]
        body[:] = [function]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")  # the suite's filters may make an error of it
                code: CodeType = compile(module, self._filename, "exec", self._flags, True)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise Unswappable("the change does not compile cleanly") from error
        for name in (*classes, function.name):
            inner = nested_code(code)
            if all(it.co_name != name for it in inner):  # its type parameters have a scope too
                inner = [it for scope in inner for it in nested_code(scope)]
            code = [it for it in inner if it.co_name == name][-1]
        return code


def nested_code(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _lines_of(content: bytes) -> list[str]:
    try:
        return io.StringIO(decode_source(content)).readlines()
    except (SyntaxError, ValueError) as error:
        raise Unswappable("the file cannot be decoded") from error


def _parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Unswappable("the change does not compile cleanly") from error


def _locations_in(node: ast.AST, classes: tuple[str, ...]) -> Iterator[FunctionLocation]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _FUNCTIONS):
            first = min(it.lineno for it in (child, *child.decorator_list))
            yield FunctionLocation(child, first, child.end_lineno or first, classes)
        elif isinstance(child, ast.ClassDef):
            yield from _locations_in(child, (*classes, child.name))
        elif not isinstance(child, ast.expr):
            yield from _locations_in(child, classes)


def _hunks(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    """The slice of `old` that each hunk replaces, and how many lines it adds."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[~n] != new[~n]), shortest - head)
    middles = old[head : len(old) - tail], new[head : len(new) - tail]
    matcher = difflib.SequenceMatcher(None, *middles)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield head + start, head + end, (new_end - new_start) - (end - start)


def _parse_function(
    lines: list[str], first: int, last: int, location: FunctionLocation
) -> Function:
    text = "".join(lines[first - 1 : last])
    if location.node.col_offset:
        outer = _parse("\n" * (first - 2) + "if 1:\n" + text).body
        body = outer[0].body if len(outer) == 1 and not outer[0].orelse else []  # type: ignore[attr-defined]
    else:
        body = _parse("\n" * (first - 1) + text).body
    node = body[0] if len(body) == 1 else None
    if not isinstance(node, _FUNCTIONS) or node.col_offset != location.node.col_offset:
        raise Unswappable("the change is not inside a function")
    return node
