"""The questions that later stages ask of a trace."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from pytest_skillforge.guest.recording.records import Result, Span, Trace
from pytest_skillforge.repo.tree import Tree
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.staleness import Staleness
from skillforge_runtime.syntax.python.parsing import entities_in, split_name


@dataclass(frozen=True)
class TestRecord:
    __test__ = False

    id: str
    outcome: str  # passed, failed, error, skipped, xfailed, xpassed or crashed
    seconds: float
    flaky: bool = False
    partial: str = ""  # why lines may be missing: subprocess, displaced or greenlets


class TraceMap:
    """The current records of some tests. Read-only; indexes are built when first needed."""

    def __init__(
        self,
        trace: Trace,
        tests: Iterable[str],
        tree: Tree,
        layout: FileRoles,
        staleness: Staleness,
    ) -> None:
        self._trace = trace
        self._tree = tree
        self._layout = layout
        self._staleness = staleness
        stored = [trace.results[test] for test in tests if test in trace.results]
        self.tests: Mapping[str, TestRecord] = {
            result.id: self._record(result) for result in stored if staleness.is_current(result)
        }
        self.outdated: Sequence[str] = [it.id for it in stored if it.id not in self.tests]
        self.passing: Mapping[str, float] = {
            test.id: test.seconds
            for test in self.tests.values()
            if test.outcome == "passed" and not test.flaky
        }
        self._owners = cache(self._find_owners)
        self._entities = cache(self._find_entities)
        self._specificity = cache(self._find_specificity)
        self._import_lines = cache(self._find_import_lines)
        self._spans_by_function = cache(self._find_spans_by_function)
        self._spans_by_line = cache(self._find_spans_by_line)

    @cached_property
    def source_paths(self) -> Sequence[str]:
        return sorted(filter(self._layout.is_source, self._tree.paths))

    @cached_property
    def set_aside(self) -> Sequence[str]:
        """Source files that passing tests run, but that are no practice material."""
        layout = self._layout
        return sorted(
            path
            for path, spans in self._spans_in.items()
            if path.endswith(".py")
            and any(span.lines for span in spans)
            and not (layout.is_source(path) or layout.is_test_or_config(path))
        )

    @cached_property
    def reach(self) -> Mapping[str, int]:
        """For each function whose body ran, how many passing tests reach it."""
        counts: dict[str, int] = {}
        for path in sorted(filter(self._layout.is_source, self._spans_in)):
            users: dict[str, list[list[str]]] = defaultdict(list)
            for span in self._spans_in[path]:
                for entity in self._entities(span.id):
                    users[entity].append(self._users[span.id])
            counts |= {entity: len(set().union(*users[entity])) for entity in sorted(users)}
        return counts

    def lines_of(self, test: str) -> Mapping[str, frozenset[int]]:
        lines: dict[str, frozenset[int]] = {}
        for span in sorted(self._source_spans(test), key=lambda span: span.path):
            lines[span.path] = lines.get(span.path, frozenset()).union(span.lines)
        return lines

    def entities_of(self, test: str) -> Sequence[str]:
        return sorted({it for span in self._source_spans(test) for it in self._entities(span.id)})

    def tests_reaching(self, entity: str) -> Sequence[str]:
        """For a class or a file, those that reach any function in it."""
        path, dotted = split_name(entity)
        inside = entity + "." if dotted else path + "::"
        return self._ranked(
            span
            for name, spans in self._spans_by_function(path).items()
            if name == entity or name.startswith(inside)
            for span in spans
        )

    def tests_running(self, path: str, line: int) -> Sequence[str]:
        return self._ranked(self._spans_by_line(path).get(line, ()))

    def ran_at_import(self, path: str, line: int) -> bool:
        """Whether the line ran in an import, or otherwise outside any test."""
        return line in self._import_lines(path)

    def is_part_of_a_test(self, entity: str) -> bool:
        """Test functions and classes may sit in source files."""
        path, dotted = split_name(entity)
        return (path, dotted.partition(".")[0]) in self._test_definitions

    def _record(self, result: Result) -> TestRecord:
        reasons = (result.partial, *(self._trace.shares[id].partial for id in result.fixtures))
        flaky = len(set(result.history)) > 1
        return TestRecord(result.id, result.outcome, result.seconds, flaky, max(reasons))

    def _span_ids(self, test: str) -> Iterable[int]:
        result = self._trace.results[test]
        if not result.fixtures:
            return result.spans
        return set(result.spans).union(*(self._trace.shares[id].spans for id in result.fixtures))

    def _source_spans(self, test: str) -> list[Span]:
        spans = map(
            self._trace.spans.__getitem__, self._span_ids(test) if test in self.tests else ()
        )
        return [span for span in spans if span.lines and self._layout.is_source(span.path)]

    def _ranked(self, spans: Iterable[Span]) -> list[str]:
        """Last come the tests that get there only through a fixture that they share."""
        ids, results = {span.id for span in spans}, self._trace.results
        tests: set[str] = set().union(*(self._users[id] for id in ids))
        ranked = sorted(tests, key=self._specificity)
        return sorted(
            ranked, key=lambda it: bool(results[it].fixtures) and ids.isdisjoint(results[it].spans)
        )

    def _find_specificity(self, test: str) -> tuple[int, str]:
        """The less code a test runs, the more it is about each part."""
        return sum(len(span.lines) for span in self._source_spans(test)), test

    @cached_property
    def _users(self) -> Mapping[int, list[str]]:
        users = defaultdict(list)
        for test in self.passing:
            for id in self._span_ids(test):
                users[id].append(test)
        return dict(users)

    @cached_property
    def _spans_in(self) -> Mapping[str, list[Span]]:
        return self._by_path(self._users)

    @cached_property
    def _import_spans_in(self) -> Mapping[str, list[Span]]:
        runs = (share for share in self._trace.shares.values() if share.environment)
        return self._by_path(
            {id for run in runs for id in run.spans} - self._staleness.changed_spans
        )

    @cached_property
    def _test_definitions(self) -> set[tuple[str, str]]:
        """Doctests are left out: they bear a module's name."""
        found = {
            (result.path, result.id.partition("[")[0].partition("::")[2].partition("::")[0])
            for result in self._trace.results.values()
        }
        return {(path, name) for path, name in found if not f"/{path}".endswith(f"/{name}.py")}

    def _by_path(self, ids: Iterable[int]) -> dict[str, list[Span]]:
        found: dict[str, list[Span]] = {}
        for span in map(self._trace.spans.__getitem__, ids):
            found.setdefault(span.path, []).append(span)
        return found

    def _find_spans_by_function(self, path: str) -> Mapping[str, list[Span]]:
        found = defaultdict(list)
        for span in self._spans_in.get(path, ()):
            for entity in self._entities(span.id):
                found[entity].append(span)
        return dict(found)

    def _find_spans_by_line(self, path: str) -> Mapping[int, list[Span]]:
        found = defaultdict(list)
        for span in self._spans_in.get(path, ()):
            for line in span.lines:
                found[line].append(span)
        return dict(found)

    def _find_import_lines(self, path: str) -> frozenset[int]:
        return frozenset().union(*(span.lines for span in self._import_spans_in.get(path, ())))

    def _find_entities(self, id: int) -> frozenset[str]:
        span = self._trace.spans[id]
        return frozenset(filter(None, map(self._owners(span.path).get, span.lines)))

    def _find_owners(self, path: str) -> dict[int, str]:
        """For each line, the innermost function whose body holds it."""
        owners: dict[int, str] = {}
        for entity in entities_in(path, self._tree.read(path) or b"") or ():
            if entity.kind == "function" and not self.is_part_of_a_test(entity.name):
                owners |= dict.fromkeys(range(entity.body_first, entity.last + 1), entity.name)
        return owners
