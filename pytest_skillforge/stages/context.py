"""What the stages after the trace work with."""

from collections.abc import Iterable
from dataclasses import dataclass

from pytest_skillforge.base import Funnel, Store
from pytest_skillforge.lab.baseline import Baseline
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.repo import Snapshot, source_in
from pytest_skillforge.runners.protocol import Runner
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId, TestId

# Central code is reached by most of a suite, which may take minutes.
_SECONDS_FOR_A_FUNCTION = 5.0


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    snapshot: Snapshot
    trace: TraceMap
    lab: Lab
    baseline: Baseline
    funnel: Funnel

    @property
    def runner(self) -> Runner:
        return self.trace.runner

    def stable_tests_of(self, entities: Iterable[EntityId]) -> list[TestId]:
        """The stable tests that judge an edit to these functions, in the suite's order."""
        chosen = {test for entity in entities for test in self._sample(entity)}
        return self.baseline.stable([test for test in self.trace.passing if test in chosen])

    def _sample(self, entity: EntityId) -> set[TestId]:
        """The most specific test of each line, then of the function while there is time."""
        trace, path = self.trace, entity.path
        definitions = source_in(self.snapshot, path).definitions(entity.name)
        lines = (line for it in definitions for line in range(it.body_first, it.last + 1))
        chosen: set[TestId] = set()
        for tests in sorted((trace.tests_running(path, line) for line in lines), key=len):
            if chosen.isdisjoint(tests):
                chosen.update(tests[:1])
        seconds = _SECONDS_FOR_A_FUNCTION - sum(trace.passing[test] for test in chosen)
        for test in trace.tests_reaching(entity):
            if test not in chosen and trace.passing[test] <= seconds:
                chosen.add(test)
                seconds -= trace.passing[test]
        return chosen
