"""Parsing with tree-sitter, and finding a file's definitions. The pipeline shares these parses."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache

from tree_sitter import Language, Node, Parser

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.syntax import DIALECTS
from skillforge_runtime.syntax.protocol import Entity
from skillforge_runtime.syntax.trees.go import GO
from skillforge_runtime.syntax.trees.grammar import (
    DefinitionNode,
    field_text,
    first_line,
    statements_in,
)
from skillforge_runtime.syntax.trees.javascript import JAVASCRIPT
from skillforge_runtime.syntax.trees.newer_syntax import readable

_LINES_OF_A_SMALL_ERROR = 3
_SMALLEST_DEFINITION = 3  # in nodes


class Parsed:
    """Offsets are those of `source` as it was given, with any byte order mark and `\\r`."""

    def __init__(self, dialect: str, source: bytes) -> None:
        self.source = source
        self.grammar = GO if dialect == "go" else JAVASCRIPT
        # Go's grammar wants a line end after the last declaration.
        parser = Parser(_language(dialect))
        self.root = parser.parse(source + b"\n").root_node
        if self.root.has_error and (plainer := readable(dialect, source, self.root)) != source:
            self.root = parser.parse(plainer + b"\n").root_node

    @cached_property
    def errors(self) -> list[Node]:
        nodes = walk(self.root, lambda it: it.has_error and not it.is_error)
        return [it for it in nodes if it.is_error or it.is_missing]

    @cached_property
    def is_sound(self) -> bool:
        """Whether its structure can be trusted. Only the compiler knows whether it is valid.

        Grammars lag behind their languages, so an error may be newer syntax.
        """
        return all(map(_is_small, self.errors))

    @cached_property
    def definitions(self) -> tuple[DefinitionNode, ...]:
        """In source order. A function with no name is part of what is around it."""
        grammar, found = self.grammar, []
        waiting = [(self.root, "", False)]
        while waiting:  # not recursive: a chain of calls is as deep as it is long
            node, prefix, in_function = waiting.pop()
            is_function = node.type in grammar.functions
            if is_function or node.type in grammar.types:
                if (binding := grammar.binding(node, in_function)) and binding.name:
                    name, outer = prefix + binding.name, binding.outer
                    found.append(
                        DefinitionNode(name, binding.kind, node, outer, _decorators(outer))
                    )
                    prefix, in_function = f"{name}.", is_function
            elif node.type in grammar.namespaces and field_text(node, "name")[:1] not in "'\"":
                prefix += field_text(node, "name") + "."
            waiting += [
                (it, prefix, in_function)
                for it in reversed(node.named_children)
                if it.descendant_count >= _SMALLEST_DEFINITION
            ]
        return tuple(sorted(found, key=lambda it: it.outer.start_byte))

    @cached_property
    def by_name(self) -> dict[str, list[DefinitionNode]]:
        """Overloads, a getter and its setter, and Go's `init`s share a name."""
        found: dict[str, list[DefinitionNode]] = {}
        for definition in self.definitions:
            found.setdefault(definition.name, []).append(definition)
        return found

    def entities(self, path: str) -> list[Entity]:
        """One for each of `definitions`."""
        return [
            Entity(EntityId.of(path, it.name), it.kind, it.first, self._body_first(it), it.last)
            for it in self.definitions
        ]

    def _body_first(self, definition: DefinitionNode) -> int:
        body = definition.body
        if body is None:
            return definition.last + 1 if definition.kind == "function" else definition.first
        inside = statements_in(body) if body.type in self.grammar.blocks else [body]
        return first_line(inside[0]) if inside else definition.last


def parse(path: str, source: bytes) -> Parsed:
    """Of a Go, JavaScript or TypeScript file. It never fails: see `Parsed.is_sound`."""
    return parse_as(DIALECTS[path.rpartition(".")[2]], source)


@lru_cache(maxsize=32)
def parse_as(dialect: str, source: bytes) -> Parsed:
    parsed = Parsed(dialect, source)
    if dialect == "javascript" and parsed.errors:  # Flow's annotations are much like TypeScript's
        return min(parsed, Parsed("tsx", source), key=lambda it: (not it.is_sound, len(it.errors)))
    return parsed


def walk(node: Node, enters: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """The node and all below it, tokens too, in source order."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if node.child_count and enters(node):
            waiting += reversed(node.children)


@cache
def _language(dialect: str) -> Language:
    if dialect == "go":
        import tree_sitter_go

        return Language(tree_sitter_go.language())
    if dialect == "javascript":
        import tree_sitter_javascript

        return Language(tree_sitter_javascript.language())
    from tree_sitter_typescript import language_tsx, language_typescript

    return Language(language_tsx() if dialect == "tsx" else language_typescript())


def _is_small(error: Node) -> bool:
    tokens = Counter(it.type for it in walk(error))
    return (
        error.end_point[0] - error.start_point[0] < _LINES_OF_A_SMALL_ERROR
        and tokens["{"] + tokens["${"] == tokens["}"]
        and tokens["("] == tokens[")"]
        and tokens["["] == tokens["]"]
        and not (tokens['"'] % 2 or tokens["'"] % 2 or tokens["`"] % 2)
    )


def _decorators(member: Node) -> tuple[Node, ...]:
    """TypeScript's grammar makes a method's decorators its siblings."""
    found: list[Node] = []
    node = member.prev_named_sibling if member.type == "method_definition" else None
    while node and node.type in ("decorator", "comment"):
        found += [node] * (node.type == "decorator")
        node = node.prev_named_sibling
    return tuple(reversed(found))
