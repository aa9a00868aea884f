"""Reading and adding imports, of ES modules and of CommonJS."""

from collections.abc import Iterator

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Import
from pytest_skillforge.languages.braces.nodes import comments_above, parsed
from pytest_skillforge.languages.braces.text import indent_of, with_line
from pytest_skillforge.languages.javascript.modules import links_of
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import first_line, last_line, parts_of, text_of
from skillforge_runtime.syntax.trees.parsing import walk

_LISTS = ("named_imports", "object_pattern")


def imports_in(file: SourceFile) -> list[Import]:
    return [it for statement in parts_of(parsed(file).root) for it in _imports_of(statement)]


def _imports_of(statement: Node) -> Iterator[Import]:
    if statement.type not in ("import_statement", "lexical_declaration", "variable_declaration"):
        return
    for link in links_of(statement):
        names = (it for it in walk(statement) if it.type.endswith(("identifier", "_pattern")))
        name = next((it for it in names if text_of(it) == link.bound), None)
        if name and link.specifier:
            item = _item_of(name, statement)
            text = _alone(item, statement)
            yield Import(link.bound, link.specifier, link.name, item, text)


def _item_of(name: Node, statement: Node) -> Node:
    """The largest part of the statement that binds this name alone."""
    node = name
    while node != statement and (parent := node.parent):
        is_list = parent.type.endswith((*_LISTS, "import_clause", "_declaration"))
        if is_list and len(parts_of(parent)) > 1:
            break
        node = parent
    return node


def _alone(item: Node, statement: Node) -> str:
    """The statement, without what else it binds."""
    text, node = text_of(item), item
    while node != statement and (parent := node.parent):
        if parent.type in _LISTS:
            text = f"{{ {text} }}"
        elif parent.type != "import_clause":
            parts = parts_of(parent) if parent.type.endswith("_declaration") else [node]
            whole, start = parent.text or b"", parent.start_byte
            before, after = (
                whole[: parts[0].start_byte - start],
                whole[parts[-1].end_byte - start :],
            )
            text = before.decode(errors="replace") + text + after.decode(errors="replace")
        node = parent
    return " ".join(text.split())


def with_import(file: SourceFile, statement: str) -> bytes:
    """In the file's list for that module if it has one, or else after its last import."""
    new = parsed(SourceFile(file.path, statement.encode())).root.children[0]
    wanted, source = _list_in(new), file.content
    statements = [it for it in parts_of(parsed(file).root) if any(_imports_of(it))]
    for old in statements if wanted else ():
        items = parts_of(found) if (found := _list_in(old)) else []
        if wanted and items and _kind_of(old) == _kind_of(new):
            item, last = text_of(parts_of(wanted)[0]), items[-1]
            if first_line(old) < first_line(last):
                indent = indent_of(file.lines[first_line(last) - 1])
                return with_line(source, first_line(items[0]), f"{indent}{item},")
            return source[: last.end_byte] + f", {item}".encode() + source[last.end_byte :]
    if statements:
        return with_line(source, last_line(statements[-1]) + 1, statement)
    first = next(it for it in parts_of(parsed(file).root) if not _is_a_directive(it))
    return with_line(
        source, first_line([*comments_above(source, first), first][0]), statement + "\n"
    )


def _list_in(statement: Node) -> Node | None:
    return next((it for it in walk(statement) if it.type in _LISTS), None)


def _kind_of(statement: Node) -> tuple[str, bool, set[str]]:
    is_for_types = any(it.type == "type" for it in statement.children)
    return statement.type, is_for_types, {it.module for it in _imports_of(statement)}


def _is_a_directive(node: Node) -> bool:
    is_text = node.type == "expression_statement" and node.children[0].type == "string"
    return is_text or node.type == "hash_bang_line"
