"""The text of measured skills. Every sentence restates a finding or the trace."""

import itertools
import re
import shlex
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from pytest_skillforge.runners.protocol import Runner
from pytest_skillforge.stages.measure.dependents import Reliance
from pytest_skillforge.stages.measure.records import Finding, Measurement, Symptom
from pytest_skillforge.stages.measure.symptoms import (
    Lesson,
    Worth,
    call_paths,
    is_hidden_dependency,
    lessons_of,
)
from skillforge_runtime.base import EntityId, TestId

_MAX_SYMPTOMS = 3
_MAX_SUBTLE = 2
_MAX_CALLERS = 2
_MAX_DEPENDENTS = 2
_MAX_UNNOTICED = 2
_MAX_CHECKS = 3
# A comparison that pytest did not have to shorten, and that holds more than numbers.
_READABLE_ASSERTION = re.compile(r"assert (?!.*\.\.\.)(?=.*['\"]).* (==|in) .*")


@dataclass(frozen=True)
class SkillText:
    text: str
    related: tuple[EntityId, ...] = ()
    symptoms: str = ""  # more to find it by than the text has room for


class _Names:
    """Names other functions, with a path where it differs from the one before."""

    def __init__(self, subject: EntityId) -> None:
        self._home = self._latest = subject.path
        self.used: dict[EntityId, None] = {}

    def __call__(self, entity: EntityId) -> str:
        path, dotted = entity.path, entity.name
        known = path in (self._home, self._latest) or entity in self.used
        self._latest = path
        self.used[entity] = None
        return f"`{dotted}`" if known else f"`{dotted}` ({path})"


def global_skill(
    measurement: Measurement,
    a_test: TestId,
    runner: Runner,
    sound_files: Container[str] = (),
    outlets: Container[str] = (),
    callers: Iterable[EntityId] = (),
    callees: Iterable[EntityId] = (),
) -> SkillText:
    """`a_test` reaches the function. `sound_files` are test files that are quick and pass.

    `callers` stand in where the tripwire showed none, and `callees` where nothing else is known.
    """
    name = _Names(measurement.entity)
    paths = call_paths(measurement) or [(it,) for it in itertools.islice(callers, _MAX_CALLERS)]
    lines = [_role(paths, name)]
    lines += [_symptom_line(measurement.entity, it, name) for it in _shown(measurement, outlets)]
    if not any(lines) and (called := list(itertools.islice(callees, _MAX_CALLERS))):
        lines.append(f"Calls {' and '.join(map(name, called))}.")
    if measurement.breaking:
        lines.append(f"Check: {_check(measurement.breaking, sound_files, runner)}")
    else:
        seen = (it.test for finding in measurement.findings for it in finding.symptoms)
        lines.append(f"Run by: {runner.command([next(seen, a_test).without_parameters])}")
    symptoms = (it for finding in measurement.breaking for it in finding.symptoms)
    words = dict.fromkeys(f"{it.test_name} {_error(it)}" for it in symptoms)
    return SkillText("\n".join(filter(None, lines)), tuple(name.used), "\n".join(words))


def local_skill(
    measurement: Measurement, outlets: Container[str], reliances: Iterable[Reliance] = ()
) -> SkillText | None:
    name = _Names(measurement.entity)
    callers = {entity for path in call_paths(measurement) for entity in path}
    dependents: dict[str, Reliance | Lesson] = {}
    for reliance in reliances:  # a wrong answer is harder to trace back than an error
        dependents.setdefault(reliance.dependent, reliance)
    for lesson in lessons_of(measurement, outlets):
        if is_hidden_dependency(measurement.entity, lesson, callers):
            dependents.setdefault(lesson.symptom.site, lesson)
    lines = [_keep_line(it, name) for it in list(dependents.values())[:_MAX_DEPENDENTS]]
    unnoticed = [
        it
        for it in measurement.findings
        if it.effect == "unnoticed" and it.base_constructor != "bare"
    ]
    lines += map(_unnoticed_line, unnoticed[:_MAX_UNNOTICED])
    return SkillText("\n".join(lines), tuple(name.used)) if lines else None


def tests_named_in(global_text: str) -> list[TestId]:
    """The ids and files in the command that ends a global skill."""
    _, found, arguments = global_text.rpartition("\n")[2].partition(": pytest ")
    try:
        return (
            [TestId(it) for it in shlex.split(arguments) if not it.startswith("-")] if found else []
        )
    except ValueError:  # edited by a person
        return []


def _role(paths: Sequence[tuple[EntityId, ...]], name: _Names) -> str:
    if not paths:
        return ""
    callers = list(dict.fromkeys(path[-1] for path in paths))[:_MAX_CALLERS]
    entries = [path[0] for path in paths if path[-1] in callers and path[0] not in callers]
    sentence = f"Called by {' and '.join(map(name, callers))}"
    return f"{sentence}; reached from {name(entries[0])}." if entries else f"{sentence}."


def _shown(measurement: Measurement, outlets: Container[str]) -> list[Lesson]:
    """What is worth a line; failing that, one sample of how the function breaks."""
    lessons = lessons_of(measurement, outlets)
    distant = [it for it in lessons if it.worth > Worth.SUBTLE]
    subtle = [it for it in lessons if it.worth == Worth.SUBTLE][:_MAX_SUBTLE]
    plain = [it for it in lessons if it.worth == Worth.PLAIN]
    return (distant + subtle)[:_MAX_SYMPTOMS] or plain[:1]


def _symptom_line(entity: EntityId, lesson: Lesson, name: _Names) -> str:
    _, finding, symptom = lesson
    start = f"Without {finding.description},"
    if symptom.site:
        who = "it" if symptom.site == entity else name(symptom.site)
        return f"{start} {who} raises {_error(symptom)}"
    return f"{start} {_failing(symptom)}"


def _failing(symptom: Symptom) -> str:
    if symptom.exception not in ("AssertionError", "Failed"):
        return f"{symptom.test_name} fails with {_error(symptom)}"
    readable = _READABLE_ASSERTION.fullmatch(symptom.message)
    return f"{symptom.test_name} fails{f': {symptom.message}' if readable else '.'}"


def _keep_line(reason: Reliance | Lesson, name: _Names) -> str:
    finding, symptom = reason.finding, reason.symptom
    start = f"Keep {finding.description}:"
    if isinstance(reason, Lesson):
        return f"{start} without it {name(symptom.site)} raises {_error(symptom)}"
    if reason.attribute:
        readers = " and ".join(map(name, (reason.dependent, *reason.other_readers)))
        verb = "read" if reason.other_readers else "reads"
        return (
            f"{start} {readers} {verb} `self.{reason.attribute}`. Without it "
            f"{finding.passed} tests that run it still pass, but {_failing(symptom)}"
        )
    return (
        f"{start} it serves {name(reason.dependent)}, and no test in {reason.blind_file} runs it. "
        f"Without it {_failing(symptom)}"
    )


def _unnoticed_line(finding: Finding) -> str:
    count = len(finding.tests)
    few = {1: "the one that runs it passes", 2: "both that run it pass"}
    proof = few.get(count, f"all {count} that run it pass")
    # "Traced": not one that was skipped or deselected, nor what a test's subprocess runs.
    return f"No traced test{finding.scope} guards {finding.description}: {proof} without it."


def _error(symptom: Symptom) -> str:
    return f"{symptom.exception}: {symptom.message}" if symptom.message else symptom.exception


def _check(breaking: Sequence[Finding], sound_files: Container[str], runner: Runner) -> str:
    """The one test that notices every probe, or else the fewest files that do."""
    noticing = [[it.test.without_parameters for it in each.symptoms] for each in breaking]
    tests = _cover(noticing)
    if len(tests) > 1:
        files = {test: TestId(test.path) for each in noticing for test in each}
        wider = {
            it: file
            for it, file in files.items()
            if file in sound_files and not runner.is_inline(it)
        }
        tests = _cover([[wider.get(test, test) for test in each] for each in noticing])
    return runner.command(tests[:_MAX_CHECKS])


def _cover(groups: Sequence[Sequence[TestId]]) -> list[TestId]:
    """Few items, one of which is in each group."""
    chosen = []
    while groups:
        [(best, _)] = Counter(it for group in groups for it in dict.fromkeys(group)).most_common(1)
        chosen.append(best)
        groups = [group for group in groups if best not in group]
    return chosen
