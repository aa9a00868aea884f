"""What the probes of each function showed, as stored."""

from dataclasses import dataclass, field
from typing import Literal

from pytest_skillforge.base.store import Format, Store
from pytest_skillforge.languages.python.probes import Probe, PythonProbes
from pytest_skillforge.repo.patches import Changes
from pytest_skillforge.repo.snapshot import Snapshot
from skillforge_runtime.syntax.fingerprint import fingerprint_of
from skillforge_runtime.syntax.python.parsing import split_name

STAGE = "measure"

# broke: tests failed that pass without the probe. unnoticed: every test that runs the line passed.
# survived: those that were tried passed. inconclusive: a timeout, a crash, an unreliable test.
Effect = Literal["broke", "unnoticed", "survived", "inconclusive"]


@dataclass(frozen=True)
class Symptom:
    test: str
    exception: str
    message: str
    stack: tuple[str, ...] = ()  # the source functions in the traceback, outermost first
    site: str = ""  # the one that raised; empty where a test did

    @property
    def test_name(self) -> str:
        return self.test.partition("[")[0].rpartition("::")[2]


@dataclass(frozen=True)
class Finding:
    key: str
    kind: str
    description: str
    effect: Effect
    symptoms: tuple[Symptom, ...] = ()
    # The tests that it rests on, each with a digest of its code.
    tests: dict[str, str] = field(default_factory=dict)
    reason: str = ""  # why it is inconclusive
    passed: int = 0  # how many of the tests that were tried passed with the probe
    scope: str = ""  # for `unnoticed`, which tests were selected
    setting: str = ""  # for `unnoticed`, a digest of its tests' files, fixtures and data


@dataclass(frozen=True)
class Measurement:
    entity: str
    fingerprint: str
    findings: tuple[Finding, ...] = ()  # most telling first

    @property
    def breaking(self) -> list[Finding]:
        return [it for it in self.findings if it.effect == "broke" and it.kind != "tripwire"]


# One record for each function, under its entity.
MEASUREMENTS = Format("probes", Measurement, version=1)


@dataclass(frozen=True)
class BreakingProbe:
    """A probe that broke tests, placed in the function as it stands now."""

    probe: Probe
    failing_tests: tuple[str, ...]  # those seen to fail: a run stops after the first few

    @property
    def line(self) -> int:
        return self.probe.line

    @property
    def description(self) -> str:
        """What is switched off, worded to follow "without"."""
        return self.probe.description

    def changes(self, snapshot: Snapshot) -> Changes:
        """The file as if its author had forgotten the decision. Run the tests on it again."""
        from pytest_skillforge.languages.python.omission import omit

        path, _ = split_name(self.probe.entity)
        return {path: omit(self.probe, snapshot.read(path) or b"")}


def breaking_probes(store: Store, snapshot: Snapshot, entity: str) -> list[BreakingProbe]:
    """Most telling first. Empty when the function has changed since it was probed."""
    measurement = store.records(MEASUREMENTS).get(entity)
    if measurement is None:
        return []
    path, _ = split_name(entity)
    source = snapshot.read(path) or b""
    if fingerprint_of(entity, source) != measurement.fingerprint:
        return []
    every_line = range(len(source) + 1)
    probes = {probe.key: probe for probe in PythonProbes(path, source).probes(entity, every_line)}
    return [
        BreakingProbe(probes[finding.key], tuple(symptom.test for symptom in finding.symptoms))
        for finding in measurement.breaking
        if finding.key in probes
    ]
