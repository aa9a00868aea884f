"""Finding the units of a Python file, with libcst, which knows where comments belong."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

import libcst as cst
from libcst.metadata import MetadataWrapper, WhitespaceInclusivePositionProvider

from pytest_skillforge.languages.layouts import Layout, around, most_run
from pytest_skillforge.languages.python.nodes import encoding_of, is_code
from pytest_skillforge.languages.units import Span, Unit, Unreadable
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile


class FileUnits:
    """The functions of one file whose bodies stand on lines of their own."""

    def __init__(self, source: SourceFile) -> None:
        self.source = source
        collector = _Collector(source)
        try:
            source.content.decode(encoding_of(source.content))  # an edit would lose a stray byte
            module = cst.parse_module("\n".join(source.lines) + "\n")
            MetadataWrapper(module, unsafe_skip_copy=True).visit(collector)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # the native parser's panic is no Exception
            raise Unreadable(source.path) from error
        self._functions = collector.functions

    def unit(self, entity: EntityId, executed: Collection[int]) -> Unit | None:
        """The unit that ran most, where several share a name, as a getter and its setter do."""
        found = most_run(self._functions.get(entity, []), executed)
        return self._unit(entity, *found) if found else None

    def block(self, entity: EntityId, lines: Span) -> Unit | None:
        found = around(self._functions.get(entity, []), lines)
        return self._unit(entity, *found) if found else None

    def _unit(self, entity: EntityId, function: Layout, hidden: Span) -> Unit:
        is_block = hidden != function.body
        enclosing = function.enclosing or (function.span if is_block else None)
        return Unit(
            entity,
            self.source,
            function.span,
            function.signature_last,
            function.body[0],
            hidden,
            is_block,
            enclosing,
            _indent_of(self.source.between(*hidden)),
        )


units_of = lru_cache(maxsize=512)(FileUnits)


def statements_in(suite: cst.BaseSuite) -> list[cst.BaseStatement]:
    if isinstance(suite, cst.SimpleStatementSuite):
        return [cst.SimpleStatementLine(suite.body)]
    return list(cst.ensure_type(suite, cst.IndentedBlock).body)


def is_docstring(statement: cst.CSTNode) -> bool:
    match statement:
        case cst.SimpleStatementLine(body=[cst.Expr(value=value)]):
            return isinstance(value, cst.SimpleString | cst.ConcatenatedString)
    return False


def indent_step(unit: Unit) -> str:
    """One level of indentation, as this function has it."""
    lines = unit.source.lines
    outer = _indent_of(lines[unit.function[0] - 1 :])
    return _indent_of(lines[unit.body_first - 1 :]).removeprefix(outer) or "    "


def _indent_of(lines: Sequence[str]) -> str:
    """The indentation of the first line of code."""
    return re.split(r"[^ \t]", next(filter(is_code, lines)).lstrip("\f"), maxsplit=1)[0]


class _Collector(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (WhitespaceInclusivePositionProvider,)

    def __init__(self, source: SourceFile) -> None:
        super().__init__()
        self.functions: dict[str, list[Layout]] = {}
        self._source = source
        self._ids = (it.id for it in source.entities if it.kind == "function")  # in our order
        self._open: list[tuple[str, Span, list[tuple[Span, ...]]]] = []

    def visit_FunctionDef(self, node: cst.FunctionDef) -> None:
        first, last = self._exact_span(node)
        self._open.append((next(self._ids, ""), (first + len(node.leading_lines), last), []))

    def visit_IndentedBlock(self, node: cst.IndentedBlock) -> None:
        if self._open:
            statements = [self._span(child) for child in node.body if not is_docstring(child)]
            self._open[-1][2].append(tuple(statements))

    def leave_FunctionDef(self, original_node: cst.FunctionDef) -> None:
        entity, span, suites = self._open.pop()
        if isinstance(original_node.body, cst.IndentedBlock) and suites[0]:
            opening = self._exact_span(original_node.body.body[0])[0]
            enclosing = self._open[-1][1] if self._open else None
            body = suites[0][0][0], span[1]
            function = Layout(span, opening - 1, body, tuple(suites), enclosing)
            self.functions.setdefault(entity, []).append(function)

    def _exact_span(self, node: cst.CSTNode) -> Span:
        position = self.get_metadata(WhitespaceInclusivePositionProvider, node)
        return position.start.line, position.end.line - (position.end.column == 0)

    def _span(self, node: cst.CSTNode) -> Span:
        """The statement's lines, with the comments above it but not the blank lines."""
        first, last = self._exact_span(node)
        while not self._source.lines[first - 1].strip():
            first += 1
        return first, last
