"""JavaScript's scopes, and taking out a variable that nothing reads."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Variable
from pytest_skillforge.languages.braces.nodes import (
    SUITES,
    ancestors,
    bare,
    called_name,
    child,
    is_field,
    nearest,
    parent_type,
)
from pytest_skillforge.languages.braces.text import without
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import field_text, parts_of, text_of
from skillforge_runtime.syntax.trees.javascript import JAVASCRIPT

_SCOPES = frozenset({"statement_block", "for_statement", "for_in_statement", "switch_body"})
_DECLARED = frozenset(
    {"function_declaration", "generator_function_declaration", "function_signature"}
    | {"internal_module"}
    | JAVASCRIPT.types - {"class"}
)
_SELF_NAMED = ("function_expression", "generator_function", "class")
_ONLY_COMPUTES = re.compile(
    r"(get|has|is|to|find|char|code|trim|match|replace|sub)([A-Z]\w*|str\w*)?|[A-Z]\w*|\w+(Of|With)"
    r"|at|concat|entries|every|filter|from|includes|join|keys|map|max|min|slice|some|split|values"
)


def variables_of(node: Node) -> Iterator[Variable]:
    kind, parent = node.type, node.parent
    if kind == "variable_declarator":
        is_hoisted = parent_type(node) == "variable_declaration"
        yield from _bound(child(node, "name"), _scope_of(node, is_hoisted=is_hoisted))
    elif kind == "formal_parameters" and parent:
        yield from _bound(node, parent)
    elif kind in ("arrow_function", "catch_clause"):
        yield from _bound(child(node, "parameter"), node)
    elif kind == "for_in_statement" and (keyword := field_text(node, "kind")):
        scope = _scope_of(node, is_hoisted=True) if keyword == "var" else node
        yield from _bound(child(node, "left"), scope)
    elif kind == "type_parameter" and parent and parent.parent:
        yield from _bound(child(node, "name"), parent.parent)
    elif kind in _DECLARED or kind in _SELF_NAMED:
        scope = _scope_of(node, is_hoisted=False) if kind in _DECLARED else node
        yield from _bound(child(node, "name"), scope)


def _bound(pattern: Node | None, scope: Node) -> Iterator[Variable]:
    if pattern is None:
        return
    if pattern.type in ("identifier", "type_identifier", "shorthand_property_identifier_pattern"):
        yield Variable(pattern, scope)
    elif pattern.type in ("formal_parameters", "object_pattern", "array_pattern", "rest_pattern"):
        yield from (it for part in parts_of(pattern) for it in _bound(part, scope))
    elif pattern.type.endswith(("_pattern", "_parameter")):
        yield from _bound(child(pattern, "pattern", "left", "value"), scope)


def _scope_of(node: Node, *, is_hoisted: bool) -> Node:
    scope = nearest(node, JAVASCRIPT.functions if is_hoisted else _SCOPES)
    return scope or [node, *ancestors(node)][-1]


def is_reference(name: Node) -> bool:
    around = parent_type(name)
    if around == "export_specifier":
        statement = nearest(name, {"export_statement"})
        return is_field(name, "name") and not (statement and child(statement, "source"))
    return around != "nested_type_identifier" or not is_field(name, "name")


def without_unused(file: SourceFile, variable: Variable, uses: Sequence[Node]) -> bytes:
    """TypeScript may be set to refuse one, and it would point at what is missing."""
    name, source = (uses[-1] if uses else variable.node), file.content
    holder = name.parent
    statement = holder and holder.parent
    if not (holder and statement) or parent_type(variable.node).endswith("parameter"):
        return source
    if holder.type == "catch_clause" and not child(holder, "type"):
        return source[: holder.children[1].start_byte] + source[holder.children[-1].start_byte :]
    if holder.type == "object_pattern" and len(others := parts_of(holder)) > 1:
        return source if others[-1].type == "rest_pattern" else without(source, name)
    if holder.type == "object_pattern":
        holder, statement = statement, statement.parent or statement
    is_plain = holder.type in ("variable_declarator", "assignment_expression")
    if not is_plain or parent_type(statement) not in SUITES or statement.type == "return_statement":
        return source
    value = child(holder, "value", "right")
    call = bare(value) if value else holder
    if call.type != "call_expression" or _ONLY_COMPUTES.fullmatch(called_name(call)):
        return without(source, holder if len(parts_of(statement)) > 1 else statement)
    if value and len(parts_of(statement)) == 1 and text_of(value)[0].isalpha():
        return source[: statement.start_byte] + source[value.start_byte :]
    return source
