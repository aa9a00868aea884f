"""Code as words: its tokens, without comments and whatever a formatter may change.

Fingerprints are committed, so the words must stay the same. They are taken from the source's own
text, never from the names of nodes, which change between versions of a grammar. Any change to
them needs a new `fingerprint_version`.
"""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from skillforge_runtime.syntax.protocol import OWN_NAME, Statement
from skillforge_runtime.syntax.trees.go import receiver_of
from skillforge_runtime.syntax.trees.grammar import Grammar, field_text
from skillforge_runtime.syntax.trees.parsing import Parsed

_PARENTHESES = ("parenthesized_expression", "parenthesized_type")
_SKIPPED = frozenset({"comment", "html_comment", "hash_bang_line", ";"})
_ASSOCIATIVE = frozenset({"&&", "||", "??", "union_type", "intersection_type"})
_CLOSERS = frozenset(")]}>")
# Too common to tell one function from another.
_SHAPE = frozenset({*"()[]{},.:=`", ":=", "=>", "${", "const", "let", "var", "func", "function"})
_END, _END_OF_SIGNATURE = " end", " body"


def normalised(parsed: Parsed, name: str) -> list[Statement] | None:
    if not parsed.is_sound or (name and name not in parsed.by_name):
        return None
    if not name:
        return list(_statements(_words([parsed.root], parsed.grammar, None)))
    statements: list[Statement] = []
    for it in parsed.by_name[name]:
        body = it.body if it.kind == "function" else None
        words = _words([*it.decorators, it.outer], parsed.grammar, body)
        own = _with_own_name(words, name.rpartition(".")[2], receiver_of(it.node)[0] or "this")
        statements += _statements(own)
    return statements


def _words(nodes: Sequence[Node], grammar: Grammar, body: Node | None) -> list[str]:
    words: list[str] = []
    # Each node comes with its parent, and with the operator of which it is an operand.
    waiting: list[tuple[Node, Node, str] | str] = [(it, it, "") for it in reversed(nodes)]
    while waiting:
        if isinstance(item := waiting.pop(), str):
            words.append(item)
            continue
        node, parent, outer = item
        kind = node.type
        if kind in _CLOSERS and words[-1:] == [","]:
            words.pop()
        if kind in _SKIPPED or node.is_missing or grammar.is_idle(node, parent):
            continue
        if node == body:
            words.append(_END_OF_SIGNATURE)
        if kind in grammar.literals or not node.child_count:
            words += filter(str.strip, grammar.words(node, parent))
        elif kind in _PARENTHESES:
            waiting += [(it, parent, outer) for it in reversed(node.children[1:-1])]
        elif kind in grammar.blocks:
            for child in reversed(node.children):
                waiting += [_END, (child, node, "")]
        elif kind in grammar.operations:
            operator = field_text(node, "operator") or kind
            parts = [(it, node, operator) for it in reversed(node.children)]
            # Grouping is written out, so that only the parentheses that change it count.
            is_chain = operator == outer and operator in _ASSOCIATIVE
            waiting += parts if is_chain else [" >", *parts, " <"]
        else:
            waiting += [(it, node, "") for it in reversed(node.children)]
    return words


def _with_own_name(words: list[str], name: str, receiver: str) -> list[str]:
    """Where a rename changes the name too: not in `other.name`."""

    def is_own(at: int) -> bool:
        return words[at - 1] != "." or words[at - 2] == receiver

    start = words.index(_END_OF_SIGNATURE) if _END_OF_SIGNATURE in words else 0
    return [
        OWN_NAME if word == name and (at < start or is_own(at)) else word
        for at, word in enumerate(words)
    ]


def _statements(words: list[str]) -> Iterator[Statement]:
    current: list[str] = []
    for word in [*words, _END]:
        if word not in (_END, _END_OF_SIGNATURE):
            current.append(f" {word}" if word in _SHAPE else word)
        elif current:
            yield Statement(current, is_signature=word == _END_OF_SIGNATURE)
            current = []
