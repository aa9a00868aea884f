"""The text of measured skills. Every sentence restates a finding or the trace."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pytest_skillforge.measure.results import Finding, Measurement, Symptom
from skillforge_runtime._entities import split_name

_MAX_SYMPTOMS = 3
_MAX_DEPENDENTS = 2
_MAX_UNNOTICED = 2
_MAX_CHECKS = 3
_PLAIN_PARAMETERS = re.compile(r"[\w .,=+-]{1,24}\]", re.ASCII)


@dataclass(frozen=True)
class Draft:
    text: str
    related: tuple[str, ...] = ()
    symptoms: str = ""  # more to find it by than the text has room for


class _Names:
    """Names other functions, with their path the first time that it is not the subject's own."""

    def __init__(self, subject: str) -> None:
        self._path, _ = split_name(subject)
        self.used: dict[str, None] = {}

    def __call__(self, entity: str) -> str:
        path, dotted = split_name(entity)
        known = path == self._path or entity in self.used
        self.used[entity] = None
        return f"`{dotted}`" if known else f"`{dotted}` ({path})"


def global_skill(measurement: Measurement, reaching: Sequence[str]) -> Draft:
    """`reaching` is the tests that reach the function, most specific first."""
    entity, name = measurement.entity, _Names(measurement.entity)
    broken = _broken(measurement)
    seen = [symptom for finding in measurement.findings for symptom in finding.symptoms]
    lines = [_role(entity, seen, name)]
    lines += [_symptom_line(entity, *it, name) for it in _telling(entity, broken)[:_MAX_SYMPTOMS]]
    if broken:
        lines.append(f"Check: {_command(_covering_tests(broken))}")
    else:
        lines.append(f"Run by: {_command([seen[0].test] if seen else reaching[:1])}")
    words = (f"{_test_name(it.test)} {_error(it)}" for each in broken for it in each.symptoms)
    return Draft("\n".join(filter(None, lines)), tuple(name.used), "\n".join(dict.fromkeys(words)))


def local_skill(measurement: Measurement) -> Draft | None:
    entity, name = measurement.entity, _Names(measurement.entity)
    dependents: dict[str, str] = {}
    for finding, symptom in _telling(entity, _broken(measurement)):
        if _distance(entity, symptom) >= _AFTER_RETURN and len(dependents) < _MAX_DEPENDENTS:
            site = symptom.stack[-1]
            if site not in dependents:
                dependents[site] = (
                    f"Without {finding.description}, the failure comes later, in {name(site)}: "
                    f"{_error(symptom)}"
                )
    unnoticed = [it for it in measurement.findings if it.effect == "unnoticed"]
    lines = [*dependents.values(), *map(_unnoticed_line, unnoticed[:_MAX_UNNOTICED])]
    return Draft("\n".join(lines), tuple(name.used)) if lines else None


def _broken(measurement: Measurement) -> list[Finding]:
    return [it for it in measurement.findings if it.effect == "broke" and it.kind != "tripwire"]


def _role(entity: str, symptoms: Iterable[Symptom], name: _Names) -> str:
    paths = [it.stack[: it.stack.index(entity)] for it in symptoms if entity in it.stack[1:]]
    paths = [path for path in paths if path]
    if not paths:
        return ""
    callers = list(dict.fromkeys(path[-1] for path in paths))[:2]
    sentence = f"Called by {' and '.join(map(name, callers))}"
    entry = paths[0][0]
    return f"{sentence}." if entry in callers else f"{sentence}, under {name(entry)}."


_IN_TEST, _HERE, _IN_CALLEE, _AFTER_RETURN, _AFTER_RETURN_ELSEWHERE = range(5)


def _distance(entity: str, symptom: Symptom) -> int:
    """How far from the probe the failure surfaced."""
    if not symptom.stack:
        return _IN_TEST
    site = symptom.stack[-1]
    if site == entity:
        return _HERE
    if entity in symptom.stack:
        return _IN_CALLEE
    same_file = split_name(site)[0] == split_name(entity)[0]
    return _AFTER_RETURN if same_file else _AFTER_RETURN_ELSEWHERE


def _telling(entity: str, broken: list[Finding]) -> list[tuple[Finding, Symptom]]:
    pairs = [(it, max(it.symptoms, key=lambda each: _distance(entity, each))) for it in broken]
    pairs.sort(key=lambda pair: -_distance(entity, pair[1]))
    return pairs


def _symptom_line(entity: str, finding: Finding, symptom: Symptom, name: _Names) -> str:
    distance = _distance(entity, symptom)
    if distance == _IN_TEST:
        return f"Without {finding.description}: {_test_name(symptom.test)} fails, {_error(symptom)}"
    where = "" if distance == _HERE else f", in {name(symptom.stack[-1])}"
    return f"Without {finding.description}: {_error(symptom)}{where}"


def _unnoticed_line(finding: Finding) -> str:
    return f"No test fails without {finding.description} ({len(finding.tests)} run it)."


def _error(symptom: Symptom) -> str:
    return f"{symptom.exception}: {symptom.message}" if symptom.message else symptom.exception


def _test_name(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[2]


def _covering_tests(broken: list[Finding]) -> list[str]:
    """The fewest tests that between them notice the most probes."""
    left = [list(dict.fromkeys(_runnable(it.test) for it in each.symptoms)) for each in broken]
    chosen: list[str] = []
    while left and len(chosen) < _MAX_CHECKS:
        best = Counter(test for tests in left for test in tests).most_common(1)[0][0]
        chosen.append(best)
        left = [tests for tests in left if best not in tests]
    return chosen


def _runnable(test: str) -> str:
    """Without its parameters the id is shorter, lasts longer, and still runs that case."""
    return test.partition("[")[0]


def _command(tests: Iterable[str]) -> str:
    return shlex.join(["pytest", *map(_runnable, tests)])
