"""Decisions that no test guards, for the report.

The tests that run a line may all pass without it while a later one fails, through a cache or other
shared state. So the whole suite decides, with many probes at a time.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_skillforge.base import Store, run_all
from pytest_skillforge.base.deadline import OutOfTime
from pytest_skillforge.languages.probes import Probe
from pytest_skillforge.repo import Tree
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.plan import ProbeRun
from pytest_skillforge.stages.measure.records import MEASUREMENTS, STAGE
from pytest_skillforge.stages.measure.search import Search
from pytest_skillforge.stages.measure.work import Work
from skillforge_runtime.base import EntityId, TestId

_SLOWEST_SUITE = 60  # seconds; the check runs all of it dozens of times


class UnguardedLine(NamedTuple):
    entity: EntityId
    line: int
    description: str
    tests: int  # that run it
    selection: str  # the runner arguments, where only a part of the suite was run


def find_unguarded(
    context: Context, search: Search, works: Sequence[Work], deadline: float
) -> bool:
    """Returns whether there was time for all."""
    funnel = context.funnel
    trials = [(work, it) for work in works for it in work.target.trials if it.may_be_unguarded]
    if trials and context.baseline.seconds(context.trace.passing) > _SLOWEST_SUITE:
        funnel.note(
            "Lines that no test guards are looked for only where the tests take under a minute. "
            "To look in a part of the suite, name it after `--`."
        )
        return True
    work_of = {trial.probe: work for work, trial in trials}

    def note(probe: Probe, is_unguarded: bool) -> None:
        work = work_of[probe]
        work.add(context, replace(work.findings[probe.key], confirmed=is_unguarded))
        if is_unguarded:
            funnel.count(STAGE, "lines that no test guards (see `report`)")

    try:
        tried = set(search.untestable)
        left = [(work, it) for work, it in trials if it in work.trials_left() and it not in tried]
        search.try_all("Probing for lines that no test guards", left, deadline)
        unnoticed = [
            trial
            for work, trial in trials
            if (it := work.findings.get(trial.probe.key))
            and it.effect == "unnoticed"
            and it.confirmed is None
        ]
        _confirm(context, unnoticed, note, deadline)
    except OutOfTime:
        funnel.note(
            "Every probe that could give a skill has run, but time ran out for the lines that no "
            "test guards. To carry on, run the same command again."
        )
        return False
    return True


def _confirm(
    context: Context,
    candidates: Sequence[ProbeRun],
    note: Callable[[Probe, bool], None],
    deadline: float,
) -> None:
    """Notes for each probe whether its tests are stable, and the whole suite passes with it."""
    if not candidates:
        return
    context.prove_copy_is_tested()
    stable = set(context.baseline.stable({test for it in candidates for test in it.tests}))
    for candidate in (it for it in candidates if not stable.issuperset(it.tests)):
        note(candidate.probe, False)
    candidates = [it for it in candidates if stable.issuperset(it.tests)]
    lab, everything = context.lab, list(context.trace.passing)
    seconds = context.baseline.seconds(everything)
    suite = lab.verdict({}, everything, seconds=seconds).passed
    noting = threading.Lock()

    def check(group: Sequence[Probe]) -> None:
        changes: dict[str, bytes] = {}
        for probe in sorted(group, key=lambda it: -it.start):
            path = probe.entity.path
            changes[path] = probe.apply(changes.get(path) or context.snapshot.read(path) or b"")
        passes = lab.verdict(changes, suite, seconds=seconds, max_failures=1).outcome == "passed"
        if passes or len(group) == 1:
            with noting:
                for probe in group:
                    note(probe, passes)
        else:
            check(group[::2])
            check(group[1::2])

    title, jobs = "Checking those lines against the whole suite", context.settings.jobs
    run_all(title, check, _groups(candidates), jobs, deadline=deadline)


def unguarded_lines(store: Store, tree: Tree) -> list[UnguardedLine]:
    """As they stand in the tree now. Functions that have changed since are left out."""
    lines = []
    for measurement in store.records(MEASUREMENTS).all():
        found = measurement.unguarded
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
