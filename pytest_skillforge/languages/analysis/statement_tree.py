"""A file as a tree of statements, each without the statements inside it."""

from collections.abc import Callable, Iterator, Set
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from skillforge_runtime.syntax.trees.grammar import first_line, last_line
from skillforge_runtime.syntax.trees.parsing import Parsed

_CASTS = ("as_expression", "satisfies_expression", "non_null_expression")
_LAYOUT = ("comment", "html_comment", "\n", "\0")


class StatementRules(NamedTuple):
    """All sets hold types of nodes."""

    inside: Callable[[Node, Parsed], list[Node] | None]  # the statements, if the node is a block
    token: Callable[[Node, Node], str]  # as it counts, given the node around it; maybe not at all
    transparent: Set[str]  # only their children count, as with parentheses
    annotations: Set[str]  # gone before the code runs
    is_silent: Callable[[Node], bool]  # whether a trace may have no line for the statement
    is_hoisted: Callable[[Node], bool]  # whether it can change statements before it


class StatementNode:
    """A statement, a declaration or a member of a class; or the whole file."""

    def __init__(
        self,
        node: Node,
        parsed: Parsed,
        rules: StatementRules,
        parent: "StatementNode | None" = None,
        in_function: bool = False,
    ) -> None:
        self.node, self.parsed, self.rules = node, parsed, rules
        self.parent, self.in_function = parent, in_function
        self.lines = range(first_line(node), last_line(node) + 1)
        self.is_silent = rules.is_silent(node)

    @property
    def key(self) -> tuple[str, ...]:
        """The same for two statements that do the same, but for the statements inside them."""
        return self._head.key

    @property
    def annotations(self) -> list[str]:
        return self._head.annotations

    @property
    def tokens(self) -> list[Node]:
        """Those that `key` is made of."""
        return self._head.tokens

    @property
    def nodes(self) -> list[Node]:
        """Its own, with annotations."""
        return self._head.nodes

    @property
    def blocks(self) -> "list[list[StatementNode]]":
        return self._head.blocks

    def with_inner(self) -> "Iterator[StatementNode]":
        waiting = [self]
        while waiting:
            yield (statement := waiting.pop())
            waiting += [it for block in reversed(statement.blocks) for it in reversed(block)]

    @cached_property
    def _head(self) -> "_Head":
        rules, grammar = self.rules, self.parsed.grammar
        key: list[str] = []
        head = _Head((), [], [], [], [])
        # With each node: its parent, whether it is in a function, and whether in an annotation.
        waiting: list[tuple[Node, Node, bool, bool] | None] = [
            (self.node, self.node, self.in_function, False)
        ]
        while waiting:
            if (item := waiting.pop()) is None:
                key.append(" end")
                continue
            node, parent, in_function, is_erased = item
            kind = node.type
            if node.is_missing or (kind in _LAYOUT and node != self.node):
                continue
            head.nodes.append(node)
            is_erased = is_erased or kind in rules.annotations or _is_cast(node, parent)
            if kind in grammar.literals or not (node.child_count or node == self.parsed.root):
                if word := rules.token(node, parent):
                    if is_erased:
                        head.annotations.extend([word] * (kind not in (",", "|")))
                    elif kind != ",":  # the end of each item is marked
                        key.append(word)
                        head.tokens.append(node)
                    elif _is_hole(node):
                        key.append(word)
                continue
            children = node.children
            if not is_erased and (inside := rules.inside(node, self.parsed)) is not None:
                head.blocks.append(
                    [StatementNode(it, self.parsed, rules, self, in_function) for it in inside]
                )
                # A case is its label and its statements.
                label = next((at for at, it in enumerate(children) if it.type == ":"), 0)
                children = children[:label] + [it for it in children if it.type in ("{", "}")]
            if not (is_erased or kind in rules.transparent):
                key.append(f" {kind}")
                waiting.append(None)
            in_function = in_function or kind in grammar.functions
            waiting += [(it, node, in_function, is_erased) for it in reversed(children)]
        return head._replace(key=tuple(key))


class _Head(NamedTuple):
    key: tuple[str, ...]
    annotations: list[str]
    tokens: list[Node]
    nodes: list[Node]
    blocks: list[list[StatementNode]]


def _is_cast(node: Node, parent: Node) -> bool:
    """Whether it is what TypeScript adds to a value, or to a parameter that may be left out."""
    if parent.type in _CASTS:
        return node.start_byte != parent.start_byte
    return node.type == "?" and parent.type == "optional_parameter"


def _is_hole(comma: Node) -> bool:
    """As in `[, second]`."""
    return comma.prev_sibling is not None and comma.prev_sibling.type in ("[", ",")
