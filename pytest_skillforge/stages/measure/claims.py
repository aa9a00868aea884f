"""What is worth telling of a function: only what reading it carefully would not show."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pytest_skillforge.languages.probes import Probe, quoted
from pytest_skillforge.repo import source_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.records import Finding, Measurement
from pytest_skillforge.stages.measure.shared_state import SharedState
from skillforge_runtime.base import EntityId
from skillforge_runtime.search import words_of

Evidence = Literal["state", "failure", "caller", "twin"]

_MOST_READERS = 2
# A function that raises the errors of this many others relies on none of them in particular.
_SOURCES_OF_A_COMMON_SITE = 4


class Claim(NamedTuple):
    evidence: Evidence
    text: str
    related: tuple[EntityId, ...]
    test: str = ""
    reads: str = ""


class ClaimRules:
    """Each method gives a claim that a finding would support, once it is confirmed.

    That a line is needed is no news. Who needs it may be, if nothing in the function hints at it.
    """

    def __init__(
        self, context: Context, state: SharedState, measurements: Iterable[Measurement]
    ) -> None:
        self._context, self._state = context, state
        sites = Counter(
            site
            for it in measurements
            for site in {symptom.site for finding in it.breaking for symptom in finding.symptoms}
        )
        self._common_sites = {it for it in sites if sites[it] >= _SOURCES_OF_A_COMMON_SITE}

    def of_state(self, probe: Probe, finding: Finding) -> Claim | None:
        """A distant function reads what the decision stores, or any reads what it resets."""
        test = finding.symptoms[0].test.without_parameters
        readers = self._state.readers(probe, finding.symptoms[0].test)
        is_hidden = probe.resets or any(self._is_unexpected(probe, it.entity) for it in readers)
        if not (
            is_hidden and self._is_subtle(probe, finding) and 0 < len(readers) <= _MOST_READERS
        ):
            return None
        related = tuple(it.entity for it in readers)
        text = (
            f"{_names(probe.entity, related)} {'reads' if len(readers) == 1 else 'read'} "
            f"`{probe.state}`. Without {probe.description}, {test} fails."
        )
        return Claim("state", text, related, test, probe.state)

    def of_failure(self, probe: Probe, finding: Finding) -> Claim | None:
        """Without the decision, another module raises after this function has returned."""
        symptom = finding.symptoms[0]
        is_later = symptom.site and probe.entity not in symptom.stack
        # Who needs a value adjusted in place is hard to see, however many tests fail.
        is_subtle = self._is_subtle(probe, finding) or probe.adjusts
        is_plain = symptom.site in self._common_sites or repr(probe.state) in symptom.message
        if is_plain or not (is_later and is_subtle and self._is_unexpected(probe, symptom.site)):
            return None
        error = quoted(f"{symptom.exception}: {symptom.message}".removesuffix(": "))
        text = (
            f"Without {probe.description} the failure shows up later, in "
            f"{_names(probe.entity, [symptom.site])}: {error}."
        )
        return Claim("failure", text, (symptom.site,), symptom.test.without_parameters)

    def may_serve_a_caller(self, probe: Probe, finding: Finding) -> bool:
        """A case of its arguments that few tests take, and none of the function's own."""
        trace = self._context.trace
        running, reaching = (
            trace.tests_running(probe.entity.path, probe.line),
            trace.tests_reaching(probe.entity),
        )
        is_rare = 3 * len(running) <= len(reaching) and all(
            it.path != reaching[0].path for it in running
        )
        return is_rare and probe.kind == "branch" and probe.taken and probe.reads_an_argument

    def of_caller(self, probe: Probe, finding: Finding) -> Claim | None:
        """That special case is there for one caller in another module."""
        if not finding.callers or len(finding.callers) > 1:
            return None
        caller = finding.callers[0]
        if not (self.may_serve_a_caller(probe, finding) and self._is_unexpected(probe, caller)):
            return None
        test = finding.symptoms[0].test.without_parameters
        name = _names(probe.entity, [caller])
        text = f"{name} relies on {probe.description}: without it {test} fails."
        return Claim("caller", text, (caller,), test)

    def _is_subtle(self, probe: Probe, finding: Finding) -> bool:
        """Whether some tests pass without it, and the one that fails is about other code."""
        own_tests = self._context.trace.tests_reaching(probe.entity)[0].path
        return finding.passed > 0 and finding.symptoms[0].test.path != own_tests

    def _is_unexpected(self, probe: Probe, other: EntityId) -> bool:
        """Whether it is in another file, and no word of its name stands in the probed function."""
        own = probe.entity
        code = source_in(self._context.snapshot, own.path).code_of(own.name)
        hints = set(words_of(f"{own.name} {code}"))
        return other.path != own.path and hints.isdisjoint(words_of(other.name))


def twin_claim(entity: EntityId, twins: Sequence[EntityId]) -> Claim:
    """The words fit an exact copy too, so a small edit to either side changes nothing."""
    names, verb = _names(entity, twins), "has" if len(twins) == 1 else "have"
    text = f"{names} {verb} much the same body, so a fix here may belong there too."
    return Claim("twin", text, tuple(twins))


def _names(subject: EntityId, others: Iterable[EntityId]) -> str:
    return " and ".join(
        f"`{it.name}`" + f" ({it.path})" * (it.path != subject.path) for it in others
    )
