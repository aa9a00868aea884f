"""What a developer would look up before writing some code, so that no rewrite fails over a name.

Code needs the values that it reads, so their declarations are shown. A call made only for its
effect, or a field that is only set, may be a habit: it is shown beside a neighbour.
"""

import re
from collections.abc import Sequence

from tree_sitter import Node

from pytest_skillforge.languages.braces.declarations import DeclaredName, variable
from pytest_skillforge.languages.braces.dialect import Dialect, Variable
from pytest_skillforge.languages.braces.index import MOST_OVERLOADS, Index
from pytest_skillforge.languages.braces.names import names_in
from pytest_skillforge.languages.braces.nodes import (
    action_of,
    arguments_of,
    assignment_in,
    bare,
    callee_of,
    child,
    functions_in,
    holds,
    is_field,
    is_statement,
    key_in,
    member_in,
    nearest,
    parent_type,
)
from pytest_skillforge.languages.protocol import Lookup, Project
from pytest_skillforge.languages.units import Unit
from skillforge_runtime.syntax.trees.grammar import first_line, text_of
from skillforge_runtime.syntax.trees.parsing import walk

_CHARACTERS_FOR_A_GAP = 2400  # types make signatures long
_MOST_NAMES = 12
_DECLARATIONS = frozenset({"short_var_declaration", "var_spec", "variable_declarator"})
_WORD = re.compile(r"#?[\w$]+")


def look_up(
    dialect: Dialect, gaps: Sequence[Unit], masked: Sequence[Unit], project: Project
) -> Lookup:
    index = Index(dialect, project, [*gaps, *masked])
    found: dict[DeclaredName, None] = {}
    names: set[str] = set()
    written = {(gap.source.path, gap.entity.name) for gap in gaps}
    for gap in gaps:
        room, needs = _CHARACTERS_FOR_A_GAP, _Needs(index, gap)
        for it in needs.declarations:
            size = len(it.text) + len(it.summary)
            if it not in found and size <= room and (it.path, it.dotted) not in written:
                found[it] = None
                room -= size
        names.update(list(needs.undeclared)[:_MOST_NAMES])
    paths = sorted({it.path for it in found})
    return Lookup({path: index.outline(path, list(found)) for path in paths}, sorted(names))


class _Needs:
    """Of one gap: declarations, the most needed first; and names that nothing declares."""

    def __init__(self, index: Index, gap: Unit) -> None:
        self._index, self._gap, self._path = index, gap, gap.source.path
        self._names = names_in(index.dialect, gap.source)
        functions = functions_in(gap.source, gap.entity)
        self._function = next(it for it in functions if it.first < gap.hidden[0] <= it.last).node
        self._receiver = index.dialect.receiver(self._function)
        self._own = index.visible(gap.entity.top_name, self._path) if gap.entity.parent.name else []
        self._words = {*_WORD.findall(text_of(self._function)), gap.entity.top_name}
        self.declarations: list[DeclaredName] = []
        self.undeclared: dict[str, None] = {}
        self._find()

    def _find(self) -> None:
        gap, index = self._gap, self._index
        nodes = [
            it
            for it in walk(self._function)
            if it.is_named
            and (first_line(it) <= gap.signature_last or gap.hidden[0] <= first_line(it))
            and first_line(it) <= gap.hidden[1]
        ]
        statements = list(filter(is_statement, nodes))
        effects = {callee_of(action_of(it)) for it in statements}
        effects |= {it.target for it in filter(None, map(assignment_in, statements))}
        named, members, parts, neighbours = (list[DeclaredName]() for _ in range(4))
        for node in nodes:
            found = self._declarations_of(node)
            (named if node in self._names.references else members).extend(found)
            self._words.update(word for it in found for word in _WORD.findall(it.text))
            if node in effects:
                neighbours += (it for declared in found[-1:] for it in index.neighbour(declared))
            if self._is_made(node):
                parts += (it for made in found if made.kind == "type" for it in index.parts(made))
            parts += (it for function in found for it in self._options(function, node))
        self.declarations = [*named, *members, *parts, *neighbours]

    def _is_made(self, name: Node) -> bool:
        """Whether the code makes one of this type, or has to return one."""
        node = name.parent if name.parent and parent_type(name) == "generic_type" else name
        if parent_type(node) in ("composite_literal", "new_expression"):
            return is_field(node, "type", "constructor")
        annotation = nearest(node, {"type_annotation"})
        return bool(annotation and not parent_type(annotation).endswith("_parameter"))

    def _options(self, function: DeclaredName, callee: Node) -> list[DeclaredName]:
        """The type of the object that a call is given, with its fields."""
        objects = (it for it in arguments_of(callee.parent or callee) if it.type == "object")
        keys = {key_in(entry) for it in objects for entry in it.named_children}
        for word in dict.fromkeys(_WORD.findall(function.text)) if keys else ():
            for kind in self._index.visible(word, function.path) if word[0].isupper() else ():
                if any(it.name in keys for it in self._index.parts(kind)):
                    return self._index.parts(kind)
        return []

    def _declarations_of(self, node: Node) -> list[DeclaredName]:
        if node in self._names.references:
            return self._named(node)
        if member := member_in(node):
            return self._member(*member, is_called=is_field(node, "function"))
        is_read = node.type.endswith("_pattern") and key_in(node)
        return self._namesakes(key_in(node), "", is_called=False) if is_read else []

    def _named(self, node: Node) -> list[DeclaredName]:
        index, name, declared = self._index, text_of(node), self._names.references[node]
        if declared is None or declared.scope == self._names.root:
            own = [it for it in index.within(self._path) if it.name == name and it.kind == "import"]
            found = index.visible(name, self._path)[:MOST_OVERLOADS]
            # A reply may import it again, or not at all, and either will do.
            is_plain = any(it.name == name for it in found)
            is_usual = own and index.dialect.usual_import(node) == own[0].text
            return found if is_plain or is_usual else own + found
        line = first_line(declared.node)
        if holds(self._function, declared.node) or index.is_masked(self._path, line):
            return []
        closures = [it for it in index.within(self._path) if (it.name, it.line) == (name, line)]
        return closures or list(filter(None, [variable(self._gap.source, declared)]))

    def _member(self, owner: Node, name: str, *, is_called: bool) -> list[DeclaredName]:
        index, holder = self._index, text_of(owner)
        declared = self._names.references.get(owner)
        if holder in (self._receiver, "super"):
            lineage = [it for own in self._own for it in index.lineage(own)]
            if found := index.member(lineage[holder == "super" :], name):
                return found
        elif owner in self._names.references and (
            not declared or declared.scope == self._names.root
        ):
            if found := index.member(known := index.visible(holder, self._path), name):
                return found
            if imported := self._names.imports.get(holder):
                paths = index.dialect.paths_of(imported.module, self._path, index.project)
                if imported.name in ("*", "default") or not paths:
                    return index.exported(name, paths)[:MOST_OVERLOADS]
            elif not (known or declared):  # one of the language's own
                return []
        if self._is_foreign(declared):
            return []
        found = self._namesakes(name, holder.rpartition(".")[2], is_called=is_called)
        is_guessable = name in index.dialect.everyday or not re.search("[a-z][A-Z_]", name)
        if not (found or is_guessable or index.dialect.is_typed) and index.is_used_elsewhere(name):
            self.undeclared[f"{holder.rpartition('.')[2] * holder[-1:].isalnum()}.{name}"] = None
        return found

    def _is_foreign(self, local: Variable | None) -> bool:
        """Whether it is what a function of some other project gave."""
        declaration = local and nearest(local.node, _DECLARATIONS)
        value = declaration and child(declaration, "right", "value")
        origin = text_of(callee_of(bare(value))).partition(".")[0] if value else ""
        imported, index = self._names.imports.get(origin), self._index
        return bool(
            imported and not index.dialect.paths_of(imported.module, self._path, index.project)
        )

    def _namesakes(self, name: str, holder: str, *, is_called: bool) -> list[DeclaredName]:
        """For an object of unknown type: the member of that name, if one type stands out."""
        members = self._index.named(name, self._index.project.source_paths, None)
        found = {(it.path, it.owner): it for it in reversed(members)}
        hint = holder.strip("_#").lower()
        is_everyday = name in self._index.dialect.everyday  # far likelier that of a list or a text

        def fit(member: DeclaredName) -> tuple[int, bool, bool]:
            owner = member.owner.lower()
            score = (len(hint) > 2 and hint in owner) + (hint == owner)
            score += member.owner in self._words and not is_everyday
            return score, is_called == (member.kind == "function"), member.path == self._path

        best = max(found.values(), key=fit, default=None)
        return [best] if best and (fit(best)[0] or (len(found) == 1 and not is_everyday)) else []
