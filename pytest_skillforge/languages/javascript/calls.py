"""The calls that surely mean a function, class or method of JavaScript or TypeScript."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from tree_sitter import Node

from pytest_skillforge.languages.analysis.calls import ancestors, call_at, tokens_named
from pytest_skillforge.languages.javascript.modules import by_ending, imports_of, resolve
from pytest_skillforge.languages.protocol import Call, Project
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import field_text, parts_of, text_of
from skillforge_runtime.syntax.trees.javascript import JAVASCRIPT
from skillforge_runtime.syntax.trees.parsing import Parsed, parse, walk

_CALLS = ("call_expression", "new_expression", "jsx_opening_element", "jsx_self_closing_element")
_MOST_REEXPORTS = 8


def aliases_in(file: SourceFile, name: str) -> set[str]:
    """A default export is imported under any name, so its file's name stands for it."""
    text, word = file.syntax.decode(file.content), re.escape(name)
    found = set(re.findall(rf"(?<![\w$]){word}\s+as\s+([\w$]+)", text))
    found.update(
        re.findall(rf"\{{[^{{}}]*?(?<![\w$]){word}:\s*([\w$]+)[^{{}}]*\}}\s*=\s*req", text)
    )
    start = r"(export\s+default|module\.exports\s*=)\s*(async\s+)?(function\W*|class\s+)?"
    if re.search(start + ("" if name == "default" else rf"{word}(?![\w$])"), text):
        folder, stem = posixpath.split(posixpath.splitext(file.path)[0])
        found.add(f"/{posixpath.basename(folder) if stem == 'index' else stem}")
    return found - {"default", "const"}


def calls_of(
    entity: EntityId, names: Collection[str], paths: Sequence[str], project: Project
) -> Iterator[Call]:
    origins = _Origins(entity, project)
    home = origins.parsed(entity.path)
    owners = home.by_name.get(entity.parent.name, [])
    is_member = entity.name != entity.top_name
    is_local = any(
        it.node.type in JAVASCRIPT.functions and _holds(it.node, home, entity) for it in owners
    )
    for path in paths:
        parsed, spellings = origins.parsed(path), origins.spellings(path)
        wanted = {entity.short_name} if is_member else {it.rpartition(".")[2] for it in spellings}
        for token in tokens_named(parsed, wanted) if spellings else ():
            if not (callee := _callee(token)):
                continue
            call, text = call_at(token, path, parsed), re.sub(r"\s|[?!](?=\.)", "", text_of(callee))
            receiver = text.rpartition(".")[0]
            is_inside = call.caller.is_within(entity.parent)
            if not is_member:
                is_meant = text in spellings and _declaration(text.split(".")[0], token) is None
            elif is_local:
                is_meant = is_inside and not receiver
            elif receiver == "this":
                is_meant = is_inside or _base_of(token) in spellings
            elif receiver == "super":
                is_meant = _base_of(token) in spellings
            else:
                inner = entity.name[len(entity.top_name) :]
                is_meant = text.removesuffix(inner) in spellings
                is_meant |= _class_of(receiver, token) in spellings
            if is_meant:
                yield call


class _Origins:
    """What each file calls the outermost definition around the entity."""

    def __init__(self, entity: EntityId, project: Project) -> None:
        self._entity, self._paths = entity, frozenset(project.source_paths)
        self.parsed = cache(lambda path: parse(path, project.tree.read(path) or b""))
        self._links = cache(lambda path: imports_of(self.parsed(path)))
        self._exported = cache(self._find_exported)

    def spellings(self, path: str, depth: int = 0) -> set[str]:
        """Such as `total`, `sum` and `cart.total`."""
        top = self._entity.top_name
        found = {top, f"exports.{top}"} if path == self._entity.path else set()
        for link in self._links(path):
            if link.specifier and link.bound and not link.is_export:
                found |= self._through(path, link.specifier, link.name, link.bound, depth)
        return found

    def _find_exported(self, path: str, depth: int) -> set[str]:
        """As members of `*`, the module itself."""
        found: set[str] = set()
        local, top = self.spellings(path, depth), self._entity.top_name
        for link in (it for it in self._links(path) if it.is_export):
            bound = "*" if link.bound == "*" else f"*.{link.bound}"
            if link.specifier:
                found |= self._through(path, link.specifier, link.name, bound, depth)
            elif link.name:
                found |= _renamed(local, link.name, bound)
            elif path == self._entity.path and link.bound in (top, "*"):
                found.add(bound)
        return found

    def _through(self, path: str, specifier: str, name: str, bound: str, depth: int) -> set[str]:
        files = resolve(specifier, path, self._paths)[:1]
        if re.match(r"[@~]/|[#$]|src/", specifier):
            files = by_ending(specifier, self._paths)
        if len(files) != 1 or depth > _MOST_REEXPORTS:
            return set()
        exported = self._exported(files[0], depth + 1)
        found = _renamed(exported, "*" if name == "*" else f"*.{name}", bound)
        return found | ({bound} if name == "default" and "*" in exported else set())


def _renamed(spellings: set[str], old: str, new: str) -> set[str]:
    return {new + it[len(old) :] for it in spellings if f"{it}.".startswith(f"{old}.")}


def _holds(function: Node, home: Parsed, entity: EntityId) -> bool:
    """Whether the entity is declared in the function, and is not a method of its prototype."""
    found = home.by_name.get(entity.name, [])
    return any(function in ancestors(it.node) for it in found)


def _callee(token: Node) -> Node | None:
    parent = token.parent
    is_last = parent and parent.type == "member_expression" and parent.end_byte == token.end_byte
    callee = parent if parent and is_last else token
    call = callee.parent
    return callee if call and call.type in _CALLS and parts_of(call)[0] == callee else None


def _declaration(name: str, use: Node) -> Node | None:
    """The parameter or local declaration that a name refers to."""
    for scope in ancestors(use):
        parts = parts_of(scope) if scope.type == "statement_block" else []
        found = [
            it
            for part in parts
            for it in (
                parts_of(part) if "lexical" in part.type or "variable" in part.type else [part]
            )
        ]
        parameters = scope.child_by_field_name("parameters")
        found += parts_of(parameters) if parameters else scope.children_by_field_name("parameter")
        for it in found:
            pattern = it.child_by_field_name("name") or it.child_by_field_name("pattern")
            is_parameter = it.parent in (parameters, scope) and scope.type != "statement_block"
            names = walk(pattern or it) if pattern or is_parameter else ()
            if any(each.type != "property_identifier" and text_of(each) == name for each in names):
                return it
    return None


def _class_of(receiver: str, use: Node) -> str:
    """By an annotation or a `new`: of a variable, a parameter, or a field of `this`."""
    declared = _declaration(receiver, use)
    if receiver.startswith("this."):
        body = next((it for it in ancestors(use) if it.type == "class_body"), None)
        field = re.escape(receiver.removeprefix("this."))
        found = re.search(
            rf"(?<![\w$]){field}[?!]?(?::\s*|\s*=\s*new\s+)([\w$.]+)(?![\w$.[])", text_of(body)
        )
        return found[1] if found else ""
    value = declared.child_by_field_name("value") if declared else None
    if value and value.type == "new_expression":
        return field_text(value, "constructor")
    annotation = field_text(declared, "type") if declared else ""
    made = re.fullmatch(r"new([\w$.]+)\([^()]*\)", receiver)
    return made[1] if made else annotation.lstrip(": ").split("<")[0]


def _base_of(use: Node) -> str:
    body = next((it for it in ancestors(use) if it.type == "class_body"), None)
    head = text_of(body.prev_named_sibling) if body else ""
    found = re.match(r"extends\s+([\w$.]+)", head)
    return found[1] if found else ""
