"""Comparing two versions of a Python file, statement by statement."""

import ast
import copy
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from pytest_skillforge.languages.impact import CodeDiff
from pytest_skillforge.languages.python.nodes import (
    Function,
    all_lines,
    is_docstring,
    local_names,
    own_lines,
    own_nodes,
)
from skillforge_runtime.syntax.python.parsing import (
    BLOCKS,
    Definition,
    compiling_alone,
    parse_module,
    statements_in,
)


def compare(old: bytes, new: bytes) -> CodeDiff | None:
    """None unless both compile."""
    before, after = parse_module(old), parse_module(new)
    if before is None or after is None:
        return None
    try:
        with compiling_alone():  # `break` outside a loop parses
            compile(new, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return None
    differ = _Differ(old.splitlines(), new.splitlines())
    try:
        differ.blocks(before.tree, after.tree, range(1, len(old.splitlines()) + 2))
    except RecursionError:
        return None
    return differ.result


class _Differ:
    def __init__(self, old: Sequence[bytes], new: Sequence[bytes]) -> None:
        self._old, self._new = old, new
        self._moved: defaultdict[int, list[int]] = defaultdict(list)
        self._removed: list[range] = []
        self._added: list[tuple[range, range]] = []
        self._documented: list[int] = []
        self._statements: list[range] = []
        self.result = CodeDiff(
            self._moved, self._removed, self._added, self._documented, self._statements
        )

    def blocks(self, old: Any, new: Any, around: range) -> None:
        for name in BLOCKS.intersection(old._fields):
            before, after = getattr(old, name), getattr(new, name)
            if name == "body" and isinstance(old, Definition | ast.Module):
                if _documentation(old) != _documentation(new):
                    self._documented.append(around.start)
                if before and after and is_docstring(before[0]) and is_docstring(after[0]):
                    self._move(own_lines(before[0]), own_lines(after[0]))
                before, after = _without_documentation(before), _without_documentation(after)
            self._block(before, after, around)

    def _block(self, old: list[Any], new: list[Any], around: range) -> None:
        matcher = SequenceMatcher(None, [*map(_key, old)], [*map(_key, new)], autojunk=False)
        for kind, start, end, new_start, new_end in matcher.get_opcodes():
            if kind == "equal":
                for pair in zip(old[start:end], new[new_start:new_end], strict=True):
                    self._pair(*pair)
            else:
                self._replace(old[start:end], new[new_start:new_end], _place(old, start, around))

    def _pair(self, old: Any, new: Any) -> None:
        before, after = all_lines(old), all_lines(new)
        if self._old[before[0] - 1 : before[-1]] == self._new[after[0] - 1 : after[-1]]:
            self._move(before, after)
        elif isinstance(old, Function) and _yields(old) != _yields(new):
            self._replace([old], [new], before)  # callers change without running a line of it
        else:
            self._move(own_lines(old), own_lines(new))
            if statements_in(old):
                self.blocks(old, new, before)
            if isinstance(old, Function):
                self._rescope(old, local_names(old) ^ local_names(new))

    def _rescope(self, old: Function, names: set[str]) -> None:
        """A name that becomes local, or stops being so, changes each statement that uses it."""
        for node in ast.walk(old) if names else ():
            if isinstance(node, ast.Name) and node.id in {*names, "locals", "vars"}:
                self._removed.append(range(node.lineno, node.lineno + 1))

    def _replace(self, old: list[Any], new: list[Any], place: range) -> None:
        self._removed += map(all_lines, old)
        self._added += [(all_lines(it), place) for it in new]
        # Of an altered definition or block, only what differs is new.
        kept = {_key(it) for node in old for it in _inside(node)}
        fresh = (it for node in new for it in _inside(node) if it is node or _key(it) not in kept)
        self._statements += [own_lines(it) for it in fresh if not _is_silent(it)]

    def _move(self, old: range, new: range) -> None:
        for offset, line in enumerate(old):
            self._moved[line].append(new[min(offset, len(new) - 1)])


def _place(block: list[Any], at: int, around: range) -> range:
    """Lines of which one runs whenever execution gets to this position."""
    beside = block[at : at + 1] + block[at - 1 : at] * bool(at)
    return next((all_lines(it) for it in beside if not _is_silent(it)), around)


def _key(node: Any) -> str:
    """The statement without those inside it. Its handlers and cases count as part of it."""
    if not statements_in(node):
        return ast.dump(node)
    head = copy.copy(node)
    for name in BLOCKS.intersection(node._fields):
        keys = [*map(_key, getattr(node, name))] if name in ("handlers", "cases") else []
        setattr(head, name, keys or [name] * bool(name == "finalbody" and node.finalbody))
    return ast.dump(head)


def _inside(node: Any) -> list[Any]:
    return [node, *(it for child in statements_in(node) for it in _inside(child))]


def _is_silent(node: ast.AST) -> bool:
    """Whether the interpreter may report no line for it."""
    return (
        isinstance(node, ast.Global | ast.Nonlocal | ast.Pass)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.AnnAssign) and node.value is None)
    )


def _yields(function: Function) -> bool:
    return any(isinstance(it, ast.Yield | ast.YieldFrom) for it in own_nodes(function))


def _documentation(node: Definition | ast.Module) -> str | None:
    return ast.get_docstring(node, clean=False)


def _without_documentation(body: list[ast.stmt]) -> list[ast.stmt]:
    return body[1:] if body and is_docstring(body[0]) else body
