"""Functional units: the function bodies, or parts of long ones, that a model can rewrite."""

import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import libcst as cst
from libcst.metadata import MetadataWrapper, WhitespaceInclusivePositionProvider

from pytest_skillforge.languages.line_edits import Source
from skillforge_runtime.syntax.python.parsing import split_name

LONGEST_BODY = 60
LONGEST_BLOCK = 40

Span = tuple[int, int]


class Unreadable(Exception):
    """The file cannot be parsed, so it gives no units."""


@dataclass(frozen=True)
class Unit:
    entity: str
    source: Source
    function: Span  # decorators included
    signature_last: int
    body_first: int  # after the docstring
    hidden: Span  # the lines to rewrite, their comments included
    is_block: bool
    enclosing: Span | None  # the function that gives a block or a closure its variables

    @property
    def name(self) -> str:
        return split_name(self.entity)[1].rpartition(".")[2]

    @property
    def lines(self) -> list[str]:
        return self.source.between(*self.hidden)

    @property
    def header(self) -> str:
        """Decorators, signature and docstring."""
        return textwrap.dedent(
            "\n".join(self.source.between(self.function[0], self.body_first - 1))
        )

    @property
    def summary(self) -> str:
        """The first line of the docstring."""
        docstring = self.source.between(self.signature_last + 1, self.body_first - 1)
        words = (re.sub(r"^[ruRU]?(\"+|'+)|(\"{3}|'{3})$", "", it.strip()) for it in docstring)
        return next((it.strip() for it in words if is_code(it)), "")

    @property
    def indent(self) -> str:
        return _indent_of(next(line for line in self.lines if is_code(line)))

    @property
    def indent_step(self) -> str:
        lines = self.source.lines
        inner = _indent_of(next(filter(is_code, lines[self.body_first - 1 :])))
        return inner.removeprefix(_indent_of(lines[self.function[0] - 1])) or "    "

    def overlaps(self, other: "Unit") -> bool:
        return self.source.path == other.source.path and (
            self.function[0] <= other.function[1] and other.function[0] <= self.function[1]
        )


@dataclass(frozen=True)
class _Function:
    span: Span
    signature_last: int
    body: Span
    suites: tuple[tuple[Span, ...], ...]  # runs of sibling statements, at every depth
    enclosing: Span | None


class FileUnits:
    """The functions of one file whose bodies stand on lines of their own."""

    def __init__(self, source: Source) -> None:
        self.source = source
        collector = _Collector(source)
        try:
            module = cst.parse_module(source.text)
            MetadataWrapper(module, unsafe_skip_copy=True).visit(collector)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # the native parser's panic is no Exception
            raise Unreadable(source.path) from error
        self._functions = collector.functions

    def unit(self, entity: str, executed: Collection[int]) -> Unit | None:
        """Among definitions that share a name, such as a getter and setter, the one that ran."""

        def ran(span: Span) -> int:
            return sum(line in executed for line in range(span[0], span[1] + 1))

        named = self._functions.get(split_name(entity)[1], [])
        function = max(named, key=lambda function: ran(function.body), default=None)
        if function is None or not ran(function.body):
            return None
        hidden, enclosing = function.body, function.enclosing
        is_block = _length(hidden) > LONGEST_BODY
        if is_block:
            hidden = max(_blocks(function.suites), key=ran, default=(0, 0))
            enclosing = enclosing or function.span
        if not ran(hidden):
            return None
        return Unit(
            entity,
            self.source,
            function.span,
            function.signature_last,
            function.body[0],
            hidden,
            is_block,
            enclosing,
        )


def is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def is_docstring(statement: cst.CSTNode) -> bool:
    return (
        isinstance(statement, cst.SimpleStatementLine)
        and len(statement.body) == 1
        and isinstance(statement.body[0], cst.Expr)
        and isinstance(statement.body[0].value, cst.SimpleString | cst.ConcatenatedString)
    )


def _indent_of(line: str) -> str:
    return re.split(r"[^ \t]", line.lstrip("\f"), maxsplit=1)[0]


def _length(span: Span) -> int:
    return span[1] - span[0] + 1


def _blocks(suites: Sequence[Sequence[Span]]) -> Iterator[Span]:
    for statements in suites:
        for position, (first, _) in enumerate(statements):
            for _, last in statements[position:]:
                if _length((first, last)) <= LONGEST_BLOCK:
                    yield first, last


class _Collector(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (WhitespaceInclusivePositionProvider,)

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.functions: dict[str, list[_Function]] = {}
        self._source = source
        self._names: list[str] = []
        self._open: list[tuple[Span, list[tuple[Span, ...]]]] = []

    def visit_ClassDef(self, node: cst.ClassDef) -> None:
        self._names.append(node.name.value)

    def leave_ClassDef(self, original_node: cst.ClassDef) -> None:
        self._names.pop()

    def visit_FunctionDef(self, node: cst.FunctionDef) -> None:
        self._names.append(node.name.value)
        first, last = self._exact_span(node)
        self._open.append(((first + len(node.leading_lines), last), []))

    def visit_IndentedBlock(self, node: cst.IndentedBlock) -> None:
        if self._open:
            statements = [self._span(child) for child in node.body if not is_docstring(child)]
            self._open[-1][1].append(tuple(statements))

    def leave_FunctionDef(self, original_node: cst.FunctionDef) -> None:
        span, suites = self._open.pop()
        if isinstance(original_node.body, cst.IndentedBlock) and suites[0]:
            opening = self._exact_span(original_node.body.body[0])[0]
            enclosing = self._open[-1][0] if self._open else None
            function = _Function(
                span, opening - 1, (suites[0][0][0], span[1]), tuple(suites), enclosing
            )
            self.functions.setdefault(".".join(self._names), []).append(function)
        self._names.pop()

    def _exact_span(self, node: cst.CSTNode) -> Span:
        position = self.get_metadata(WhitespaceInclusivePositionProvider, node)
        return position.start.line, position.end.line - (position.end.column == 0)

    def _span(self, node: cst.CSTNode) -> Span:
        """With the comments above the statement, without the blank lines."""
        first, last = self._exact_span(node)
        while not self._source.lines[first - 1].strip():
            first += 1
        return first, last
