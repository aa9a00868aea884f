"""Splicing, and the names that a file binds: bringing one in, and taking one out."""

import codecs
import re
from collections.abc import Sequence

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Dialect
from pytest_skillforge.languages.braces.names import names_in
from pytest_skillforge.languages.braces.nodes import (
    ancestors,
    comments_above,
    parent_type,
    parsed,
)
from pytest_skillforge.languages.braces.text import edit_to, without
from pytest_skillforge.languages.units import LineEdit, Support, edited
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import first_line, last_line, parts_of, text_of

_GROUPS = ("const_declaration", "var_spec_list", "var_declaration", "type_declaration")


def splice(dialect: Dialect, file: SourceFile, edits: Sequence[LineEdit]) -> bytes:
    offered = {it.name: it for it in reversed(edits) if isinstance(it, Support)}
    chosen = [it for it in edits if not isinstance(it, Support)]
    for edit in chosen:  # it grows
        for word in re.findall(r"#?[\w$]+", "\n".join(edit.lines)):
            if word in offered and not offered[word].is_import:
                chosen.append(offered.pop(word))
    body = file.content.removeprefix(codecs.BOM_UTF8)
    content = file.content.removesuffix(body) + edited(body, chosen, "utf-8")
    imports = {name: "\n".join(it.lines) for name, it in offered.items() if it.is_import}
    return with_fitting_imports(dialect, file, SourceFile(file.path, content), imports)


def with_fitting_imports(
    dialect: Dialect, original: SourceFile, file: SourceFile, offered: dict[str, str] | None = None
) -> bytes:
    """Without the imports that fell out of use, and with those offered or usual that it needs."""
    if (file == original and not offered) or not file.parses:
        return file.content
    before, now = names_in(dialect, original), names_in(dialect, file)
    new = now.undefined - before.undefined
    needed = {text_of(it): dialect.usual_import(it) for it in now.references if text_of(it) in new}
    needed |= {name: it for name, it in (offered or {}).items() if name in now.undefined}
    for statement in sorted(filter(None, needed.values())):
        file = SourceFile(file.path, dialect.with_import(file, statement))
    for name in sorted(before.free - now.free):
        for orphan in [it for it in dialect.imports(file) if it.bound == name][:1]:
            if not dialect.is_implied(file, name):
                file = SourceFile(file.path, _without_import(file, orphan.node))
    return file.content


def _without_import(file: SourceFile, node: Node) -> bytes:
    """A comment above the first import may be about the whole file."""
    return without(file.content, node, with_comments=False)


def restoring(
    dialect: Dialect, file: SourceFile, name: str, earlier: SourceFile
) -> LineEdit | None:
    if imported := names_in(dialect, earlier).imports.get(name):
        return Support(1, 0, tuple(imported.text.split("\n")), name, is_import=True)
    names, node = names_in(dialect, file), _declaration(dialect, earlier, name)
    user = next((it for it in names.references if text_of(it) == name), None)
    if node is None or user is None:
        return None
    first = first_line([*comments_above(earlier.content, node), node][0])
    lines = earlier.between(first, last_line(node))
    if node.parent and parent_type(node) in _GROUPS:
        keyword = parent_type(node).partition("_")[0]
        lines = f"{keyword} {text_of(node)}".split("\n")
    *_, statement, _ = user, *ancestors(user)
    at = first_line([*comments_above(file.content, statement), statement][0])
    return LineEdit(at, at - 1, (*lines, ""))


def removing(dialect: Dialect, file: SourceFile, name: str) -> LineEdit | None:
    if imported := names_in(dialect, file).imports.get(name):
        return edit_to(file, _without_import(file, imported.node))
    node = _declaration(dialect, file, name)
    # Taking a constant out of a series would renumber those after it.
    if node is None or (node.next_named_sibling and "iota" in _group_text(node)):
        return None
    return edit_to(file, without(file.content, node))


def _group_text(node: Node) -> str:
    return text_of(node.parent) if parent_type(node) in _GROUPS else ""


def _declaration(dialect: Dialect, file: SourceFile, name: str) -> Node | None:
    """The statement or member that declares this name and no other."""
    if definitions := parsed(file).by_name.get(name):
        is_simple = len(definitions) == 1 and not definitions[0].decorators
        return definitions[0].outer if is_simple else None
    names = names_in(dialect, file)
    top = [it for each in names.variables.values() for it in each if it.scope == names.root]
    own = next((it.node for it in top if text_of(it.node) == name), None)
    node = own and own.parent
    if node is None or sum(it.node.parent == node for it in top) > 1 or "pattern" in node.type:
        return None
    while (parent := node.parent) and parent != names.root and len(parts_of(parent)) == 1:
        node = parent
    return node if parent_type(node) in (names.root.type, *_GROUPS) else None
