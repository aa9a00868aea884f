"""The calls that surely mean a Go function or method, found without type checking."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from tree_sitter import Node

from pytest_skillforge.languages.analysis.calls import ancestors, call_at, tokens_named
from pytest_skillforge.languages.go.facts import import_of
from pytest_skillforge.languages.go.impact import import_path, module_path
from pytest_skillforge.languages.protocol import Call, Project
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax.trees.grammar import field_text, parts_of, text_of
from skillforge_runtime.syntax.trees.parsing import Parsed, parse, walk

_DECLARING = ("parameter_declaration", "variadic_parameter_declaration", "var_spec")
_SHORT = ("short_var_declaration", "range_clause")


def calls_of(
    entity: EntityId, names: Collection[str], paths: Sequence[str], project: Project
) -> Iterator[Call]:
    read, folder = project.tree.read, posixpath.dirname(entity.path)
    package = import_path(folder, lambda it: module_path(it, read(it) or b""))
    home = parse(entity.path, read(entity.path) or b"")
    if not (found := home.by_name.get(entity.name)):
        return
    owner = entity.top_name if found[0].node.type == "method_declaration" else ""
    makers = [it.name for it in home.definitions if _type_in(_result_of(it.node)) == owner]
    for path in paths:
        parsed = parse(path, read(path) or b"")
        imports = (import_of(it) for it in walk(parsed.root, _is_top) if it.type == "import_spec")
        prefixes = {f"{it.bound}.".lstrip(".") for it in imports if it.specifier == package}
        if posixpath.dirname(path) == folder and _package_of(parsed) == _package_of(home):
            prefixes.add("")
        for token in tokens_named(parsed, [entity.short_name]) if prefixes else ():
            if not (callee := _callee(token)):
                continue
            call, before = call_at(token, path, parsed), text_of(callee)[: -len(text_of(token))]
            if owner:
                kinds = {prefix + it for prefix in prefixes for it in (owner, *makers)}
                is_meant = _type_in(_declared_as(before.rstrip(". \t\n"), token) or "") in kinds
            elif entity.name != entity.top_name:  # a closure
                is_meant = not before and call.caller.is_within(entity.parent)
            else:
                local = before.rstrip(".") or entity.name
                is_meant = before in prefixes and _declared_as(local, token) is None
            if is_meant:
                yield call


def _callee(token: Node) -> Node | None:
    """`a.F` in `a.F(x)` and `a.F[T](x)`; also a type in `T{}`."""
    callee, parent = token, token.parent
    if parent and parent.type in ("selector_expression", "qualified_type"):
        callee, parent = parent, parent.parent
    if parent and parent.type in ("index_expression", "generic_type"):
        parent = parent.parent
    is_call = parent is not None and parent.start_byte == callee.start_byte
    kinds = ("call_expression", "type_conversion_expression", "composite_literal")
    is_call = is_call and parent is not None and parent.type in kinds
    return callee if is_call and callee.end_byte == token.end_byte else None


def _declared_as(name: str, use: Node) -> str | None:
    """The type or value in the last declaration of a local name before its use."""
    function = [use, *ancestors(use)][-2]
    found = None
    for node in walk(function, lambda it: it.start_byte < use.start_byte):
        if node.type in _DECLARING and node.parent != function.parent:
            if name in map(text_of, node.children_by_field_name("name")):
                found = field_text(node, "type") or field_text(node, "value")
        elif node.type in _SHORT and node.end_byte <= use.start_byte:
            names = field_text(node, "left").replace(" ", "").split(",")
            if name in names:
                is_value = node.type != "range_clause" and name == names[0]
                found = field_text(node, "right") if is_value else ""
    return found


def _type_in(text: str) -> str | None:
    """`a.T` in `*a.T`, `&a.T{}`, `new(a.T)` and `a.T[int]`; and `New` in `New(x)`."""
    found = re.match(
        r"(?:new\()?[*&]?([\w.]+)(\[[^]]*\])?($|\)$|\{|\([^()]*(\([^()]*\)[^()]*)*\)$)", text
    )
    return found[1] if found else None


def _result_of(function: Node) -> str:
    result = function.child_by_field_name("result")
    if result and result.type == "parameter_list":
        return "".join(field_text(it, "type") for it in parts_of(result)[:1])
    return text_of(result)


def _is_top(node: Node) -> bool:
    return node.type in ("source_file", "import_declaration", "import_spec_list")


def _package_of(parsed: Parsed) -> str:
    return next((text_of(it) for it in parsed.root.children if it.type == "package_clause"), "")
