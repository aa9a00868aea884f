"""Imports and exports, of ES modules and of CommonJS, and the files that they lead to."""

import json
import posixpath
import re
from collections.abc import Container, Iterable, Iterator

from tree_sitter import Node

from pytest_skillforge.languages.analysis.facts import Link
from skillforge_runtime.syntax import DIALECTS
from skillforge_runtime.syntax.trees.grammar import field_text, parts_of, text_of
from skillforge_runtime.syntax.trees.javascript import key_of
from skillforge_runtime.syntax.trees.parsing import Parsed, walk

COMPUTED = "?"  # the specifier of an import whose path is worked out as the code runs
ENDINGS = tuple(f".{it}" for it, dialect in DIALECTS.items() if dialect != "go")
_LOADERS = re.compile(
    r"import|require|(jest|vi)\.(mock|doMock|(require|import)(Actual|Mock))|proxyquire|rewire"
    r"|import\.meta\.glob\w*|require\.context|esmock"
)
_EXPORTS = re.compile(r"(?:module\.)?exports(?:\.([\w$]+).*)?", re.S)


def imports_of(parsed: Parsed) -> list[Link]:
    """Those of the file's top level, with what it exports."""
    return [link for it in parts_of(parsed.root) for link in links_of(it)]


def links_of(statement: Node) -> list[Link]:
    """The names that a statement of the top level imports or exports."""
    kind, source = statement.type, field_text(statement, "source")[1:-1]
    if kind == "import_statement":
        return list(_imported(statement, source)) or [Link(source, "", "")]
    if kind == "export_statement":
        return list(_exported(statement, source))
    if kind in ("lexical_declaration", "variable_declaration"):
        return [link for it in parts_of(statement) for link in _declared(it)]
    return list(_assigned(parts_of(statement)[0])) if kind == "expression_statement" else []


def loaded_by(call: Node | None) -> str:
    """The specifier in `require("a")`, `import("a")` and the like; empty for any other node."""
    if not call or call.type != "call_expression":
        return ""
    if not _LOADERS.fullmatch(callee := field_text(call, "function")):
        return ""
    path = text_of(next(iter(parts_of(call.children[-1])), None))
    path = path.removeprefix("import(").removesuffix(")")
    is_plain = re.fullmatch(r"""(['"`])[^'"`$]+\1""", path) and not re.search(
        "glob|context", callee
    )
    return path[1:-1] if is_plain else COMPUTED


def names_bound(declaration: Node) -> list[str]:
    if declaration.type in ("lexical_declaration", "variable_declaration", "ambient_declaration"):
        return [name for it in parts_of(declaration) for name in names_bound(it)]
    pattern = declaration.child_by_field_name("name")
    names = ("identifier", "type_identifier", "shorthand_property_identifier_pattern")
    return [text_of(it) for it in (walk(pattern) if pattern else ()) if it.type in names]


def resolve(specifier: str, importer: str, paths: Container[str]) -> list[str]:
    """The files that a relative specifier may mean, the likeliest first."""
    if not specifier.startswith("."):
        return []
    base = posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier.split("?")[0]))
    return [it for it in dict.fromkeys(_spellings(base)) if it in paths]


def by_ending(specifier: str, paths: Iterable[str]) -> list[str]:
    """The files that an alias such as `@/cart`, `#cart` or `src/cart` most likely means."""
    rest = re.sub(r"^[@~$][\w-]*/|^[@#~]", "", specifier.split("?")[0])
    endings = tuple(f"/{it}" for it in _spellings(rest))
    return [it for it in paths if f"/{it}".endswith(endings)]


def package_facts(path: str, source: bytes) -> tuple[str, frozenset[str], bool]:
    """Of a `package.json`: its name, its dependencies, and whether tests also check types."""
    try:
        package = json.loads(source)
        tables = (it for key, it in package.items() if key.lower().endswith("dependencies"))
        needed = frozenset(name for it in tables for name in it)
        return (
            str(package.get("name", "")),
            needed,
            bool(re.search(rb"ts-(jest|node|mocha)", source)),
        )
    except (ValueError, AttributeError, TypeError):
        return "", frozenset(), False


def _spellings(base: str) -> list[str]:
    """TypeScript imports `a.ts` as `a.js`."""
    stems = [base, re.sub(r"\.[cm]?jsx?$", "", base), posixpath.normpath(f"{base}/index")]
    return [base, *(stem + ending for stem in stems for ending in ENDINGS)]


def _imported(statement: Node, source: str) -> Iterator[Link]:
    for node in walk(statement):
        if node.type == "import_specifier":
            name = field_text(node, "name").strip("'\"")
            yield Link(source, name, field_text(node, "alias") or name)
        elif node.type in ("namespace_import", "import_require_clause"):
            yield Link(source or field_text(node, "source")[1:-1], "*", text_of(parts_of(node)[0]))
        elif node.type == "import_clause" and node.children[0].type == "identifier":
            yield Link(source, "default", text_of(node.children[0]))


def _exported(statement: Node, source: str) -> Iterator[Link]:
    kinds = {it.type: it for it in statement.children}
    declaration = statement.child_by_field_name("declaration")
    if "export_clause" in kinds:
        for it in parts_of(kinds["export_clause"]):
            name = field_text(it, "name").strip("'\"")
            yield Link(source, name, field_text(it, "alias").strip("'\"") or name, True)
    elif source:
        space = kinds.get("namespace_export")
        yield Link(source, "*", text_of(space.children[-1]) if space else "*", True)
    elif declaration:
        for name in names_bound(declaration):
            yield Link("", name, "default" if "default" in kinds else name, True)
    elif parts := parts_of(statement):
        yield _export_of(parts[-1], "default" if "default" in kinds else "*")


def _declared(declarator: Node) -> Iterator[Link]:
    pattern, value = map(declarator.child_by_field_name, ("name", "value"))
    if not (pattern and value):
        return
    if source := loaded_by(value):
        for it in parts_of(pattern) if pattern.type == "object_pattern" else ():
            local = it.child_by_field_name("value") or it
            is_plain = not local.child_count
            yield Link(
                source, (key_of(it) or text_of(it)) if is_plain else "*", text_of(local) * is_plain
            )
        if pattern.type != "object_pattern":
            yield Link(source, "*", text_of(pattern) * (pattern.type == "identifier"))
    elif value.type == "member_expression" and (source := loaded_by(value.children[0])):
        yield Link(
            source, field_text(value, "property"), text_of(pattern) * (not pattern.child_count)
        )
    else:
        for link in _assigned(value):
            yield Link("", text_of(pattern), link.bound, True)


def _assigned(node: Node) -> Iterator[Link]:
    targets = []
    while node.type == "assignment_expression":
        targets.append(field_text(node, "left"))
        node = node.children[-1]
    for name in {found[1] or "*" for it in targets if (found := _EXPORTS.fullmatch(it))}:
        if name == "*" and node.type == "object":
            for it in parts_of(node):
                key = text_of(it) if it.type == "shorthand_property_identifier" else key_of(it)
                yield _export_of(it.child_by_field_name("value") or it, key or "*")
        else:
            yield _export_of(node, name)


def _export_of(value: Node, name: str) -> Link:
    if source := loaded_by(value):
        return Link(source, "*", name, True)
    return Link("", text_of(value) if value.type.endswith("identifier") else "", name, True)
