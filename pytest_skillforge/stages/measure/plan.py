"""Which probes to try, on which tests, and which functions come first."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pytest_skillforge.base.deadline import check_deadline
from pytest_skillforge.languages.probes import Probe
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.repo import Snapshot, git_output, source_in
from pytest_skillforge.stages.measure.prospects import Prospects
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.syntax import SourceFile

# A probe runs on every test that reaches it if they are this few and this quick, else on a sample.
_ALL_TESTS, _ALL_SECONDS = 60, 0.25
_SAMPLE_TESTS, _SAMPLE_SECONDS = 10, 0.05
_RECENT_COMMITS = 500
_PROBES_AT_IMPORT = 2
# What a run costs beyond its tests, in seconds: a warm one, and one that imports anew.
_WARM_SECONDS, _COLD_SECONDS = 0.1, 1.0

# How likely a kind is to show something that reading would not. State and effects act at a
# distance; a refusal says what it is for.
_WEIGHTS = {
    "write": 3.0,
    "step": 3.0,
    "call": 2.5,
    "handler": 2.5,
    "branch": 2.0,
    "clause": 1.5,
    "argument": 1.5,
    "refusal": 1.0,
}


@dataclass(frozen=True)
class ProbeRun:
    probe: Probe
    tests: tuple[TestId, ...]  # in the order in which to run them
    complete: bool  # no other test runs the probe's line
    odds: float  # of a skill, against other probes; 0 where none can come of it
    cost: float  # in seconds, roughly

    @property
    def may_be_unguarded(self) -> bool:
        return self.complete and self.probe.taken and not self.probe.sorts


@dataclass(frozen=True)
class Target:
    entity: EntityId
    trials: tuple[ProbeRun, ...]  # the most promising first
    value: float


@dataclass(frozen=True)
class ProbePlan:
    targets: list[Target]  # most valuable first
    functions: frozenset[EntityId]  # every function in the source, reached or not
    unparsed: frozenset[str]  # paths

    def has_lost(self, entity: EntityId) -> bool:
        """A file that does not parse, as in the middle of an edit, has lost nothing yet."""
        return entity not in self.functions and entity.path not in self.unparsed


def make_plan(
    snapshot: Snapshot,
    trace: TraceMap,
    prospects: Prospects,
    only: Container[EntityId] | None,
    deadline: float = math.inf,
) -> ProbePlan:
    changes = _recent_changes(snapshot)
    doubtful = _lines_of_other_tests(trace)
    targets: list[Target] = []
    functions: set[EntityId] = set()
    unparsed: set[str] = set()
    for path in trace.source_paths:
        file = source_in(snapshot, path)
        if not file.parses:
            unparsed.add(path)
        functions.update(file.functions)
        for entity in file.functions:
            if trace.reach.get(entity) and (only is None or entity in only):
                check_deadline(deadline)
                targets.append(_target(entity, file, trace, prospects, doubtful, changes[path]))
    targets.sort(key=lambda target: (-target.value, target.entity))
    return ProbePlan(targets, frozenset(functions), frozenset(unparsed))


class _Running:
    """The tests that run each line of one file, as a container of the lines that ran."""

    def __init__(self, trace: TraceMap, path: str) -> None:
        self._trace, self._path = trace, path
        self._tests: dict[int, Sequence[TestId]] = {}

    def __getitem__(self, line: int) -> Sequence[TestId]:
        if line not in self._tests:
            self._tests[line] = self._trace.tests_running(self._path, line)
        return self._tests[line]

    def __contains__(self, line: object) -> bool:
        return isinstance(line, int) and bool(self[line])


def _target(
    entity: EntityId,
    file: SourceFile,
    trace: TraceMap,
    prospects: Prospects,
    doubtful: Mapping[str, set[int]],
    changes: int,
) -> Target:
    path = entity.path
    running = _Running(trace, path)
    probes = language_for(path).probes(file, entity, running)

    reach = trace.reach[entity]

    def promise(probe: Probe) -> float:
        special_case = 2 * len(running[probe.line]) <= reach
        return _WEIGHTS[probe.kind] + special_case + 2 * prospects.state.is_read_far_away(probe)

    # A loop that cannot end costs a whole time limit and proves nothing.
    usable = _varied(sorted((it for it in probes if not it.may_hang), key=promise, reverse=True))
    # For what runs at import, the repository must be imported anew: these only fill a gap.
    at_import = [it for it in usable if trace.ran_at_import(path, it.line)]
    warm = [it for it in usable if it not in at_import][: _allowance(len(probes))]
    chosen = warm or at_import[:_PROBES_AT_IMPORT]
    trials = []
    for probe in chosen:
        tests = running[probe.line]
        quick = (
            len(tests) <= _ALL_TESTS and sum(map(trace.passing.__getitem__, tests)) <= _ALL_SECONDS
        )
        complete = (quick or len(tests) == 1) and probe.line not in doubtful.get(path, ())
        complete &= bool(warm)  # any test at all may notice what an import did
        order = list(_spread(tests)) if quick else _sample(tests, trace, _SAMPLE_TESTS)
        witnesses = prospects.witnesses(probe, tests)
        if witnesses and set(witnesses).isdisjoint(order):
            order.append(min(witnesses, key=trace.passing.__getitem__))
        elif witnesses and len(order) == 1 < len(tests):  # another test must be seen to pass
            others = (it for it in tests if it not in order)
            order.insert(0, min(others, key=trace.passing.__getitem__))
        odds = prospects.odds(probe, order, witnesses, complete)
        cost = sum(map(trace.passing.__getitem__, order))
        cost += _WARM_SECONDS if warm else _COLD_SECONDS
        trials.append(ProbeRun(probe, tuple(order), complete, odds, cost))

    value = math.log2(2 + len(probes)) * math.log2(2 + min(reach, 50)) * math.log2(2 + changes)
    if promising := [it for it in trials if it.odds]:
        value *= sum(it.odds for it in promising) / sum(it.cost for it in promising)
    return Target(entity, tuple(trials), value)


def _allowance(decisions: int) -> int:
    return min(2 + decisions // 3, 8)


def _varied(probes: list[Probe]) -> list[Probe]:
    """A branch and its first statement tell much the same, so only one of them is kept."""
    first: dict[tuple[int, bool], Probe] = {}
    for probe in probes:
        first.setdefault((probe.line, probe.kind in ("clause", "handler")), probe)
    return list(first.values())


def _spread(tests: Sequence[TestId]) -> Iterator[TestId]:
    """One case of each parametrised test, then the other cases."""
    seen: set[str] = set()
    later = []
    for test in tests:
        name = test.without_parameters
        if name in seen:
            later.append(test)
        else:
            seen.add(name)
            yield test
    yield from later


def _sample(tests: Sequence[TestId], trace: TraceMap, size: int) -> list[TestId]:
    """The most specific tests that fit the time, and at least one."""
    candidates = list(itertools.islice(_spread(tests), 4 * _SAMPLE_TESTS))
    sample: list[TestId] = []
    seconds = 0.0
    for test in candidates:
        if len(sample) < size and seconds + trace.passing[test] <= _SAMPLE_SECONDS:
            sample.append(test)
            seconds += trace.passing[test]
    return sample or [min(candidates, key=trace.passing.__getitem__)]


def _lines_of_other_tests(trace: TraceMap) -> dict[str, set[int]]:
    """Lines that a failing or flaky test runs: nobody can say what it would have noticed."""
    by_path: dict[str, set[int]] = defaultdict(set)
    for test in trace.tests.keys() - trace.passing.keys():
        for path, lines in trace.lines_of(test).items():
            by_path[path] |= lines
    return by_path


def _recent_changes(snapshot: Snapshot) -> Counter[str]:
    """How many recent commits touched each file: where work was, work will be."""
    if snapshot.commit is None:
        return Counter()
    log = ["log", f"-{_RECENT_COMMITS}", "--format=", "--name-only", "--relative", "--no-renames"]
    paths = git_output(snapshot.root, *log, "-z", snapshot.commit, "--") or b""
    return Counter(paths.decode(errors="replace").split("\0"))
