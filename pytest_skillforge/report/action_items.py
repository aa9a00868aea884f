"""What the reader of the report should act on, each thing with its command."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_skillforge.base import Store
from pytest_skillforge.lab.baseline import BASELINES
from pytest_skillforge.report.function_states import MappedFile
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.search import Match
from skillforge_runtime.skills import Problem

_TESTS_IN_A_COMMAND = 3


@dataclass(frozen=True)
class Chore:
    title: str
    advice: str
    command: str
    items: Sequence[str]


def chores_of(
    store: Store,
    trace: TraceMap,
    files: Sequence[MappedFile],
    skills: Sequence[Match],
    problems: Sequence[Problem],
) -> list[Chore]:
    """The most pressing first."""
    found = (*_of_skills(skills, problems), *_of_tests(store, trace), *_of_code(trace, files))
    return [chore for chore in found if chore.items]


def _of_skills(skills: Sequence[Match], problems: Sequence[Problem]) -> Iterator[Chore]:
    stale = [it for it in skills if it.freshness == "stale" and not it.skill.disabled]
    made = [it.entity for it in stale if not it.skill.curated]
    yield Chore(
        "Stale skills",
        "Their code was rewritten or is gone, so agents no longer get them. Renew or retire them:",
        "skillforge-synth refresh",
        made,
    )
    if curated := [it for it in stale if it.skill.curated]:
        yield Chore(
            "Stale skills that a person wrote, edited or pinned",
            "No run changes these. Pin each that is still true, and use --delete for the rest:",
            f"skillforge-synth skills --pin {shlex.quote(curated[0].skill.id)}",
            [f"{it.skill.id}: {it.entity}" for it in curated],
        )
    yield Chore(
        "Mistakes in skill files",
        "What they affect is not in use. Fix each line, then check:",
        "skillforge-synth status --check",
        list(map(str, problems)),
    )


def _of_tests(store: Store, trace: TraceMap) -> Iterator[Chore]:
    groups: dict[str, list[TestId]] = defaultdict(list)
    for test in trace.tests.values():
        if test.flaky:
            groups["tests that both passed and failed on the same code"].append(test.id)
        elif test.outcome in ("failed", "error", "crashed"):
            groups["failing tests"].append(test.id)
    baseline = store.records(BASELINES).get("latest")
    for id, trouble in baseline.unstable.items() if baseline else ():
        if id in trace.passing:
            groups[trouble.reason].append(id)
    for title, tests in sorted(groups.items()):
        functions = list(dict.fromkeys(test.without_parameters for test in tests))
        yield Chore(
            title.capitalize(),
            "No skill can rest on them. To run "
            + ("them:" if len(functions) <= _TESTS_IN_A_COMMAND else "the first few:"),
            trace.runner.command(functions[:_TESTS_IN_A_COMMAND]),
            tests,
        )
    yield Chore(
        "Tests whose trace is out of date",
        "The code has changed under them, so untested code cannot be told. Trace them again:",
        "skillforge-synth trace",
        trace.outdated,
    )


def _of_code(trace: TraceMap, files: Sequence[MappedFile]) -> Iterator[Chore]:
    if trace.outdated or not trace.tests:
        return
    untested = [
        [EntityId.of(file.path, it.name) for it in file.functions if not it.tests] for file in files
    ]
    if names := [name for names in sorted(untested, key=len, reverse=True) for name in names]:
        yield Chore(
            "Functions that no passing test was seen to run",
            "Nothing can be learned about them until one does. To see who calls one:",
            f"skillforge-synth show {shlex.quote(names[0])}",
            names,
        )
