"""Comparing two versions of a file, statement by statement."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from pytest_skillforge.languages.analysis.statement_tree import StatementNode, StatementRules
from pytest_skillforge.languages.impact import CodeDiff
from skillforge_runtime.syntax.trees.grammar import first_line, last_line
from skillforge_runtime.syntax.trees.parsing import parse_as


def compare(
    old: bytes, new: bytes, dialects: Sequence[str], rules: StatementRules
) -> CodeDiff | None:
    """By the first dialect that reads both best. Statements whose types changed are `documented`.

    An error that both versions have is taken for syntax that the grammar lacks.
    """
    pairs = []
    for dialect in dialects:
        pairs.append((parse_as(dialect, old), parse_as(dialect, new)))
        if not any(it.errors for it in pairs[-1]):
            break
    before, after = min(pairs, key=lambda pair: [(not it.is_sound, len(it.errors)) for it in pair])
    if not (before.is_sound and after.is_sound) or len(after.errors) > len(before.errors):
        return None
    if before.root.is_error or after.root.is_error:
        return None
    differ = _Differ()
    try:
        first, second = (StatementNode(it.root, it, rules) for it in (before, after))
        differ.blocks(first, second)
    except RecursionError:
        return None
    return differ.result()


class _Differ:
    def __init__(self) -> None:
        self._moved: defaultdict[int, set[int]] = defaultdict(set)
        self._removed: list[range] = []
        self._added: list[tuple[range, range]] = []
        self._retyped: list[int] = []
        self._statements: list[range] = []

    def result(self) -> CodeDiff:
        moved = {line: sorted(now) for line, now in self._moved.items()}
        return CodeDiff(moved, self._removed, self._added, self._retyped, self._statements)

    def _pair(self, old: StatementNode, new: StatementNode) -> None:
        if old.node.text == new.node.text:
            self._move(old.lines, new.lines)
            return
        self._moved[old.lines.start].add(new.lines.start)
        for tokens in zip(old.tokens, new.tokens, strict=True):
            self._move(*(range(first_line(it), last_line(it) + 1) for it in tokens))
        if old.annotations != new.annotations:
            self._retyped.append(old.lines.start)
        self.blocks(old, new)

    def blocks(self, old: StatementNode, new: StatementNode) -> None:
        for before, after in zip(old.blocks, new.blocks, strict=True):
            self._block(before, after, old)

    def _block(
        self, old: list[StatementNode], new: list[StatementNode], around: StatementNode
    ) -> None:
        matcher = SequenceMatcher(None, [it.key for it in old], [it.key for it in new], False)
        for kind, start, end, new_start, new_end in matcher.get_opcodes():
            gone, come = old[start:end], new[new_start:new_end]
            if kind == "equal":
                for pair in zip(gone, come, strict=True):
                    self._pair(*pair)
                continue
            self._removed += [it.lines for it in gone]
            self._added += [(it.lines, _place(old, start, around, it)) for it in come]
            # Of an altered function or block, only what differs is new.
            kept = {inner.key for it in gone for inner in it.with_inner()}
            self._statements += [
                inner.lines
                for it in come
                for inner in it.with_inner()
                if inner.in_function and not inner.is_silent
                if inner is it or inner.key not in kept
            ]

    def _move(self, old: range, new: range) -> None:
        for offset, line in enumerate(old):
            self._moved[line].add(new[min(offset, len(new) - 1)])


def _place(
    block: list[StatementNode], at: int, around: StatementNode, added: StatementNode
) -> range:
    """Lines of which one runs whenever the added statement would matter."""
    if added.rules.is_hoisted(added.node):
        while around.parent and around.in_function and added.node.type == "variable_declaration":
            around = around.parent
        return around.lines
    beside = block[at : at + 1] + block[at - 1 : at] * bool(at)
    return next((it.lines for it in beside if not it.is_silent), around.lines)
