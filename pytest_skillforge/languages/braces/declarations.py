"""What a file declares, each as the line that a developer would look up. No function's body."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Dialect, Variable
from pytest_skillforge.languages.braces.names import names_in
from pytest_skillforge.languages.braces.nodes import (
    BLOCKS,
    assignment_in,
    child,
    comments_above,
    documentation_of,
    member_in,
    nearest,
    own_nodes,
    parent_type,
    parsed,
)
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import (
    DefinitionNode,
    field_text,
    first_line,
    parts_of,
    text_of,
)
from skillforge_runtime.syntax.trees.javascript import FIELDS, key_of
from skillforge_runtime.syntax.trees.parsing import walk

_WIDEST_VALUE = 160
_WIDEST_SIGNATURE = 300
_WIDEST_SUMMARY = 90
_MEMBER_LISTS = frozenset(
    {"class_body", "interface_body", "object_type", "field_declaration_list", "interface_type"}
)
_VALUES = frozenset({"variable_declarator", "var_spec", "const_spec", "short_var_declaration"})
_NEEDLESS = re.compile(r"^export (?!default)|^declare |;$|(?<=\() |,? (?=\))| (?=;)|(?<=\w<) ")
_DIRECTIVE = re.compile(r"/[/*]\s*(eslint|@ts-|prettier|biome|istanbul|nolint|go:)")


class DeclaredName(NamedTuple):
    path: str
    line: int
    owner: str  # the dotted name of its type, object or function; empty at the top level
    name: str
    kind: Literal["import", "type", "function", "value"]
    text: str  # that of a type with members ends with `{`
    summary: str = ""  # of its documentation
    is_inside: bool = False  # it stands between its owner's braces
    bases: tuple[str, ...] = ()  # the types that it extends or embeds

    @property
    def dotted(self) -> str:
        return f"{self.owner}.{self.name}".lstrip(".")


@lru_cache(maxsize=512)
def declarations_in(dialect: Dialect, file: SourceFile) -> Sequence[DeclaredName]:
    if not file.parses:
        return []
    names, tree = names_in(dialect, file), parsed(file)
    found = [it for definition in tree.definitions for it in _defined(file, definition)]
    found += (
        DeclaredName(file.path, first_line(it.node), "", it.bound, "import", it.text)
        for it in names.imports.values()
    )
    top = (it for each in names.variables.values() for it in each if it.scope == tree.root)
    values = (variable(file, it) for it in top if text_of(it.node) not in tree.by_name)
    return sorted([*found, *filter(None, values)], key=lambda it: it.line)


def variable(file: SourceFile, declared: Variable) -> DeclaredName | None:
    node = nearest(declared.node, _VALUES | {"formal_parameters", "parameter_list"} | BLOCKS)
    if node is None or node.type not in _VALUES:
        return None
    statement = nearest(node, {"var_declaration"}) if node.type == "var_spec" else node.parent
    text = _line_of(node, _WIDEST_VALUE)
    if statement and node.type != "short_var_declaration":
        text = f"{text_of(statement.children[0])} {text}"
    if node.type == "const_spec" and not child(node, "value"):  # it repeats the one before
        before = (it for it in parts_of(statement or node) if it.start_byte < node.start_byte)
        types = [field_text(it, "type") for it in before if child(it, "value")]
        text = " ".join([text, *filter(None, types[-1:])])
    summary = _summary(comments_above(file.content, node))
    return DeclaredName(
        file.path, first_line(node), "", text_of(declared.node), "value", text, summary
    )


def _defined(file: SourceFile, definition: DefinitionNode) -> Iterator[DeclaredName]:
    node, outer, line = definition.node, definition.outer, definition.first
    owner, _, name = definition.name.rpartition(".")
    summary = _summary(documentation_of(file.content, definition))
    if definition.kind == "function":
        text = _line_of(outer, _WIDEST_SIGNATURE, definition.body)
        inside = parent_type(outer) == "class_body"
        yield DeclaredName(file.path, line, owner, name, "function", text, summary, inside)
        if name == "constructor" or name[:1].isupper():
            yield from _set_by(file, definition, owner if name == "constructor" else name)
        return
    members = child(node, "body", "value", "type")
    members = parts_of(members)[0] if members and members.type == "struct_type" else members
    keyword = "type " * (outer.type in ("type_spec", "type_alias"))
    if members is None or members.type not in _MEMBER_LISTS:
        text = keyword + _line_of(outer, _WIDEST_SIGNATURE)
        yield DeclaredName(file.path, line, owner, name, "type", text, summary)
        return
    opening = next(it for it in members.children if it.type == "{")
    text = f"{keyword}{_line_of(outer, _WIDEST_SIGNATURE, opening)} {{"
    yield DeclaredName(file.path, line, owner, name, "type", text, summary, False, bases_of(node))
    methods = {it.outer for it in parsed(file).definitions}
    for member in (it for it in parts_of(members) if it not in methods):
        text = _line_of(member, _WIDEST_VALUE)
        summary = _summary(comments_above(file.content, member))
        for key in _keys_of(member):
            place = file.path, first_line(member), definition.name, key
            yield DeclaredName(*place, "value", text, summary, True)


def bases_of(node: Node) -> tuple[str, ...]:
    """The short names of the types that a type extends, implements or embeds."""
    clauses = [it for it in node.children if it.type in ("class_heritage", "extends_type_clause")]
    embedded = (
        it
        for it in walk(
            node, lambda it: it.type not in ("field_declaration", "method_elem", *BLOCKS)
        )
        if it.type == "field_declaration" and not child(it, "name")
    )
    text = re.sub(r"<.*?>|\[.*?\]|`.*`|\w+\.", "", " ".join(map(text_of, [*clauses, *embedded])))
    return tuple(it for it in re.findall(r"[\w$]+", text) if it not in ("extends", "implements"))


def _keys_of(member: Node) -> list[str]:
    if member.type == "field_declaration":
        names = [text_of(it) for it in member.children_by_field_name("name")]
        return names or list(bases_of(member))
    is_named = member.type in FIELDS or member.type.endswith(("_signature", "_elem"))
    return [key] if is_named and (key := key_of(member)) else []


def _set_by(file: SourceFile, constructor: DefinitionNode, owner: str) -> Iterator[DeclaredName]:
    """The fields that only a constructor declares."""
    for parameter in parts_of(child(constructor.node, "parameters") or constructor.node):
        if any(it.type in ("accessibility_modifier", "readonly") for it in parameter.children):
            place = file.path, first_line(parameter), owner, field_text(parameter, "pattern")
            yield DeclaredName(*place, "value", _line_of(parameter, _WIDEST_VALUE), "", True)
    for node in own_nodes(file, constructor):
        assignment = assignment_in(node) if node.type == "expression_statement" else None
        if assignment and (field := member_in(assignment.target)) and field[0].type == "this":
            place = file.path, first_line(node), owner, field[1]
            yield DeclaredName(*place, "value", _line_of(node, _WIDEST_VALUE), "", True)


def _line_of(node: Node, limit: int, end: Node | None = None) -> str:
    """On one line and without comments, up to `end` or the first block of statements."""
    source, start = node.text or b"", node.start_byte
    parts, position, rest = [], 0, ""
    for it in walk(node, lambda it: it.type not in BLOCKS):
        if it == end or it.type in BLOCKS or it.start_byte - start > 8 * limit:
            source, rest = source[: it.start_byte - start], "" if it == end else " ..."
            break
        if it.type == "comment":
            parts.append(source[position : it.start_byte - start])
            position = it.end_byte - start
        elif it != node and it.type == "property_signature" and _lacks_a_separator(it):
            parts += [source[position : it.start_byte - start], b"; "]
            position = it.start_byte - start
    text = " ".join(b"".join([*parts, source[position:]]).decode(errors="replace").split())
    text = _NEEDLESS.sub("", text)
    return text + rest if len(text) <= limit else f"{text[:limit]} ..."


def _lacks_a_separator(member: Node) -> bool:
    """Only a line break may stand before it."""
    return member.prev_sibling is not None and member.prev_sibling.type.endswith("_signature")


def _summary(comments: Sequence[Node]) -> str:
    """The first sentence."""
    blocks = [it for it in comments if text_of(it).startswith("/**")]
    comments = blocks[-1:] or [it for it in comments if not _DIRECTIVE.match(text_of(it))]
    lines = (line.strip(" \t/*") for it in comments for line in text_of(it).split("\n"))
    text = "\n".join(lines).strip().partition("\n\n")[0]
    text = "" if text.startswith("@") else re.split(r"(?<=\.)\s|\n@", text)[0].replace("\n", " ")
    return (
        text if len(text) <= _WIDEST_SUMMARY else f"{text[:_WIDEST_SUMMARY].rsplit(' ', 1)[0]} ..."
    )
