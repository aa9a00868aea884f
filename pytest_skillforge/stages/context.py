"""What the stages after the trace work with."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pytest_skillforge.base import Funnel, Store
from pytest_skillforge.lab.baseline import Baseline
from pytest_skillforge.lab.preflight import prove_copy_is_tested
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.lab.timed import TimedLab
from pytest_skillforge.repo import Snapshot, source_in
from pytest_skillforge.runners.protocol import Runner
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.time_limit import TimeLimit
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.syntax import Entity

# Central code is reached by most of a suite, which may take minutes.
_SECONDS_FOR_A_FUNCTION = 2.0
_MOST_SPECIFIC = 5


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    snapshot: Snapshot
    trace: TraceMap
    lab: Lab
    baseline: Baseline
    funnel: Funnel
    limit: TimeLimit | None = None  # without one, --max-minutes counts from the start of probing

    @property
    def runner(self) -> Runner:
        return self.trace.runner

    def stable_tests_of(self, entities: Iterable[EntityId]) -> list[TestId]:
        """The stable tests that judge an edit to these functions, in the suite's order."""
        return self.baseline.stable(self.tests_of(entities))

    def tests_of(self, entities: Iterable[EntityId]) -> list[TestId]:
        chosen = {test for entity in entities for test in self._sample(entity)}
        return [test for test in self.trace.passing if test in chosen]

    def _sample(self, entity: EntityId) -> set[TestId]:
        """A specific, quick test for each line; then the most specific while there is time."""
        trace, path = self.trace, entity.path
        definitions = source_in(self.snapshot, path).definitions(entity.name)
        lines = (line for it in definitions for line in range(it.body_first, it.last + 1))
        chosen: set[TestId] = set()
        for tests in sorted((trace.tests_running(path, line) for line in lines), key=len):
            if chosen.isdisjoint(tests):
                chosen.update(sorted(tests[:_MOST_SPECIFIC], key=trace.passing.__getitem__)[:1])
        seconds = _SECONDS_FOR_A_FUNCTION - sum(trace.passing[test] for test in chosen)
        for test in trace.tests_reaching(entity):
            if test not in chosen and trace.passing[test] <= seconds:
                chosen.add(test)
                seconds -= trace.passing[test]
        return chosen

    def until(self, deadline: float) -> "Context":
        """One whose test runs raise `OutOfTime` at the deadline."""
        lab = TimedLab(self.lab, deadline)
        return replace(self, lab=lab, baseline=self.baseline.using(lab))

    def prove_copy_is_tested(self) -> None:
        prove_copy_is_tested(self.lab, self.baseline, self._most_reached())

    def _most_reached(self) -> Iterator[tuple[Entity, Sequence[TestId]]]:
        reach = self.trace.reach
        for name in sorted(reach, key=lambda name: (-reach[name], name)):
            entities = source_in(self.snapshot, name.path).definitions(name.name)
            if len(entities) == 1:
                yield entities[0], self.trace.tests_reaching(name)
