"""What the probes of each function showed, as stored."""

from dataclasses import dataclass, field
from typing import Literal

from pytest_skillforge.base import Format, Store
from pytest_skillforge.languages.probes import Probe
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.repo import Changes, Snapshot, Tree, source_in
from skillforge_runtime.base import EntityId, TestId

STAGE = "measure"
NO_ENTITY = EntityId("")

# broke: tests failed that pass without the probe. unnoticed: every test that runs the line passed.
# survived: those that were tried passed. inconclusive: a timeout, a crash, an unreliable test.
Effect = Literal["broke", "unnoticed", "survived", "inconclusive"]


@dataclass(frozen=True)
class Symptom:
    test: TestId
    exception: str
    message: str
    stack: tuple[EntityId, ...] = ()  # the source functions in the traceback, outermost first
    site: EntityId = NO_ENTITY  # the one that raised; empty where a test did


@dataclass(frozen=True)
class Finding:
    key: str
    kind: str
    description: str
    effect: Effect
    symptoms: tuple[Symptom, ...] = ()
    # The tests that it rests on, each with a digest of its code.
    tests: dict[TestId, str] = field(default_factory=dict)
    reason: str = ""  # why it is inconclusive
    passed: int = 0  # how many of the tests that were tried passed with the probe
    scope: str = ""  # for `unnoticed`, which tests were selected
    setting: str = ""  # for `unnoticed`, a digest of its tests' files, fixtures and data
    # For `broke`: its first symptom came again each time. For `unnoticed`: the whole suite passed.
    confirmed: bool | None = None  # None until that was tried
    callers: tuple[EntityId, ...] | None = None  # who led the tests to its line, once asked


@dataclass(frozen=True)
class Measurement:
    entity: EntityId
    fingerprint: str
    findings: tuple[Finding, ...] = ()  # most telling first

    @property
    def breaking(self) -> list[Finding]:
        return [it for it in self.findings if it.effect == "broke"]

    @property
    def unguarded(self) -> list[Finding]:
        return [it for it in self.findings if it.effect == "unnoticed" and it.confirmed]

    def probes_in(self, tree: Tree) -> dict[str, Probe]:
        """By key. Empty when the function has changed since it was probed."""
        file = source_in(tree, self.entity.path)
        if file.fingerprint(self.entity.name) != self.fingerprint:
            return {}
        every_line = range(len(file.content) + 1)
        return {it.key: it for it in language_for(file.path).probes(file, self.entity, every_line)}


# One record for each function, under its entity.
MEASUREMENTS = Format("probes", Measurement)


@dataclass(frozen=True)
class BreakingProbe:
    """A probe that broke tests, placed in the function as it stands now."""

    probe: Probe
    failing_tests: tuple[TestId, ...]  # those seen to fail: a run stops after the first few

    @property
    def line(self) -> int:
        return self.probe.line

    @property
    def description(self) -> str:
        """What is switched off, worded to follow "without"."""
        return self.probe.description

    def changes(self, snapshot: Snapshot) -> Changes:
        """The file as if its author had forgotten the decision. Run the tests on it again."""
        path = self.probe.entity.path
        return {path: language_for(path).omit(source_in(snapshot, path), self.probe)}


def breaking_probes(store: Store, snapshot: Snapshot, entity: EntityId) -> list[BreakingProbe]:
    """Most telling first. Empty when the function has changed since it was probed."""
    measurement = store.records(MEASUREMENTS).get(entity)
    if measurement is None:
        return []
    probes = measurement.probes_in(snapshot)
    return [
        BreakingProbe(probes[finding.key], tuple(symptom.test for symptom in finding.symptoms))
        for finding in measurement.breaking
        if finding.key in probes
    ]
