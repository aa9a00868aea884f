"""Each function's probes, with the findings of this run and those of earlier runs that hold."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from pytest_skillforge.repo import fingerprint_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.plan import ProbePlan, ProbeRun, Target
from pytest_skillforge.stages.measure.records import MEASUREMENTS, Finding, Measurement
from pytest_skillforge.stages.measure.validity import FindingValidity
from skillforge_runtime.base import EntityId


@dataclass
class Work:
    target: Target
    findings: dict[str, Finding]

    @property
    def entity(self) -> EntityId:
        return self.target.entity

    def trials_left(self) -> list[ProbeRun]:
        return [trial for trial in self.target.trials if trial.probe.key not in self.findings]

    def add(self, context: Context, finding: Finding) -> None:
        self.findings[finding.key] = finding
        self.save(context)

    def save(self, context: Context) -> None:
        order = {trial.probe.key: at for at, trial in enumerate(self.target.trials)}
        findings = sorted(self.findings.values(), key=lambda it: order.get(it.key, len(order)))
        fingerprint = fingerprint_in(context.snapshot, self.entity)
        measurement = Measurement(self.entity, fingerprint, tuple(findings))
        context.store.records(MEASUREMENTS).put(self.entity, measurement)


def resume(
    context: Context,
    plan: ProbePlan,
    validity: FindingValidity,
    stored: Mapping[EntityId, Measurement],
    again: Set[EntityId] = frozenset(),
) -> list[Work]:
    """In the plan's order. What the functions in `again` rely on has changed."""
    works = {target.entity: Work(target, {}) for target in plan.targets}
    for entity in sorted(stored.keys() & works.keys()):  # file by file, to parse each once
        before, work = stored[entity], works[entity]
        if before.fingerprint == fingerprint_in(context.snapshot, entity):
            trials = {trial.probe.key: trial for trial in work.target.trials}
            reaching = set(context.trace.tests_reaching(entity))
            work.findings = {
                it.key: it
                for it in before.findings
                if validity.holds(it, trials.get(it.key), reaching)
                and not (entity in again and it.effect == "broke")
            }
        if len(work.findings) < len(before.findings):
            work.save(context)
    return list(works.values())
