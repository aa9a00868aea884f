"""Which symptoms say something that reading the function would not."""

import re
from enum import IntEnum
from typing import NamedTuple

from pytest_skillforge.measure.results import Finding, Measurement, Symptom
from skillforge_runtime._entities import split_name

_SELF_EVIDENT = re.compile(r"DID NOT (RAISE|WARN)|missing \d+ required|UnboundLocalError")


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


def lessons_of(measurement: Measurement) -> list[Lesson]:
    """One for each distinct way in which the function broke, the most telling first."""
    entity = measurement.entity
    lessons = [
        max(
            (Lesson(_worth(entity, finding, it), finding, it) for it in finding.symptoms),
            key=lambda lesson: lesson.worth,
        )
        for finding in measurement.breaking
    ]
    distinct: dict[tuple[str, ...], Lesson] = {}
    for lesson in sorted(lessons, key=lambda lesson: -lesson.worth):
        symptom = lesson.symptom
        way = (symptom.site, symptom.exception) if symptom.site else (symptom.test_name,)
        distinct.setdefault(way, lesson)
    return list(distinct.values())


def call_paths(measurement: Measurement) -> list[tuple[str, ...]]:
    """The functions above this one in each traceback that passed through it, outermost first."""
    entity = measurement.entity
    stacks = (symptom.stack for finding in measurement.findings for symptom in finding.symptoms)
    paths = (stack[: stack.index(entity)] for stack in stacks if entity in stack)
    return list(dict.fromkeys(filter(None, paths)))


def _worth(entity: str, finding: Finding, symptom: Symptom) -> Worth:
    on_the_stack = entity in symptom.stack
    if _SELF_EVIDENT.search(f"{symptom.exception}: {symptom.message}"):
        return Worth.SELF_EVIDENT
    if finding.kind == "handler" and on_the_stack:  # what it caught is no longer caught
        return Worth.SELF_EVIDENT
    if not symptom.site:
        return Worth.SUBTLE if finding.passed else Worth.PLAIN
    if symptom.site == entity:
        return Worth.PLAIN
    if on_the_stack:
        return Worth.IN_CALLEE
    elsewhere = split_name(symptom.site)[0] != split_name(entity)[0]
    return Worth.IN_OTHER_MODULE if elsewhere else Worth.AFTER_RETURN
