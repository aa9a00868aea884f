"""Which symptoms say something that reading the function would not."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from pytest_skillforge.languages.registry import is_constructor
from pytest_skillforge.stages.measure.records import NO_ENTITY, Finding, Measurement, Symptom
from skillforge_runtime.base import EntityId

_SOURCES_OF_AN_OUTLET = 6
_PASSES_FOR_A_FAILURE = 2
_SELF_EVIDENT = re.compile(r"DID NOT (RAISE|WARN)|missing \d+ required|UnboundLocalError")
_MISSING_ATTRIBUTE = re.compile(r"has no attribute '(\w+)'")


class Worth(IntEnum):
    SELF_EVIDENT = 0  # without the `raise`, nothing is raised
    PLAIN = 1  # the function, or every test of it, fails outright
    SUBTLE = 2  # some tests that run the decision pass without it
    IN_CALLEE = 3
    AFTER_RETURN = 4
    IN_OTHER_MODULE = 5


class Lesson(NamedTuple):
    worth: Worth
    finding: Finding
    symptom: Symptom


def outlets_among(measurements: Iterable[Measurement]) -> set[str]:
    """Functions that raise whatever went wrong elsewhere, and so depend on nothing special."""
    sources: Counter[str] = Counter()
    for measurement in measurements:
        sources.update({it.site for finding in measurement.breaking for it in finding.symptoms})
    return {site for site, count in sources.items() if count >= _SOURCES_OF_AN_OUTLET}


def lessons_of(measurement: Measurement, outlets: Container[str]) -> list[Lesson]:
    """One for each distinct way in which the function broke, the most telling first."""
    lessons = []
    for finding in measurement.breaking:
        symptoms = (
            replace(it, site=NO_ENTITY) if it.site in outlets else it for it in finding.symptoms
        )
        options = (Lesson(_worth(measurement.entity, finding, it), finding, it) for it in symptoms)
        lessons.append(max(options, key=lambda lesson: lesson.worth))
    distinct: dict[tuple[str, ...], Lesson] = {}
    for lesson in sorted(lessons, key=lambda lesson: -lesson.worth):
        symptom = lesson.symptom
        way = (symptom.site, symptom.exception) if symptom.site else (symptom.test_name,)
        distinct.setdefault(way, lesson)
    return list(distinct.values())


def call_paths(measurement: Measurement) -> list[tuple[EntityId, ...]]:
    """The functions above this one when its tripwire fired, outermost first.

    Other tracebacks will not do: handlers catch, wrap and even rewrite them.
    """
    entity = measurement.entity
    stacks = (
        it.stack for each in measurement.findings if each.kind == "tripwire" for it in each.symptoms
    )
    paths = (stack[: stack.index(entity)] for stack in stacks if entity in stack)
    return list(dict.fromkeys(filter(None, paths)))


def is_rarely_noticed(finding: Finding) -> bool:
    """What most of its tests can do without is not the function's plain purpose."""
    return finding.passed >= _PASSES_FOR_A_FAILURE * len(finding.symptoms)


def is_hidden_dependency(entity: EntityId, lesson: Lesson, callers: Container[str]) -> bool:
    """Whether another function needs the decision in a way that is easy to miss."""
    worth, finding, symptom = lesson
    if is_constructor(entity):  # that others need what it stores is no news
        return False
    if worth == Worth.IN_OTHER_MODULE:
        return finding.passed > 0 or finding.kind == "step"
    # That a caller in the same file needs the function's result is plain from the file.
    return (
        worth == Worth.AFTER_RETURN and is_rarely_noticed(finding) and symptom.site not in callers
    )


def is_self_evident(entity: EntityId, finding: Finding, symptom: Symptom) -> bool:
    if finding.kind == "handler" and entity in symptom.stack:  # what it caught is no longer caught
        return True
    missing = _MISSING_ATTRIBUTE.search(symptom.message)
    if missing and missing[1] == finding.assigned:
        return True  # what it no longer sets is missing
    return bool(_SELF_EVIDENT.search(f"{symptom.exception}: {symptom.message}"))


def _worth(entity: EntityId, finding: Finding, symptom: Symptom) -> Worth:
    if is_self_evident(entity, finding, symptom):
        return Worth.SELF_EVIDENT
    if finding.base_constructor and not finding.passed:
        return Worth.SELF_EVIDENT
    if not symptom.site:
        return Worth.SUBTLE if finding.passed else Worth.PLAIN
    if symptom.site == entity:
        return Worth.PLAIN
    if entity in symptom.stack:
        return Worth.IN_CALLEE
    elsewhere = symptom.site.path != entity.path
    return Worth.IN_OTHER_MODULE if elsewhere else Worth.AFTER_RETURN
