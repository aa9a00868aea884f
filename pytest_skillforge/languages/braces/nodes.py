"""Small questions about syntax trees. No type of node means different things in two grammars."""

import weakref
from collections.abc import Iterator, Set
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import (
    DefinitionNode,
    field_text,
    first_line,
    last_line,
    parts_of,
    text_of,
)
from skillforge_runtime.syntax.trees.javascript import WRAPPERS
from skillforge_runtime.syntax.trees.parsing import Parsed, parse, walk

BLOCKS = frozenset({"block", "statement_block"})
# The children of these are statements, one after another.
SUITES = frozenset(
    {"statement_list", "statement_block", "switch_case", "switch_default", "program", "source_file"}
)
CALLS = frozenset({"call_expression", "new_expression"})
STRINGS = frozenset({"string", "interpreted_string_literal", "raw_string_literal"})
_TRANSPARENT = WRAPPERS | {"await_expression", "literal_element"}
_HOLDERS = frozenset({"expression_statement", "defer_statement", "go_statement"})
_ASSIGNMENTS = ("assignment_statement", "assignment_expression", "augmented_assignment_expression")
_STEPS = ("inc_statement", "dec_statement", "update_expression")
_TREES: dict[int, Parsed] = {}


class Assignment(NamedTuple):
    target: Node
    value: Node | None  # None for `x++` and `delete x.y`
    adjusts: bool  # as `x += y` does


def parsed(file: SourceFile) -> Parsed:
    """The same tree for as long as the file lives: the nodes of two parses are never equal."""
    if id(file) not in _TREES:
        _TREES.setdefault(id(file), parse(file.path, file.content))
        weakref.finalize(file, _TREES.pop, id(file), None)
    return _TREES[id(file)]


def functions_in(file: SourceFile, entity: EntityId | None = None) -> list[DefinitionNode]:
    """Those with a body. None in a file that does not parse."""
    tree = parsed(file)
    found = tree.by_name.get(entity.name, ()) if entity else tree.definitions
    return [it for it in found if it.kind == "function" and it.body] if tree.is_sound else []


def own_nodes(file: SourceFile, function: DefinitionNode) -> list[Node]:
    """The named nodes of its body. A function with a name of its own counts as one node."""
    inner = _definition_nodes(parsed(file))
    nodes = walk(function.body, lambda it: it not in inner) if function.body else ()
    return [it for it in nodes if it.is_named]


@lru_cache(maxsize=32)
def _definition_nodes(tree: Parsed) -> frozenset[Node]:
    return frozenset(it.node for it in tree.definitions)


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def nearest(node: Node, types: Set[str]) -> Node | None:
    return next((it for it in ancestors(node) if it.type in types), None)


def holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def child(node: Node, *fields: str) -> Node | None:
    """In the first of these fields that it has."""
    return next(filter(None, map(node.child_by_field_name, fields)), None)


def parent_type(node: Node) -> str:
    return node.parent.type if node.parent else ""


def is_field(node: Node, *fields: str) -> bool:
    parent = node.parent
    return bool(parent and any(node in parent.children_by_field_name(it) for it in fields))


def is_statement(node: Node) -> bool:
    """Whether another statement could stand in its place."""
    around = parent_type(node)
    if node.type in BLOCKS or not node.type.endswith(("_statement", "_declaration")):
        return False
    if around in SUITES or around == "labeled_statement":
        return True
    is_else = around == "else_clause" and node.type != "if_statement"
    return is_else or is_field(node, "consequence", "body")


def is_bounded_loop(node: Node) -> bool:
    """Whether it is a loop that ends without its body's help."""
    if node.type != "for_statement":
        return node.type == "for_in_statement"
    clause = parts_of(node)[0]
    return bool(
        clause.type == "range_clause" or child(clause, "update") or child(node, "increment")
    )


def bare(node: Node) -> Node:
    """Without parentheses, `await` and assertions of a type."""
    while node.type in _TRANSPARENT or (node.type == "expression_list" and node.child_count == 1):
        if not (parts := parts_of(node)):
            break
        node = parts[0]
    return node


def action_of(statement: Node) -> Node:
    """The expression, in a statement that only holds one."""
    parts = parts_of(statement) if statement.type in _HOLDERS else ()
    return bare(parts[0]) if parts else statement


def assignment_in(statement: Node) -> Assignment | None:
    action = action_of(statement)
    operator = field_text(action, "operator")
    if action.type in _STEPS or (action.type == "unary_expression" and operator == "delete"):
        return Assignment(bare(parts_of(action)[0]), None, operator != "delete")
    left, right = child(action, "left"), child(action, "right")
    if action.type in _ASSIGNMENTS and left and right:
        return Assignment(bare(left), bare(right), operator not in ("", "="))
    return None


def member_in(node: Node | None) -> tuple[Node, str] | None:
    """`x` and `"y"`, of `x.y`."""
    kinds = ("selector_expression", "member_expression", "qualified_type", "nested_type_identifier")
    if node is None or node.type not in kinds:
        return None
    parts = parts_of(node)
    return bare(parts[0]), text_of(parts[-1])


def index_in(node: Node) -> tuple[Node, Node] | None:
    """`x` and `y`, of `x[y]`."""
    is_index = node.type in ("index_expression", "subscript_expression")
    return (bare(parts_of(node)[0]), parts_of(node)[-1]) if is_index else None


def callee_of(call: Node) -> Node | None:
    callee = child(call, "function", "constructor") if call.type in CALLS else None
    return callee and bare(callee)


def called_name(call: Node) -> str:
    """`f`, of `f()` and `x.f()`. Empty for any other node."""
    callee = callee_of(call)
    if member := member_in(callee):
        return member[1]
    return text_of(callee) if callee and callee.type in ("identifier", "super") else ""


def arguments_of(call: Node) -> list[Node]:
    arguments = child(call, "arguments")
    return list(map(bare, parts_of(arguments))) if arguments else []


def key_in(node: Node) -> str:
    """The key, if the node is an entry of an object or a struct."""
    if node.type in ("shorthand_property_identifier", "shorthand_property_identifier_pattern"):
        return text_of(node)
    if node.type in ("pair", "pair_pattern", "keyed_element"):
        key = bare(parts_of(node)[0])
        return text_of(key) if key.type.endswith("identifier") else ""
    return ""


def starts_its_line(source: bytes, node: Node) -> bool:
    before = source[node.start_byte - node.start_point[1] : node.start_byte]
    return not before.strip(b" \t;\xef\xbb\xbf")


def comments_above(source: bytes, node: Node) -> list[Node]:
    """Those on the lines just above it."""
    found: list[Node] = []
    line = first_line(node)
    while node.prev_sibling is None and node.parent:  # Go has the first ones outside the list
        node = node.parent
    above = node.prev_named_sibling
    while above and above.type == "comment" and last_line(above) == line - 1:
        if not starts_its_line(source, above):
            break
        found.insert(0, above)
        line, above = first_line(above), above.prev_named_sibling
    return found


def documentation_of(source: bytes, definition: DefinitionNode) -> list[Node]:
    return comments_above(source, (*definition.decorators, definition.outer)[0])
