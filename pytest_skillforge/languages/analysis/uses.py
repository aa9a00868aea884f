"""The fields and keys that each definition reads and changes."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pytest_skillforge.languages.protocol import Use
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.go import receiver_of
from skillforge_runtime.syntax.trees.grammar import (
    DefinitionNode,
    field_text,
    first_line,
    parts_of,
    text_of,
)
from skillforge_runtime.syntax.trees.javascript import FIELDS, WRAPPERS, key_of
from skillforge_runtime.syntax.trees.parsing import Parsed, parse, walk

MEMBERS = ("selector_expression", "member_expression")
_INDEXES = ("index_expression", "subscript_expression")
_ASSIGNMENTS = ("assignment_statement", "assignment_expression", "augmented_assignment_expression")
_COUNTS = ("inc_statement", "dec_statement", "update_expression")
# `x.items.clear()` changes `items`; `x.items.visit()` need not.
_MUTATORS = re.compile(
    "add|clear|delete|pop|push|reset|reverse|set|shift|sort|splice|unshift"
    "|Add|Delete|Push|PushBack|Remove|Reset|Set|Store"
)


def uses_in(file: SourceFile) -> Iterator[Use]:
    parsed = parse(file.path, file.content)
    for definition, nodes in own_nodes(parsed):
        entity, own = EntityId.of(file.path, definition.name), receiver_of(definition.node)[0]
        changed = {it for node in nodes for it in targets_of(node)}
        stored = {it for node in nodes if node.type != "call_expression" for it in targets_of(node)}
        for node in nodes:
            if (name := _name_of(node)) and (node in stored or node not in changed):
                is_own = node.type in MEMBERS and text_of(node.children[0]) == (own or "this")
                line = node.end_point[0] + 1
                yield Use(entity, line, "write" if node in stored else "read", name, is_own)
            elif definition.kind == "class":
                for member in _members_of(node):
                    yield Use(entity, first_line(definition.node), "write", member, True)


def own_nodes(parsed: Parsed) -> Iterator[tuple[DefinitionNode, list[Node]]]:
    """Each definition's nodes. Those of a definition inside it are left out, but for the first."""
    defining = {it.node for it in parsed.definitions}
    for definition in parsed.definitions:
        parts = (walk(it, lambda node: node not in defining) for it in definition.node.children)
        yield definition, [node for part in parts for node in part]


def targets_of(node: Node) -> list[Node]:
    """`x.items` in `x.items = y`, `x.items[key] = y` and `x.items.push(y)`."""
    targets: list[Node] = []
    if node.type in _ASSIGNMENTS and (left := node.child_by_field_name("left")):
        targets = parts_of(left) if left.type == "expression_list" else [left]
    elif node.type in _COUNTS:
        targets = parts_of(node)
    elif node.type == "call_expression" and (callee := node.children[0]).type in MEMBERS:
        targets = [callee.children[0]] if _MUTATORS.fullmatch(_name_of(callee)) else []
    return [*map(_container, targets)]


def _container(target: Node) -> Node:
    while (target.type in _INDEXES and not _name_of(target)) or target.type in WRAPPERS:
        target = parts_of(target)[0]
    return target


def _name_of(node: Node) -> str:
    if node.type in MEMBERS:
        return text_of(node.children[-1])
    key = node.child_by_field_name("index") if node.type in _INDEXES else None
    if node.type == "call_expression" and field_text(node, "function").endswith((".get", ".Get")):
        key = next(iter(parts_of(node.children[-1])), None)
    is_text = key is not None and key.type in ("string", "interpreted_string_literal")
    return repr(text_of(key)[1:-1]) if is_text else ""


def _members_of(node: Node) -> list[str]:
    if node.type == "field_declaration":
        return [*map(text_of, node.children_by_field_name("name"))]
    is_member = node.type in FIELDS or node.type == "method_definition"
    return [key_of(node)] if is_member and key_of(node) else []
