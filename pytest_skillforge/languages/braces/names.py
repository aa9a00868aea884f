"""Which declaration each name in a file means."""

from collections import defaultdict
from functools import lru_cache

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Dialect, Variable
from pytest_skillforge.languages.braces.nodes import holds, parent_type, parsed
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import text_of
from skillforge_runtime.syntax.trees.parsing import walk

_NAMES = frozenset(
    {"identifier", "type_identifier", "package_identifier", "shorthand_property_identifier"}
    | {"shorthand_property_identifier_pattern"}
)
_NO_USES = ("import_statement", "import_declaration", "package_clause")


class Names:
    def __init__(self, dialect: Dialect, file: SourceFile, root: Node) -> None:
        self.root = root
        self.imports = {it.bound: it for it in dialect.imports(file)}
        nodes = [it for it in walk(self.root, lambda it: it.type not in _NO_USES) if it.is_named]
        self.variables: dict[str, list[Variable]] = defaultdict(list)
        declaring = set()
        for variable in (it for node in nodes for it in dialect.variables_of(node)):
            name, namesakes = text_of(variable.node), self.variables[text_of(variable.node)]
            is_new = all(it.scope != variable.scope for it in namesakes)
            if is_new:
                declaring.add(variable.node)
            # What `require` gives is an import, and `a, err :=` may only set `err` again.
            if is_new and not (variable.scope == self.root and name in self.imports):
                namesakes.append(variable)
        self.references: dict[Node, Variable | None] = {
            it: self._variable(it)
            for it in nodes
            if it.type in _NAMES and it not in declaring and dialect.is_reference(it)
        }
        # The names that no declaration in the file explains. An import may.
        self.free = {text_of(it) for it, variable in self.references.items() if variable is None}

    @property
    def undefined(self) -> set[str]:
        return self.free - self.imports.keys()

    def unread(self) -> list[tuple[Variable, list[Node]]]:
        """The variables that nothing in the file reads, each with the places that set it."""
        uses = defaultdict(list)
        for node, variable in self.references.items():
            uses[variable].append(node)
        return [
            (it, uses[it])
            for name, namesakes in self.variables.items()
            for it in namesakes
            if name != "_" and all(map(_is_set, uses[it]))
        ]

    def _variable(self, name: Node) -> Variable | None:
        namesakes = self.variables.get(text_of(name), ())
        visible = (it for it in namesakes if holds(it.scope, name) and it.since <= name.start_byte)
        return min(visible, key=lambda it: it.scope.end_byte - it.scope.start_byte, default=None)


def names_in(dialect: Dialect, file: SourceFile) -> Names:
    return _names(dialect, file, parsed(file).root)


_names = lru_cache(maxsize=32)(Names)


def _is_set(name: Node) -> bool:
    target = name.parent if name.parent and parent_type(name) == "expression_list" else name
    after = target.next_sibling
    return after is not None and after.type in ("=", ":=")
