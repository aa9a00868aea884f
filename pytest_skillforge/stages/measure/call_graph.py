"""Who calls a function, and who reads what it stores: named in the code, borne out by the trace."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from pytest_skillforge.languages.registry import is_constructor, language_for
from pytest_skillforge.repo import Snapshot, source_in
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId, TestId


class _Use(NamedTuple):
    entity: EntityId
    line: int


class _Uses(NamedTuple):
    calls_to: dict[str, list[_Use]]  # by the function called
    calls_in: dict[str, list[tuple[EntityId, int]]]  # by the caller
    reads: dict[tuple[str, str], list[_Use]]  # by class and attribute


class CallGraph:
    def __init__(
        self, snapshot: Snapshot, trace: TraceMap, functions: Collection[EntityId]
    ) -> None:
        self._snapshot, self._trace, self._functions = snapshot, trace, functions
        self._reaching = lru_cache(64)(lambda entity: frozenset(trace.tests_reaching(entity)))

    def callers_of(self, entity: EntityId, test: TestId | None = None) -> Iterator[EntityId]:
        """Perhaps not all. With `test`, those whose call it runs."""
        seen = {entity}
        for use in self._uses.calls_to.get(entity, ()):
            if use.entity not in seen and self._is_call(use, entity, test):
                seen.add(use.entity)
                yield use.entity

    def callees_of(self, entity: EntityId) -> Iterator[EntityId]:
        seen = {entity}
        for callee, line in self._uses.calls_in.get(entity, ()):
            if callee not in seen and self._is_call(_Use(entity, line), callee, None):
                seen.add(callee)
                yield callee

    def readers_of(self, entity: EntityId, attribute: str, test: TestId) -> Iterator[EntityId]:
        """The other methods of its class, constructor aside, in which `test` reads it."""
        lines = self._trace.lines_of(test).get(entity.path, frozenset())
        for use in self._uses.reads.get((entity.parent, attribute), ()):
            if use.entity != entity and not is_constructor(use.entity) and use.line in lines:
                yield use.entity

    def _is_call(self, use: _Use, callee: EntityId, test: TestId | None) -> bool:
        """A name may mean something else, but hardly if every test of the line gets there."""
        tests = self._trace.tests_running(use.entity.path, use.line)
        is_run = test in tests if test else bool(tests)
        return is_run and self._reaching(callee).issuperset(tests)

    @cached_property
    def _uses(self) -> _Uses:
        counts = Counter(map(_called_as, self._functions))
        named = {_called_as(it): it for it in self._trace.reach if counts[_called_as(it)] == 1}
        uses = _Uses(defaultdict(list), defaultdict(list), defaultdict(list))
        for path in sorted({it.path for it in self._trace.reach}):
            for entity, line, kind, name in language_for(path).uses(
                source_in(self._snapshot, path)
            ):
                if entity in self._trace.reach and kind == "read":
                    uses.reads[entity.parent, name].append(_Use(entity, line))
                elif entity in self._trace.reach and name in named:
                    uses.calls_to[named[name]].append(_Use(entity, line))
                    uses.calls_in[entity].append((named[name], line))
        return uses


def _called_as(entity: EntityId) -> str:
    return (entity.parent if is_constructor(entity) else entity).short_name
