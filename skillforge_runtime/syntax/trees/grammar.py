"""What the shared code must know of each tree-sitter grammar."""

from collections.abc import Callable, Set
from typing import Literal, NamedTuple

from tree_sitter import Node

Kind = Literal["class", "function"]


class Binding(NamedTuple):
    """The name that a function or class goes by."""

    name: str  # may be dotted; without the definitions around it
    kind: Kind
    outer: Node  # the whole declaration, with `export`, `const` or the key


class DefinitionNode(NamedTuple):
    name: str  # dotted
    kind: Kind
    node: Node  # the function, class or type itself
    outer: Node
    decorators: tuple[Node, ...]  # those that stand before `outer`, and not in it

    @property
    def body(self) -> Node | None:
        """A block, or an arrow function's expression. None for an overload's signature."""
        return self.node.child_by_field_name("body")

    @property
    def first(self) -> int:
        return first_line((*self.decorators, self.outer)[0])

    @property
    def last(self) -> int:
        return last_line(self.outer)


class Grammar(NamedTuple):
    """All sets hold types of nodes."""

    functions: Set[str]  # named or not
    types: Set[str]  # classes and other declarations of a type
    namespaces: Set[str]
    blocks: Set[str]  # their children are statements or members
    literals: Set[str]  # each is one token
    operations: Set[str]  # what parentheses can regroup
    binding: Callable[[Node, bool], Binding | None]  # told whether a function is around the node
    # A token as a formatter cannot change it, given the node around it. Maybe none, or several.
    words: Callable[[Node, Node], list[str]]
    is_idle: Callable[[Node, Node], bool]  # whether a formatter may add, drop or reorder it


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace").replace("\r\n", "\n") if node else ""


def field_text(node: Node, field: str) -> str:
    return text_of(node.child_by_field_name(field))


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    row, column = node.end_point
    return row + 1 if column or row == node.start_point[0] else row


def parts_of(node: Node) -> list[Node]:
    """Its named children, without comments."""
    return [it for it in node.named_children if it.type != "comment"]


def statements_in(block: Node) -> list[Node]:
    """Go's grammar puts a list between a block and its statements."""
    parts = parts_of(block)
    return [it for part in parts for it in (parts_of(part) if _is_list(part) else [part])]


def _is_list(node: Node) -> bool:
    return node.type == "statement_list"
