"""What finding callers takes in any of these languages."""

from collections.abc import Container, Iterator

from tree_sitter import Node

from pytest_skillforge.languages.protocol import Call
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax.trees.grammar import first_line, text_of
from skillforge_runtime.syntax.trees.parsing import Parsed, walk


def tokens_named(parsed: Parsed, names: Container[str]) -> Iterator[Node]:
    return (it for it in walk(parsed.root) if not it.child_count and text_of(it) in names)


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def call_at(token: Node, path: str, parsed: Parsed) -> Call:
    at = token.start_byte
    around = [it for it in parsed.definitions if it.outer.start_byte <= at < it.outer.end_byte]
    return Call(EntityId.of(path, around[-1].name if around else ""), first_line(token))
