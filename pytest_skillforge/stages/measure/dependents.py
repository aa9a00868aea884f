"""Functions that rely on a decision and raise nothing without it: they just answer wrongly."""

from collections.abc import Iterator
from dataclasses import dataclass

from pytest_skillforge.languages.registry import is_constructor
from pytest_skillforge.stages.measure.call_graph import CallGraph
from pytest_skillforge.stages.measure.plan import Target
from pytest_skillforge.stages.measure.records import Finding, Measurement, Symptom
from pytest_skillforge.stages.measure.symptoms import is_rarely_noticed, is_self_evident
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId

_MOST_READERS = 3  # state that more methods read is plain to see
_SPECIAL_CASES = ("branch", "step")


@dataclass(frozen=True)
class Reliance:
    finding: Finding
    symptom: Symptom
    dependent: EntityId
    attribute: str = ""  # the state that the dependent reads; empty where it is a caller
    other_readers: tuple[EntityId, ...] = ()  # the trace cannot tell whose reading mattered
    blind_file: str = ""  # holds the function's most specific test, and none that runs the decision


def reliances_of(
    target: Target, measurement: Measurement, trace: TraceMap, links: CallGraph
) -> Iterator[Reliance]:
    """Shared state first: nothing in the function itself hints at it."""
    entity = measurement.entity
    if is_constructor(entity):  # that methods read what it stores is no news
        return
    silent = [
        (finding, symptom)
        for finding in measurement.breaking
        for symptom in finding.symptoms[:1]
        if not symptom.site and not is_self_evident(entity, finding, symptom)
    ]
    does_more = sum(trial.probe.kind != "tripwire" for trial in target.trials) > 1
    for finding, symptom in silent if does_more else ():  # what a setter sets is no news either
        if not (finding.state and is_rarely_noticed(finding)):
            continue
        readers = tuple(dict.fromkeys(links.readers_of(entity, finding.state, symptom.test)))
        if 0 < len(readers) <= _MOST_READERS:
            yield Reliance(finding, symptom, readers[0], finding.state, readers[1:])
    path = entity.path
    lines = {trial.probe.key: trial.probe.line for trial in target.trials}
    for finding, symptom in silent:
        if finding.kind in _SPECIAL_CASES and finding.key in lines:
            own_file = trace.tests_reaching(entity)[0].path
            if any(it.path == own_file for it in trace.tests_running(path, lines[finding.key])):
                continue
            callers = links.callers_of(entity, symptom.test)
            if caller := next((it for it in callers if it.path != path), None):
                yield Reliance(finding, symptom, caller, blind_file=own_file)
