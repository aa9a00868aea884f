"""Finding the units of a file."""

from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from pytest_skillforge.languages.braces.nodes import (
    BLOCKS,
    SUITES,
    ancestors,
    comments_above,
    documentation_of,
    functions_in,
    is_statement,
    own_nodes,
    parsed,
    starts_its_line,
)
from pytest_skillforge.languages.braces.text import REST_OF_A_LINE, indent_of
from pytest_skillforge.languages.layouts import Layout
from pytest_skillforge.languages.units import Span, Unit, Unreadable
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import (
    DefinitionNode,
    first_line,
    last_line,
    statements_in,
)


@lru_cache(maxsize=256)
def layouts_of(file: SourceFile, entity: EntityId) -> list[Layout]:
    """Raises `Unreadable`, also where an edit would lose a stray byte or miscount the lines."""
    try:
        text = file.content.decode()
    except UnicodeDecodeError as error:
        raise Unreadable(file.path) from error
    if not file.parses or "\r" in text.replace("\r\n", ""):
        raise Unreadable(file.path)
    return list(filter(None, (_layout(file, it) for it in functions_in(file, entity))))


def unit_of(file: SourceFile, entity: EntityId, layout: Layout, hidden: Span) -> Unit:
    is_block = hidden != layout.body
    enclosing = layout.enclosing or (layout.span if is_block else None)
    place = layout.span, layout.signature_last, layout.body[0], hidden
    return Unit(entity, file, *place, is_block, enclosing, indent_of(file.lines[hidden[0] - 1]))


def documentation(file: SourceFile) -> list[Span]:
    comments = (documentation_of(file.content, it) for it in parsed(file).definitions)
    return [(first_line(it[0]), last_line(it[-1])) for it in comments if it]


def lines_inside(source: bytes, block: Node) -> Span | None:
    """Those of a block's statements and comments, if its braces share no line with them."""
    opening, statements = first_line(block), statements_in(block)
    if not statements or first_line(statements[0]) == opening:
        return None
    inside = [it for it in block.named_children if first_line(it) > opening]
    if not (starts_its_line(source, inside[0]) and starts_its_line(source, block.children[-1])):
        return None
    return first_line(inside[0]), _last_line_of(inside[-1])


def _layout(file: SourceFile, function: DefinitionNode) -> Layout | None:
    source, body = file.content, function.body
    if not (body and body.type in BLOCKS and (inside := lines_inside(source, body))):
        return None
    above = documentation_of(source, function)
    span = first_line(above[0]) if above else function.first, function.last
    suites = [it for it in own_nodes(file, function) if it.type in SUITES]
    runs = [(inside,), *(run for it in suites for run in _runs(source, it))]
    outer = next((it for it in ancestors(function.node) if it.type in BLOCKS), None)
    enclosing = (first_line(outer.parent), last_line(outer)) if outer and outer.parent else None
    return Layout(span, first_line(body), inside, tuple(runs), enclosing)


def _runs(source: bytes, suite: Node) -> Iterator[tuple[Span, ...]]:
    """Of statements that have their lines to themselves, each with the comments above it."""
    run: list[Span] = []
    for node in filter(is_statement, suite.named_children):
        # Without semicolons, one may stand before the next statement, and be counted to this one.
        end = node.start_byte + len(_code_of(node))
        if starts_its_line(source, node) and REST_OF_A_LINE.match(source, end):
            run.append((first_line([*comments_above(source, node), node][0]), _last_line_of(node)))
        else:
            yield tuple(run)
            run = []
    yield tuple(run)


def _code_of(node: Node) -> bytes:
    return (node.text or b"").rstrip(b"; \t\r\n")


def _last_line_of(node: Node) -> int:
    return first_line(node) + _code_of(node).count(b"\n")
