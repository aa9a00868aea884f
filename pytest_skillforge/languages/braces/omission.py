"""Removing a probe's decision from the source, as if its author had forgotten it."""

from collections import Counter

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Dialect
from pytest_skillforge.languages.braces.imports import with_fitting_imports
from pytest_skillforge.languages.braces.names import names_in
from pytest_skillforge.languages.braces.nodes import (
    BLOCKS,
    SUITES,
    child,
    holds,
    is_bounded_loop,
    is_field,
    nearest,
    parent_type,
    starts_its_line,
)
from pytest_skillforge.languages.braces.probes import probes_of
from pytest_skillforge.languages.braces.text import (
    indent_of,
    indented,
    line_end_of,
    lines_in_strings,
    replaced,
    without,
)
from pytest_skillforge.languages.probes import Probe
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import (
    first_line,
    last_line,
    parts_of,
    statements_in,
    text_of,
)


def omit(dialect: Dialect, file: SourceFile, probe: Probe) -> bytes:
    """The variables and imports that only the decision used go with it."""
    node, source = probes_of(dialect, file, probe.entity)[probe].owner, file.content
    if probe.kind == "clause" and node.parent:
        source = source[: parts_of(node.parent)[0].end_byte] + source[node.end_byte :]
    elif probe.kind == "handler" and (attempt := node.parent) and (body := child(attempt, "body")):
        if child(attempt, "finalizer"):
            source = source[: body.end_byte] + source[node.end_byte :]
        else:
            source = _unwrapped(dialect, file, attempt, body)
    elif node.type == "if_statement":
        source = _without_branch(dialect, file, node)
    elif probe.kind == "argument" or node.type == "expression_case":
        source = without(source, node)
    else:
        source = _without_statement(dialect, file, node)
    edited = _without_orphans(dialect, file, SourceFile(file.path, source))
    return with_fitting_imports(dialect, file, edited)


def _without_statement(dialect: Dialect, file: SourceFile, node: Node) -> bytes:
    """A branch or a loop that it would leave empty goes too: it would point at the place."""
    source, block = file.content, nearest(node, BLOCKS)
    body = block if block and statements_in(block) == [node] else node
    owner = body.parent
    if owner and is_bounded_loop(owner) and parent_type(owner) in SUITES:
        return _without_statement(dialect, file, owner)
    if owner and is_field(body, "consequence") and not child(owner, "alternative"):
        return _without_branch(dialect, file, owner)
    branch = owner if owner and owner.type == "else_clause" else body
    if is_field(branch, "alternative") and (
        before := child(branch.parent or branch, "consequence")
    ):
        return source[: before.end_byte] + source[branch.end_byte :]
    return without(source, node) if parent_type(node) in SUITES else replaced(source, node, b"{}")


def _without_branch(dialect: Dialect, file: SourceFile, node: Node) -> bytes:
    source, first, rest = file.content, child(node, "initializer"), child(node, "alternative")
    rest = parts_of(rest)[0] if rest and rest.type == "else_clause" else rest
    if first:  # Go's `if err := f(); err != nil` still calls `f`
        code = first.text or b""
        if rest and rest.type == "if_statement" and not child(rest, "initializer"):
            return replaced(source, node, b"if " + code + b";" + (rest.text or b"")[2:])
        if rest or parent_type(node) not in SUITES:
            inside = (rest.text or b"")[1:] if rest and rest.type in BLOCKS else None
            inside = inside or b"; " + ((rest and rest.text) or b"") + b" }"
            return replaced(source, node, b"{ " + code + inside)
        blanks = b", ".join(b"_" for _ in parts_of(parts_of(first)[0]))
        is_declaration = first.type == "short_var_declaration"
        value = parts_of(first)[-1].text or b""
        if is_declaration and b"(" not in value:
            return without(source, node)
        return replaced(source, node, blanks + b" = " + value if is_declaration else code)
    if rest:
        return _unwrapped(dialect, file, node, rest)
    return _without_statement(dialect, file, node)


def _unwrapped(dialect: Dialect, file: SourceFile, statement: Node, block: Node) -> bytes:
    """With the block's statements in the statement's place. It stays a block if they cannot be."""
    source, inside = file.content, block.named_children
    first, last = first_line(block) + 1, last_line(block) - 1
    if not (
        block.type in BLOCKS
        and parent_type(statement) in SUITES
        and inside
        and first <= first_line(inside[0]) <= last
        and starts_its_line(source, block.children[-1])
        and not _would_clash(dialect, file, statement, block)
    ):
        return replaced(source, statement, block.text or b"")
    first, indent = first_line(inside[0]), indent_of(file.lines[first_line(statement) - 1])
    fixed = {line - first for line in lines_in_strings(block)}
    text = "\n".join(indented(file.between(first, last), indent, "", fixed)).lstrip()
    return replaced(source, statement, text.encode().replace(b"\n", line_end_of(source)))


def _would_clash(dialect: Dialect, file: SourceFile, statement: Node, block: Node) -> bool:
    names = names_in(dialect, file)
    variables = [it for namesakes in names.variables.values() for it in namesakes]
    own = {text_of(it.node) for it in variables if it.scope == block}
    outer = (it.node for it in variables if holds(it.scope, statement))
    later = (it for it in names.references if statement.parent and holds(statement.parent, it))
    return any(text_of(it) in own and not holds(statement, it) for it in (*outer, *later))


def _without_orphans(dialect: Dialect, original: SourceFile, file: SourceFile) -> SourceFile:
    before = Counter(text_of(it.node) for it, _ in names_in(dialect, original).unread())
    while True:
        unread = names_in(dialect, file).unread()
        orphans = Counter(text_of(it.node) for it, _ in unread) - before
        tried = (
            dialect.without_unused(file, *it) for it in unread if text_of(it[0].node) in orphans
        )
        if (content := next((it for it in tried if it != file.content), None)) is None:
            return file
        file = SourceFile(file.path, content)
