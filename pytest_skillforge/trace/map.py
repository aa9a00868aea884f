"""The questions that later stages ask of a trace."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import TypeVar

from pytest_skillforge.guest.recording.records import COMMAND, Result, Span
from pytest_skillforge.repo import Tree
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.order import may_depend_on_order
from pytest_skillforge.trace.staleness import Staleness
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.syntax import source_file

K = TypeVar("K")
V = TypeVar("V")

_SPANS_REMEMBERED = 20_000


@dataclass(frozen=True)
class TestRecord:
    __test__ = False

    id: TestId
    outcome: str  # passed, failed, error, skipped, xfailed, xpassed or crashed
    seconds: float
    flaky: bool = False
    partial: str = ""  # why lines may be missing: subprocess, displaced or greenlets
    history: str = ""  # a `p` or an `f` for each recent run of the same code, oldest first


class TraceMap:
    """The current records of some tests. Read-only; indexes are built when first needed."""

    def __init__(
        self,
        tests: Iterable[TestId],
        tree: Tree,
        roles: FileRoles,
        staleness: Staleness,
        *,
        with_outdated: bool = False,
    ) -> None:
        """`with_outdated` counts outdated records too, in the line numbers that they have."""
        self._trace = trace = staleness.trace
        self._tree = tree
        self._roles = roles
        self.runner = roles.runner
        self._staleness = staleness
        stored = [trace.results[test] for test in tests if test in trace.results]
        self.tests: Mapping[TestId, TestRecord] = {
            TestId(result.id): self._record(result)
            for result in stored
            if with_outdated or staleness.is_current(result)
        }
        self.outdated = [TestId(it.id) for it in stored if not staleness.is_current(it)]
        self.passing: Mapping[TestId, float] = {
            test.id: test.seconds
            for test in self.tests.values()
            if test.outcome == "passed" and not test.flaky
        }
        self._owners = cache(self._find_owners)
        self._entities = lru_cache(maxsize=_SPANS_REMEMBERED)(self._find_entities)
        self._import_lines = cache(self._find_import_lines)
        self._spans_by_function = cache(self._find_spans_by_function)

    @cached_property
    def source_paths(self) -> Sequence[str]:
        return sorted(filter(self._roles.is_source, self._tree.paths))

    @cached_property
    def set_aside(self) -> Sequence[str]:
        """Files that passing tests run, but that are vendored, generated or excluded."""
        roles = self._roles
        return sorted(
            path
            for path, spans in self._spans_in.items()
            if roles.language_of(path)
            and any(span.lines for span in spans)
            and not (roles.is_source(path) or roles.is_test_or_config(path))
        )

    @cached_property
    def reach(self) -> Mapping[EntityId, int]:
        """For each function whose body ran, how many passing tests reach it."""
        counts: dict[EntityId, int] = {}
        for path in sorted(filter(self._roles.is_source, self._spans_in)):
            for entity, spans in sorted(self._spans_by_function(path).items()):
                counts[entity] = len(set().union(*self._ranks(spans)))
        return counts

    @cached_property
    def may_depend_on_order(self) -> Set[str]:
        return may_depend_on_order(self._staleness, self._roles)

    def is_current(self, test: TestId) -> bool:
        return self._staleness.is_current(self._trace.results[test])

    def recorded_with(self, command: str) -> set[TestId]:
        """The tests that last ran under this digest of a command, or under an unknown one."""
        trace = self._trace
        others = {
            id for id, it in trace.spans.items() if it.path == COMMAND and it.digest != command
        }
        runs = {it.run for it in trace.results.values()}
        same = {run for run in runs if others.isdisjoint(trace.shares[run].spans)}
        return {test for test in self.tests if trace.results[test].run in same}

    def lines_of(self, test: TestId) -> Mapping[str, frozenset[int]]:
        lines: dict[str, frozenset[int]] = {}
        for span in sorted(self._source_spans(test), key=lambda span: span.path):
            lines[span.path] = lines.get(span.path, frozenset()).union(span.lines)
        return lines

    def lines_reached(self, path: str) -> frozenset[int]:
        """The lines of a file that any passing test runs."""
        return frozenset().union(*(span.lines for span in self._spans_in.get(path, ())))

    def files_of(self, test: TestId) -> set[str]:
        return {span.path for span in self._source_spans(test)}

    def entities_of(self, test: TestId) -> Sequence[EntityId]:
        return sorted({it for span in self._source_spans(test) for it in self._entities(span.id)})

    def tests_reaching(self, entity: EntityId) -> Sequence[TestId]:
        """The passing tests that run it, most specific first; any function of a class or file."""
        spans = self._spans_by_function(entity.path)
        return self._ranked(it for name in spans if name.is_within(entity) for it in spans[name])

    def tests_running(self, path: str, line: int) -> Sequence[TestId]:
        spans = self._spans_in.get(path, ())
        # Only the spans of the line's function can hold it.
        if spans and (owner := self._owners(path, spans[0].digest).get(line)):
            spans = self._spans_by_function(path).get(owner, ())
        return self._ranked(it for it in spans if _holds(it.lines, line))

    def ran_at_import(self, path: str, line: int) -> bool:
        """Whether the line ran in an import, or otherwise outside any test."""
        return line in self._import_lines(path)

    def is_part_of_a_test(self, entity: EntityId) -> bool:
        """Whether it is in a test function or class. Source files may hold those too."""
        return (entity.path, entity.top_name) in self._test_definitions

    def _record(self, result: Result) -> TestRecord:
        trace = self._trace
        reasons = (result.partial, *(trace.shares[id].partial for id in trace.fixtures_of(result)))
        flaky = len(set(result.history)) > 1
        return TestRecord(
            TestId(result.id), result.outcome, result.seconds, flaky, max(reasons), result.history
        )

    def _span_ids(self, test: TestId) -> Iterable[int]:
        result = self._trace.results[test]
        if not (fixtures := self._trace.fixtures_of(result)):
            return result.spans
        return set(result.spans).union(*(self._trace.shares[id].spans for id in fixtures))

    def _source_spans(self, test: TestId) -> list[Span]:
        spans = map(
            self._trace.spans.__getitem__, self._span_ids(test) if test in self.tests else ()
        )
        return [span for span in spans if span.lines and self._roles.is_source(span.path)]

    def _ranked(self, spans: Iterable[Span]) -> list[TestId]:
        """The tests of these spans, most specific first; last, those via a shared fixture."""
        own, shared = self._ranks(spans)
        return list(map(self._by_rank.__getitem__, sorted(own) + sorted(shared - own)))

    def _ranks(self, spans: Iterable[Span]) -> tuple[set[int], set[int]]:
        """Of the tests that run these spans themselves, and of those whose fixtures do."""
        ids = [span.id for span in spans]
        fixtures = {it for id in ids for it in self._fixtures_of.get(id, ())}
        return (
            set[int]().union(*(self._users.get(id, ()) for id in ids)),
            set[int]().union(*map(self._users_of_fixture.__getitem__, fixtures)),
        )

    @cached_property
    def _by_rank(self) -> list[TestId]:
        """The passing tests, most specific first: those that run the fewest lines."""
        is_source = self._roles.is_source
        sizes = {id: len(it.lines) * is_source(it.path) for id, it in self._trace.spans.items()}
        return sorted(
            self.passing, key=lambda it: (sum(map(sizes.__getitem__, self._span_ids(it))), it)
        )

    @cached_property
    def _users(self) -> Mapping[int, list[int]]:
        """For each span, the ranks of the tests that run it themselves."""
        results = map(self._trace.results.__getitem__, self._by_rank)
        return _grouped((id, rank) for rank, it in enumerate(results) for id in it.spans)

    @cached_property
    def _users_of_fixture(self) -> Mapping[int, list[int]]:
        results = map(self._trace.results.__getitem__, self._by_rank)
        return _grouped(
            (id, rank) for rank, it in enumerate(results) for id in self._trace.fixtures_of(it)
        )

    @cached_property
    def _fixtures_of(self) -> Mapping[int, list[int]]:
        """For each span, the fixtures of passing tests that run it."""
        shares = self._trace.shares
        return _grouped((id, it) for it in self._users_of_fixture for id in shares[it].spans)

    @cached_property
    def _spans_in(self) -> Mapping[str, list[Span]]:
        return self._by_path(self._users.keys() | self._fixtures_of.keys())

    @cached_property
    def _import_spans_in(self) -> Mapping[str, list[Span]]:
        runs = (share for share in self._trace.shares.values() if share.environment)
        ran = {id for run in runs for id in run.spans}
        spans, is_of_today = self._trace.spans, self._staleness.is_of_today
        return self._by_path(id for id in ran if is_of_today(spans[id]))

    @cached_property
    def _test_definitions(self) -> set[tuple[str, str]]:
        tests = ((it.path, TestId(it.id).without_parameters) for it in self._trace.results.values())
        return {
            (path, it.name.partition("::")[0])
            for path, it in tests
            if not self.runner.is_inline(it)
        }

    def _by_path(self, ids: Iterable[int]) -> dict[str, list[Span]]:
        return _grouped((span.path, span) for span in map(self._trace.spans.__getitem__, ids))

    def _find_spans_by_function(self, path: str) -> Mapping[EntityId, list[Span]]:
        spans = self._spans_in.get(path, ())
        return _grouped((entity, span) for span in spans for entity in self._entities(span.id))

    def _find_import_lines(self, path: str) -> frozenset[int]:
        return frozenset().union(*(span.lines for span in self._import_spans_in.get(path, ())))

    def _find_entities(self, id: int) -> frozenset[EntityId]:
        span = self._trace.spans[id]
        owners = self._owners(span.path, span.digest)
        return frozenset(filter(None, {*map(owners.get, span.lines)}))

    def _find_owners(self, path: str, digest: str) -> dict[int, EntityId]:
        """For each line, the innermost function whose body holds it."""
        owners: dict[int, EntityId] = {}
        content = self._staleness.versions.content(path, digest) if path[0] != "<" else None
        for entity in source_file(path, content or b"").entities:
            if entity.kind == "function" and not self.is_part_of_a_test(entity.id):
                owners |= dict.fromkeys(range(entity.body_first, entity.last + 1), entity.id)
        return owners


def _holds(numbers: Sequence[int], number: int) -> bool:
    at = bisect_left(numbers, number)
    return at < len(numbers) and numbers[at] == number


def _grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)
