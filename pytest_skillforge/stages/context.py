"""What the stages after the trace work with."""

from collections.abc import Iterable
from dataclasses import dataclass

from pytest_skillforge.base import Funnel, Store
from pytest_skillforge.lab.baseline import Baseline
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.runners.protocol import Runner
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId, TestId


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
        """Every stable test that reaches any of these, in the suite's order."""
        reaching = {test for entity in entities for test in self.trace.tests_reaching(entity)}
        return self.baseline.stable([test for test in self.trace.passing if test in reaching])
