"""What Go's statements are, and what each mentions and defines."""

import re
from collections.abc import Iterator
from typing import Any

from tree_sitter import Node

from pytest_skillforge.languages.analysis.facts import Link, Meaning, facts_in, file_word
from pytest_skillforge.languages.analysis.statement_tree import StatementNode, StatementRules
from skillforge_runtime.syntax.trees.go import receiver_of
from skillforge_runtime.syntax.trees.grammar import field_text, parts_of, text_of
from skillforge_runtime.syntax.trees.parsing import Parsed, parse, walk

_GROUPS = ("statement_list", "import_declaration", "import_spec_list", "var_spec_list")
_DECLARATIONS = ("var_declaration", "type_declaration", "const_declaration")
_DIRECTIVE = re.compile(r"//(go:(?!generate|fix)|export |line | ?\+build )")
# Calls that change nothing and do not panic. A conversion to one of the project's types is told
# from a call only by type checking, so it counts as a call.
_HARMLESS = re.compile(
    r"make|new|len|cap|min|max|append|string|byte|rune|bool|any|u?int\d*|float\d+|\(\*[\w.]+\)"
    r"|(errors|strings|bytes|math|big|reflect|strconv|time|unsafe)\.\w+|fmt\.(Errorf|Sprint\w*)"
    r"|sync\.Once\w+|reflect\.TypeOf\(.*\)\.Elem"
)


def go_facts(path: str, source: bytes) -> list[tuple[Any, ...]]:
    parsed = parse(path, source)
    return facts_in(StatementNode(parsed.root, parsed, GO_STATEMENTS), _words, _meaning)


def import_of(spec: Node) -> Link:
    """Without a name of its own, a package is taken to be named as its path ends."""
    path = field_text(spec, "path")[1:-1]
    usual = re.sub(r"[/.]v\d+$", "", path).rpartition("/")[2]
    return Link(path, "*", field_text(spec, "name") or usual)


def _inside(node: Node, parsed: Parsed) -> list[Node] | None:
    if node.type not in ("source_file", "block", "statement_list"):
        return None
    parts = [it for child in node.named_children for it in _ungrouped(child, node)]
    # An example's comments are its expected output, and those before `import "C"` are C.
    function = node.parent if node.type == "block" else None
    all_count = (function and field_text(function, "name").startswith("Example")) or (
        node.type == "source_file" and b'\nimport "C"' in parsed.source
    )
    return [
        it for it in parts if it.type != "comment" or all_count or _DIRECTIVE.match(text_of(it))
    ]


def _ungrouped(node: Node, block: Node) -> list[Node]:
    """Each declaration of a group stands alone, unless `iota` or repetition joins them."""
    is_split = node.type in _GROUPS or (block.type == "source_file" and node.type in _DECLARATIONS)
    if node.type == "const_declaration" and is_split:
        is_split = all(it.child_by_field_name("value") for it in parts_of(node))
        is_split = is_split and not any(it.type == "iota" for it in walk(node))
    if not is_split:
        return [node]
    return [it for child in node.named_children for it in _ungrouped(child, block)]


def _token(token: Node, parent: Node) -> str:
    is_layout = token.type == ";" and parent.type != "for_clause"
    is_layout |= token.type in ("(", ")") and parent.type.startswith("parenthesized")
    return "" if is_layout else text_of(token).rstrip()


def _words(statement: StatementNode) -> Iterator[str]:
    for node in statement.nodes:
        if node.type in ("identifier", "type_identifier", "package_identifier"):
            yield text_of(node)
        elif node.type in ("selector_expression", "qualified_type"):
            yield f".{text_of(node.children[-1])}"
        elif node.type.endswith("string_literal"):
            yield file_word(text_of(node))
        elif node.type in ("true", "false", "nil"):  # a package may declare even these
            yield node.type


def _meaning(statement: StatementNode) -> Meaning:
    node, nodes = statement.node, statement.nodes
    if statement.in_function:
        return Meaning("step")
    name = field_text(node, "name")
    if node.type == "import_spec":
        return Meaning("link", links=(import_of(node),))
    if node.type == "method_declaration":
        # Its signature decides which interfaces the type meets.
        owner, signature = receiver_of(node)[1], " ".join(statement.key)
        return Meaning("function", (owner,), f"{owner}.{name} {signature}")
    if node.type == "function_declaration" and name not in ("init", "TestMain"):
        return Meaning("function", (name,), name)
    if node.type in ("type_spec", "type_alias"):
        return Meaning("type", (name,))
    specs = parts_of(node) if node.type == "const_declaration" else [node]
    if node.type not in ("const_declaration", "const_spec", "var_spec"):
        return Meaning("effect")
    names = (it for spec in specs for it in spec.children_by_field_name("name") if it.is_named)
    calls = (field_text(it, "function") for it in nodes if it.type == "call_expression")
    is_harmless = node.type != "var_spec" or all(map(_HARMLESS.fullmatch, calls))
    binds = tuple(it for it in map(text_of, names) if it != "_")
    return Meaning("value" if is_harmless else "effect", binds)


GO_STATEMENTS = StatementRules(
    inside=_inside,
    token=_token,
    transparent={"parenthesized_expression", "parenthesized_type"},
    annotations=frozenset(),
    is_silent=lambda node: node.type in ("comment", "empty_statement"),
    is_hoisted=lambda node: node.type in ("comment", "labeled_statement"),
)
