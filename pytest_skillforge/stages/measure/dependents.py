"""Functions that rely on a decision and raise nothing without it: they just answer wrongly."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pytest_skillforge.stages.measure.call_graph import CallGraph
from pytest_skillforge.stages.measure.plan import Target
from pytest_skillforge.stages.measure.records import Finding, Measurement, Symptom
from pytest_skillforge.stages.measure.symptoms import is_rarely_noticed, is_self_evident
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.syntax.python.parsing import split_name

# `self.x = y` and `self.x.clear()`, but not `self.x.visit()`, nor a plain store under a key.
_CHANGES = "add|append|clear|discard|extend|insert|pop|remove|reset|set|sort|update"
_STATE = {
    "write": re.compile(r"`self\.(\w+)[ :]"),
    "call": re.compile(rf"`self\.(\w+)\.({_CHANGES})\w*\("),
}
_MOST_READERS = 3  # state that more methods read is plain to see
_SPECIAL_CASES = ("branch", "step")


@dataclass(frozen=True)
class Reliance:
    finding: Finding
    symptom: Symptom
    dependent: str
    attribute: str = ""  # the state that the dependent reads; empty where it is a caller
    other_readers: tuple[str, ...] = ()  # the trace cannot tell whose reading mattered
    blind_file: str = ""  # holds the function's most specific test, and none that runs the decision


def reliances_of(
    target: Target, measurement: Measurement, trace: TraceMap, links: CallGraph
) -> Iterator[Reliance]:
    """Shared state first: nothing in the function itself hints at it."""
    entity = measurement.entity
    if entity.endswith(".__init__"):  # that methods read what it stores is no news
        return
    silent = [
        (finding, symptom)
        for finding in measurement.breaking
        for symptom in finding.symptoms[:1]
        if not symptom.site and not is_self_evident(entity, finding, symptom)
    ]
    does_more = sum(trial.probe.kind != "tripwire" for trial in target.trials) > 1
    for finding, symptom in silent if does_more else ():  # what a setter sets is no news either
        state = finding.kind in _STATE and _STATE[finding.kind].match(finding.description)
        if not (state and is_rarely_noticed(finding)):
            continue
        readers = tuple(dict.fromkeys(links.readers_of(entity, state[1], symptom.test)))
        if 0 < len(readers) <= _MOST_READERS:
            yield Reliance(finding, symptom, readers[0], state[1], readers[1:])
    path, _ = split_name(entity)
    lines = {trial.probe.key: trial.probe.line for trial in target.trials}
    for finding, symptom in silent:
        if finding.kind in _SPECIAL_CASES and finding.key in lines:
            own_file = _file_of(trace.tests_reaching(entity)[0])
            if own_file in map(_file_of, trace.tests_running(path, lines[finding.key])):
                continue
            callers = links.callers_of(entity, symptom.test)
            if caller := next((it for it in callers if split_name(it)[0] != path), None):
                yield Reliance(finding, symptom, caller, blind_file=own_file)


def _file_of(test: str) -> str:
    return test.partition("::")[0]
