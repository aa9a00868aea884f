"""Decisions that no test guards, for the report.

The tests that run a line may all pass without it while a later one fails, through a cache or other
shared state. So the whole suite decides, with many probes at a time.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

from pytest_skillforge.base import Store, run_all
from pytest_skillforge.languages.probes import Probe
from pytest_skillforge.repo import Tree
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.plan import ProbeRun
from pytest_skillforge.stages.measure.records import MEASUREMENTS
from skillforge_runtime.base import EntityId, TestId


class UnguardedLine(NamedTuple):
    entity: EntityId
    line: int
    description: str
    tests: int  # that run it
    selection: str  # the runner arguments, where only a part of the suite was run


def confirm_unguarded(
    context: Context, candidates: Sequence[ProbeRun], deadline: float
) -> dict[Probe, bool]:
    """For each probe that there was time for, whether the whole suite passes with it."""
    lab, everything = context.lab, list(context.trace.passing)
    seconds = context.baseline.seconds(everything)
    known: dict[Probe, bool] = {}
    if not candidates or time.monotonic() + 2 * seconds > deadline:
        return known
    suite = lab.verdict({}, everything, seconds=seconds).passed

    def check(group: Sequence[Probe]) -> None:
        if time.monotonic() + seconds > deadline:
            return
        changes: dict[str, bytes] = {}
        for probe in sorted(group, key=lambda it: -it.start):
            path = probe.entity.path
            changes[path] = probe.apply(changes.get(path) or context.snapshot.read(path) or b"")
        passes = lab.verdict(changes, suite, seconds=seconds, max_failures=1).outcome == "passed"
        if passes or len(group) == 1:
            known.update(dict.fromkeys(group, passes))
        else:
            check(group[::2])
            check(group[1::2])

    run_all(
        "Checking for lines that no test guards",
        check,
        _groups(candidates),
        context.settings.jobs,
    )
    return known


def unguarded_lines(store: Store, tree: Tree) -> list[UnguardedLine]:
    """As they stand in the tree now. Functions that have changed since are left out."""
    lines = []
    for measurement in store.records(MEASUREMENTS).all():
        found = [it for it in measurement.findings if it.effect == "unnoticed" and it.confirmed]
        probes = measurement.probes_in(tree) if found else {}
        lines += [
            UnguardedLine(probe.entity, probe.line, probe.description, len(it.tests), it.scope)
            for it in found
            if (probe := probes.get(it.key))
        ]
    return sorted(lines, key=lambda it: (it.entity.path, it.line))


def _groups(candidates: Sequence[ProbeRun]) -> list[list[Probe]]:
    """No test runs two probes of one group, so none can hide another."""
    groups: list[tuple[list[Probe], set[TestId]]] = []
    for candidate in candidates:
        group = next((it for it in groups if it[1].isdisjoint(candidate.tests)), None)
        if group is None:
            groups.append(group := ([], set()))
        group[0].append(candidate.probe)
        group[1].update(candidate.tests)
    return [probes for probes, _ in groups]
