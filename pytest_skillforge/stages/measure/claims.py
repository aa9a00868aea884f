"""What is worth telling of a function: only what reading it carefully would not show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pytest_skillforge.languages.probes import Probe, quoted
from pytest_skillforge.stages.measure.prospects import Prospects
from pytest_skillforge.stages.measure.records import Finding, Measurement
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import Skill

Evidence = Literal["state", "failure", "caller", "twin"]

# A function that raises the errors of this many others relies on none of them in particular.
_SOURCES_OF_A_COMMON_SITE = 4


class Claim(NamedTuple):
    evidence: Evidence
    text: str
    related: tuple[EntityId, ...]
    test: str = ""
    reads: str = ""

    def repeats(self, skill: Skill) -> bool:
        """Whether it states the same fact, with whichever test."""
        return self.text.replace(self.test, skill.test) == skill.text


class ClaimRules:
    """Each method gives a claim that a finding would support, once it is confirmed.

    That a line is needed is no news. Who needs it may be, if nothing in the function hints at it.
    """

    def __init__(self, prospects: Prospects, measurements: Iterable[Measurement]) -> None:
        self._prospects = prospects
        self._sources_of: dict[EntityId, set[EntityId]] = defaultdict(set)  # by site
        for measurement in measurements:
            for finding in measurement.findings:
                self.note(measurement.entity, finding)
        self.in_order = (self.of_failure, self.of_state, self.of_caller)

    def note(self, entity: EntityId, finding: Finding) -> None:
        for symptom in finding.symptoms:
            self._sources_of[symptom.site].add(entity)

    def needs_callers(self, probe: Probe, finding: Finding) -> bool:
        return finding.callers is None and self._prospects.may_serve_a_caller(probe)

    def supports_a_claim(self, probe: Probe, finding: Finding) -> bool:
        return any(rule(probe, finding) for rule in self.in_order)

    def of_state(self, probe: Probe, finding: Finding) -> Claim | None:
        """A distant function reads what the decision stores, or any reads what it resets."""
        witness = finding.symptoms[0].test
        if not (self._is_subtle(probe, finding) and self._prospects.witnesses(probe, [witness])):
            return None
        readers = self._prospects.state.readers(probe)
        related, test = (
            tuple(it for it in readers if witness in readers[it]),
            witness.without_parameters,
        )
        text = (
            f"{_names(probe.entity, related)} {'reads' if len(related) == 1 else 'read'} "
            f"`{probe.state}`. Without {probe.description}, {test} fails."
        )
        return Claim("state", text, related, test, probe.state)

    def of_failure(self, probe: Probe, finding: Finding) -> Claim | None:
        """Without the decision, another module raises after this function has returned."""
        symptom = finding.symptoms[0]
        is_later = symptom.site and probe.entity not in symptom.stack
        # Who needs a value adjusted in place is hard to see, however many tests fail.
        is_subtle = self._is_subtle(probe, finding) or probe.adjusts
        is_common = len(self._sources_of.get(symptom.site, ())) >= _SOURCES_OF_A_COMMON_SITE
        if is_common or repr(probe.state) in symptom.message or not (is_later and is_subtle):
            return None
        # A project may ship test helpers. Their assertion is only a test that failed.
        is_a_test = symptom.exception == "AssertionError" and "assert" in symptom.site.name.lower()
        if is_a_test or not self._prospects.is_unexpected(probe, symptom.site):
            return None
        error = quoted(f"{symptom.exception}: {symptom.message}".removesuffix(": "))
        text = (
            f"Without {probe.description} the failure shows up later, in "
            f"{_names(probe.entity, [symptom.site])}: {error}."
        )
        return Claim("failure", text, (symptom.site,), symptom.test.without_parameters)

    def of_caller(self, probe: Probe, finding: Finding) -> Claim | None:
        """That special case is there for one caller in another module."""
        if not finding.callers or len(finding.callers) > 1:
            return None
        caller = finding.callers[0]
        prospects = self._prospects
        if not (prospects.may_serve_a_caller(probe) and prospects.is_unexpected(probe, caller)):
            return None
        test = finding.symptoms[0].test.without_parameters
        name = _names(probe.entity, [caller])
        text = f"{name} relies on {probe.description}: without it {test} fails."
        return Claim("caller", text, (caller,), test)

    def _is_subtle(self, probe: Probe, finding: Finding) -> bool:
        """Whether some tests pass without it, and the one that fails is about other code."""
        own_tests = self._prospects.own_tests(probe.entity)
        return finding.passed > 0 and finding.symptoms[0].test.path != own_tests


def twin_claim(entity: EntityId, twins: Sequence[EntityId]) -> Claim:
    """The words fit an exact copy too, so a small edit to either side changes nothing."""
    names, verb = _names(entity, twins), "has" if len(twins) == 1 else "have"
    text = f"{names} {verb} much the same body, so a fix here may belong there too."
    return Claim("twin", text, tuple(twins))


def _names(subject: EntityId, others: Iterable[EntityId]) -> str:
    return " and ".join(
        f"`{it.name}`" + f" ({it.path})" * (it.path != subject.path) for it in others
    )
