"""Who calls a function, and who reads what it stores: named in the code, borne out by the trace."""

import ast
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from pytest_skillforge.languages.python.nodes import own_nodes
from pytest_skillforge.languages.python.probes import PythonProbes
from pytest_skillforge.repo.snapshot import Snapshot
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.syntax.python.parsing import split_name

_BUILT_IN_METHODS = frozenset(it for kind in (str, list, dict, set) for it in dir(kind))


class _Use(NamedTuple):
    entity: str
    line: int


class _Uses(NamedTuple):
    calls_to: dict[str, list[_Use]]  # by the function called
    calls_in: dict[str, list[tuple[str, int]]]  # by the caller
    reads: dict[tuple[str, str], list[_Use]]  # by class and attribute


class CallGraph:
    def __init__(self, snapshot: Snapshot, trace: TraceMap, functions: Collection[str]) -> None:
        self._snapshot, self._trace, self._functions = snapshot, trace, functions
        self._reaching = lru_cache(64)(lambda entity: frozenset(trace.tests_reaching(entity)))

    def callers_of(self, entity: str, test: str | None = None) -> Iterator[str]:
        """Perhaps not all. With `test`, those whose call it runs."""
        seen = {entity}
        for use in self._uses.calls_to.get(entity, ()):
            if use.entity not in seen and self._is_call(use, entity, test):
                seen.add(use.entity)
                yield use.entity

    def callees_of(self, entity: str) -> Iterator[str]:
        seen = {entity}
        for callee, line in self._uses.calls_in.get(entity, ()):
            if callee not in seen and self._is_call(_Use(entity, line), callee, None):
                seen.add(callee)
                yield callee

    def readers_of(self, entity: str, attribute: str, test: str) -> Iterator[str]:
        """The other methods of its class, `__init__` aside, in which `test` reads the attribute."""
        lines = self._trace.lines_of(test).get(split_name(entity)[0], frozenset())
        for use in self._uses.reads.get((_owner(entity), attribute), ()):
            if use.entity not in (entity, f"{_owner(entity)}.__init__") and use.line in lines:
                yield use.entity

    def _is_call(self, use: _Use, callee: str, test: str | None) -> bool:
        """A name may mean something else, but hardly if every test of the line gets there."""
        tests = self._trace.tests_running(split_name(use.entity)[0], use.line)
        is_run = test in tests if test else bool(tests)
        return is_run and self._reaching(callee).issuperset(tests)

    @cached_property
    def _uses(self) -> _Uses:
        counts = Counter(map(_called_as, self._functions))
        named = {_called_as(it): it for it in self._trace.reach if counts[_called_as(it)] == 1}
        uses = _Uses(defaultdict(list), defaultdict(list), defaultdict(list))
        for entity, node in self._nodes():
            match node:
                case ast.Call(func=ast.Attribute(attr=name)) if name in _BUILT_IN_METHODS:
                    pass
                case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in named:
                    uses.calls_to[named[name]].append(_Use(entity, node.lineno))
                    uses.calls_in[entity].append((named[name], node.lineno))
                case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Load()):
                    uses.reads[_owner(entity), name].append(_Use(entity, node.lineno))
        return uses

    def _nodes(self) -> Iterator[tuple[str, ast.AST]]:
        for path in sorted({split_name(it)[0] for it in self._trace.reach}):
            file = PythonProbes(path, self._snapshot.read(path) or b"")
            for entity, definitions in file.functions.items():
                for function in definitions if entity in self._trace.reach else ():
                    yield from ((entity, node) for node in own_nodes(function))


def _called_as(entity: str) -> str:
    return split_name(entity)[1].removesuffix(".__init__").rpartition(".")[2]


def _owner(entity: str) -> str:
    path, dotted = split_name(entity)
    return f"{path}::{dotted.rpartition('.')[0]}"
