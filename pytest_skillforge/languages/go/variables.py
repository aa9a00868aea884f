"""Go's scopes, and taking out a variable that nothing reads, which Go does not allow."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Variable
from pytest_skillforge.languages.braces.nodes import (
    ancestors,
    called_name,
    child,
    nearest,
    parent_type,
    parsed,
)
from pytest_skillforge.languages.braces.text import replaced, without
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.go import GO
from skillforge_runtime.syntax.trees.grammar import parts_of, text_of
from skillforge_runtime.syntax.trees.parsing import walk

_SCOPES = frozenset(
    {"source_file", "block", "if_statement", "for_statement", "expression_switch_statement"}
    | {"type_switch_statement", "expression_case", "type_case", "default_case"}
    | {"communication_case"}
)
_PARAMETERS = (
    "parameter_declaration",
    "variadic_parameter_declaration",
    "type_parameter_declaration",
)
_SHORT = ("short_var_declaration", "range_clause", "receive_statement", "type_switch_statement")
_NAMED = ("var_spec", "const_spec", "type_spec", "type_alias", "function_declaration")
_PURE = ("", "len", "cap", "make", "new", "append", "min", "max", "string", "int", "byte", "rune")


def variables_of(node: Node) -> Iterator[Variable]:
    kind = node.type
    if kind in _PARAMETERS and node.parent and (scope := node.parent.parent):
        yield from (Variable(it, scope) for it in _names(node))
    elif kind in _NAMED:
        scope = _scope_of(node)
        is_ordered = scope.type != "source_file" and kind in ("var_spec", "const_spec")
        yield from (Variable(it, scope, node.end_byte * is_ordered) for it in _names(node))
    elif kind in _SHORT and any(it.type == ":=" for it in node.children):
        targets, value = child(node, "left", "alias"), child(node, "right", "value")
        scope = node if kind in _SCOPES else _scope_of(node)
        for name in parts_of(targets) if targets and value else ():
            # Where `:=` sets a variable again, the name means the earlier one.
            yield Variable(name, scope, (value or node).end_byte)


def _names(node: Node) -> list[Node]:
    return [it for it in node.children_by_field_name("name") if it.is_named]


def _scope_of(node: Node) -> Node:
    """A function's parameters and the top of its body share one."""
    scope = nearest(node, _SCOPES) or [node, *ancestors(node)][-1]
    return scope.parent if scope.parent and parent_type(scope) in GO.functions else scope


def is_reference(name: Node) -> bool:
    if parent_type(name) == "qualified_type":
        return name.type == "package_identifier"
    element = name.parent
    if element and parent_type(element) == "keyed_element" and not element.prev_sibling:
        literal = element.parent and element.parent.parent and element.parent.parent.parent
        kind = literal and child(literal, "type")
        return bool(kind and kind.type.endswith(("map_type", "array_type", "slice_type")))
    return True


def without_unused(file: SourceFile, variable: Variable, uses: Sequence[Node]) -> bytes:
    """One place at a time, from the last: the declaration goes when nothing sets it."""
    name = uses[-1] if uses else variable.node
    is_shared = variable.scope.type == "source_file"  # with the package's other files
    if is_shared or parent_type(variable.node) not in ("expression_list", "var_spec"):
        return file.content
    blanked = SourceFile(file.path, replaced(file.content, name, b"_"))
    blank = parsed(blanked).root.descendant_for_byte_range(name.start_byte, name.start_byte + 1)
    targets = blank and blank.parent
    statement = targets.parent if targets and targets.type == "expression_list" else targets
    return _tidied(blanked, statement, targets) if statement and targets else file.content


def _tidied(file: SourceFile, statement: Node, targets: Node) -> bytes:
    source = file.content
    names = _names(statement) if statement.type == "var_spec" else parts_of(targets)
    left = [it for it in names if text_of(it) != "_"]
    value, operator = child(statement, "right", "value"), targets.next_sibling
    if left:
        if statement.type == "range_clause" and names[-1] not in left:
            return source[: names[0].end_byte] + source[names[-1].end_byte :]
        if operator and operator.type == ":=" and not any(_is_new(it, statement) for it in left):
            return replaced(source, operator, b"=")
        return source
    if value and statement.type in _SHORT[1:]:
        rest = operator.next_sibling if operator else None
        return source[: targets.start_byte] + source[(rest or value).start_byte :]
    whole = statement
    if statement.type == "var_spec" and parent_type(statement) == "var_declaration":
        whole = statement.parent or statement
    if not value or all(called_name(it) in _PURE and it.type != "<-" for it in walk(value)):
        is_clause = parent_type(whole) == "for_clause"
        return replaced(source, whole, b"") if is_clause else without(source, whole)
    return replaced(source, operator, b"=") if operator and operator.type == ":=" else source


def _is_new(name: Node, statement: Node) -> bool:
    scope = _scope_of(statement)
    return not any(
        it.scope == scope and it.node.text == name.text and it.node.start_byte < name.start_byte
        for node in walk(scope)
        for it in variables_of(node)
    )
