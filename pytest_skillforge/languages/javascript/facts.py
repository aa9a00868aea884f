"""What the statements of JavaScript and TypeScript are, and what each mentions and defines."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from tree_sitter import Node

from pytest_skillforge.languages.analysis.facts import Link, Meaning, facts_in, file_word
from pytest_skillforge.languages.analysis.statement_tree import StatementNode, StatementRules
from pytest_skillforge.languages.analysis.uses import targets_of
from pytest_skillforge.languages.javascript.modules import links_of, loaded_by, names_bound
from skillforge_runtime.syntax.trees.grammar import field_text, parts_of, text_of
from skillforge_runtime.syntax.trees.javascript import FIELDS, JAVASCRIPT
from skillforge_runtime.syntax.trees.parsing import Parsed, parse, walk

# Among the names that a statement binds:
EXPORTED = ">"  # and an export that has no name in its own file
ANYTHING = "<anything>"

_BLOCKS = ("program", "statement_block", "class_body")
_PRAGMA = re.compile(r"@(jest|vitest)-environment|@jsx")
_FUNCTIONS = {"function_declaration", "generator_function_declaration"}
_CLASSES = {"class_declaration", "abstract_class_declaration"}
_VARIABLES = {"lexical_declaration", "variable_declaration"}
_TYPES = {"interface_declaration", "type_alias_declaration", "ambient_declaration"}
_TYPES |= {"function_signature", "method_signature", "abstract_method_signature", "index_signature"}
_MEMBERS = {*FIELDS, "method_definition", "class_static_block", "decorator"}
_SILENT = {*_FUNCTIONS, *_CLASSES, *_MEMBERS, *_TYPES, "enum_declaration", "statement_block"}
_NAMES = {"identifier", "type_identifier", "shorthand_property_identifier", "undefined"}
_ACCESSES = ("member_expression", "nested_type_identifier", "nested_identifier")
_CALLS = ("call_expression", "new_expression")
_EFFECTS = {"decorator", "await_expression", "update_expression", "augmented_assignment_expression"}
_EFFECTS |= {"delete", "class_static_block"}
# Calls that change nothing that exists.
_HARMLESS = re.compile(
    r"(Weak)?(Map|Set)|Symbol(\.for)?|Date|\w*Array(\.\w+)?|String(\.\w+)?|Number|BigInt|Boolean"
    r"|(Type|Range)?Error|Text(En|De)coder|Math\.\w+|JSON\.stringify|require"
    r"|Object\.(freeze|keys|values|entries|create|fromEntries)"
)


def javascript_facts(path: str, source: bytes) -> list[tuple[Any, ...]]:
    parsed = parse(path, source)
    return facts_in(StatementNode(parsed.root, parsed, JAVASCRIPT_STATEMENTS), _words, _meaning)


def _inside(node: Node, parsed: Parsed) -> list[Node] | None:
    if node.type in ("switch_case", "switch_default"):
        return [it for it in node.children_by_field_name("body") if it.type != "comment"]
    if node.type not in _BLOCKS:
        return None
    return [
        it
        for it in node.named_children
        if it.type not in ("comment", "empty_statement")
        or (node.type == "program" and _PRAGMA.search(text_of(it)))
    ]


def _token(token: Node, parent: Node) -> str:
    kind, text, around = token.type, text_of(token), parent.type
    if kind == "property_identifier" and around == "pair":
        return f"'{text}"
    if kind == "string" and token.is_named:
        return "'" + re.sub(r"""\\(['"])|(\\.)""", r"\1\2", text[1:-1])
    if kind == "jsx_text":  # JSX itself drops the space around a line end
        return re.sub(r"\s*\n\s*", " ", re.sub(r"^\s*\n\s*|\s*\n\s*$", "", text))
    if kind in ("(", ")") and around in ("formal_parameters", "parenthesized_expression"):
        return text * (around[0] == "p" and b"?." in (parent.text or b""))  # they end a chain
    return "" if kind == ";" and around != "for_statement" else text


def _words(statement: StatementNode) -> Iterator[str]:
    owners = set()
    for node in statement.nodes:
        if node.type in _ACCESSES:
            owner, member = node.children[0], text_of(node.children[-1])
            owners.add(owner)
            yield f".{member}"
            if not owner.child_count or owner.text == b"module.exports":
                yield f"{text_of(owner).removeprefix('module.')}.{member}"
        elif node.type in _NAMES:
            yield text_of(node)
            if node not in owners:
                yield f"={text_of(node)}"
        elif node.type in ("string", "string_fragment"):
            yield file_word(text_of(node))
        elif node.type == "decorator":
            yield "@"


def _meaning(statement: StatementNode) -> Meaning:
    node, parent = statement.node, statement.parent
    links = links_of(node) if parent and not parent.parent else []
    known = {it.specifier for it in links}
    links += [Link(it, "*", "") for it in map(loaded_by, statement.nodes) if it and it not in known]
    if statement.in_function:
        return Meaning("step", links=tuple(links), writes=tuple(_writes(statement)))
    if parent and parent.parent:
        return _member(statement, parent)._replace(links=tuple(links))
    exports = tuple(
        EXPORTED + it.bound for it in links if it.is_export and not (it.name or it.specifier)
    )
    meaning = _top(statement, links)
    return meaning._replace(binds=meaning.binds + exports, links=tuple(links))


def _top(statement: StatementNode, links: list[Link]) -> Meaning:
    node = statement.node.child_by_field_name("declaration") or statement.node
    kind, names = node.type, tuple(names_bound(node))
    if kind in _TYPES or any(it.type == "type" for it in node.children):  # also `import type`
        return Meaning("type", names or tuple(it.bound for it in links))
    if kind in _FUNCTIONS:
        return Meaning("function", names, names[0])
    if _is_only_links(node, links):
        return Meaning("link")
    changed = {_root(it) for each in _at_load(statement) for it in targets_of(each)}
    changed -= {"module", "exports"}
    own = changed and changed & _declared_in(statement.parsed)
    is_assignment = kind == "expression_statement" and "assign" in parts_of(node)[0].type
    is_harmless = (
        (is_assignment or kind in {*_CLASSES, *_VARIABLES, "enum_declaration", "export_statement"})
        and _is_harmless(statement)
        and changed == own  # any other object may be anyone's
    )
    return Meaning("value" if is_harmless else "effect", (*names, *sorted(own)))


def _member(statement: StatementNode, parent: StatementNode) -> Meaning:
    """A member of a class; or a statement in a block that runs on loading."""
    node, top = statement.node, parent
    while top.parent and top.parent.parent:
        top = top.parent
    role, binds = _meaning(top)[:2]
    if node.type in _TYPES:
        return Meaning("type", binds)
    if node.type == "method_definition" and not _is_decorated(statement):
        marks = [it.type for it in node.children if it.type in ("static", "get", "set")]
        name = " ".join([*marks, f"{''.join(binds)}.{field_text(node, 'name')}"])
        # A class that is handed to a call may be used where it is not named.
        return Meaning("function", binds + (ANYTHING,) * (role == "effect"), name)
    is_static = any(it.type == "static" for it in node.children)
    is_plain = node.type in FIELDS and not _is_decorated(statement)
    is_plain = is_plain and role != "effect" and (not is_static or _is_harmless(statement))
    return Meaning("value" if is_plain else "effect", binds)


def _is_decorated(member: StatementNode) -> bool:
    before = member.node.prev_named_sibling
    return any(it and it.type == "decorator" for it in (before, *member.nodes))


def _is_only_links(node: Node, links: list[Link]) -> bool:
    if node.type in _VARIABLES:
        imported = {it.bound for it in links if it.specifier}
        return imported.issuperset(names_bound(node))
    kinds = ("import_statement", "export_statement", "expression_statement")
    is_plain = all(it.name and it.bound for it in links) or node.type == "import_statement"
    return node.type in kinds and is_plain and (bool(links) or node.type == "export_statement")


def _at_load(statement: StatementNode) -> Iterator[Node]:
    functions = JAVASCRIPT.functions
    return walk(statement.node, lambda it: it.type not in functions and it.type != "class_body")


def _is_harmless(statement: StatementNode) -> bool:
    for node in _at_load(statement):
        callee = field_text(node, "function") or field_text(node, "constructor")
        if node.type in _EFFECTS or (node.type in _CALLS and not _HARMLESS.fullmatch(callee)):
            return False
    return True


@lru_cache(maxsize=4)
def _declared_in(parsed: Parsed) -> set[str]:
    statements = (it.child_by_field_name("declaration") or it for it in parts_of(parsed.root))
    own = (it for it in statements if not any(link.specifier for link in links_of(it)))
    return {name for it in own for name in names_bound(it)}


def _root(target: Node) -> str:
    return re.split(r"[^\w$]", text_of(target))[0]


def _writes(statement: StatementNode) -> Iterator[str]:
    """Variables; and fields that are filled only if they are still empty."""
    for node in statement.nodes:
        for target in targets_of(node):
            if (root := _root(target)) != "this":
                yield root
                continue
            field = re.split(r"[^\w$#]", text_of(target).removeprefix("this."))[0]
            operator = field_text(node, "operator")
            guards = (it.node for it in (statement, statement.parent) if it)
            is_lazy = operator in ("??=", "||=") or field_text(node, "function").endswith(".set")
            if is_lazy or any(f"this.{field}" in field_text(it, "condition") for it in guards):
                yield f".{field}"


def _is_silent(node: Node) -> bool:
    if node.type in _VARIABLES:
        return not any(it.child_by_field_name("value") for it in parts_of(node))
    return node.type in _SILENT


def _is_hoisted(node: Node) -> bool:
    """Also a `const` whose name a function before it uses."""
    if node.type != "lexical_declaration" or not node.parent:
        return node.type in {*_FUNCTIONS, *_CLASSES, *_MEMBERS, "variable_declaration"}
    before = (node.parent.text or b"")[: node.start_byte - node.parent.start_byte]
    return not {*re.findall(r"[\w$]+", before.decode(errors="replace"))}.isdisjoint(
        names_bound(node)
    )


JAVASCRIPT_STATEMENTS = StatementRules(
    inside=_inside,
    token=_token,
    transparent={"parenthesized_expression", "formal_parameters", "required_parameter"}
    | {"optional_parameter", "as_expression", "satisfies_expression", "non_null_expression"},
    annotations={"type_annotation", "type_arguments", "type_parameters", "implements_clause"}
    | {"type_predicate_annotation", "asserts_annotation"},
    is_silent=_is_silent,
    is_hoisted=_is_hoisted,
)
