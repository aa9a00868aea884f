"""What the source and the trace say of a probe before it runs: whether a skill can come of it."""

from collections.abc import Sequence
from functools import cache, lru_cache

from pytest_skillforge.languages.probes import Probe
from pytest_skillforge.repo import Snapshot, source_in
from pytest_skillforge.stages.measure.shared_state import SharedState
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.search import words_of

_MOST_READERS = 2
# Relative odds. The trace shows who reads a state, but not who would raise.
_ODDS_OF_STATE, _ODDS_OF_A_CALLER, _ODDS_OF_A_FAILURE = 8.0, 4.0, 1.0


class Prospects:
    """The conditions of each kind of claim, but for those that only a failure can show."""

    def __init__(self, snapshot: Snapshot, trace: TraceMap) -> None:
        self._snapshot, self._trace = snapshot, trace
        self.state = SharedState(snapshot, trace)
        self._hints = lru_cache(maxsize=64)(self._find_hints)
        self._file_count = cache(lambda test: len(trace.files_of(test)))
        self.own_tests = cache(lambda entity: trace.tests_reaching(entity)[0].path)

    def odds(
        self, probe: Probe, tests: Sequence[TestId], witnesses: Sequence[TestId], complete: bool
    ) -> float:
        """0 where no outcome of these tests would be worth telling."""
        own = self.own_tests(probe.entity)
        # Some tests must pass, and one about other code must fail.
        may_be_subtle = [it for it in tests if it.path != own] if len(tests) > 1 else []
        # Without its handler an error passes through the function, and so is not raised later.
        may_raise_later = probe.kind != "handler" and any(
            self._file_count(it) > 1 for it in (tests if probe.adjusts else may_be_subtle)
        )
        return (
            _ODDS_OF_STATE * (not set(may_be_subtle).isdisjoint(witnesses))
            + _ODDS_OF_A_CALLER * (complete and self.may_serve_a_caller(probe))
            + _ODDS_OF_A_FAILURE * may_raise_later
        )

    def witnesses(self, probe: Probe, running: Sequence[TestId]) -> list[TestId]:
        """The tests about other code in which a hidden reader meets the probe's state."""
        if not (readers := self.state.readers(probe)):
            return []
        own = self.own_tests(probe.entity)
        hidden = set[TestId]().union(
            *(readers[it] for it in readers if probe.resets or self.is_unexpected(probe, it))
        )
        return [
            test
            for test in running
            if test in hidden
            and test.path != own
            and sum(test in tests for tests in readers.values()) <= _MOST_READERS
        ]

    def may_serve_a_caller(self, probe: Probe) -> bool:
        """A case of its arguments that few tests take, and none of the function's own."""
        if not (probe.kind == "branch" and probe.taken and probe.reads_an_argument):
            return False
        running = self._trace.tests_running(probe.entity.path, probe.line)
        own = self.own_tests(probe.entity)
        is_rare = 3 * len(running) <= self._trace.reach[probe.entity]
        return is_rare and all(it.path != own for it in running)

    def is_unexpected(self, probe: Probe, other: EntityId) -> bool:
        """Whether it is in another file, and no word of its name stands in the probed function."""
        own = probe.entity
        return other.path != own.path and self._hints(own).isdisjoint(words_of(other.name))

    def _find_hints(self, entity: EntityId) -> set[str]:
        code = source_in(self._snapshot, entity.path).code_of(entity.name)
        return set(words_of(f"{entity.name} {code}"))
