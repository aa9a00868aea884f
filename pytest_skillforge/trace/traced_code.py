"""The code that some records ran, as a language asks about it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import NamedTuple, TypeVar

from pytest_skillforge.guest.recording.records import IMPORTED, LEFT, Result, Span, Trace
from pytest_skillforge.languages.impact import Impact, Place
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.versions import Versions

T = TypeVar("T")

_MOST_MERGED_RUNS = 3


class FileChange(NamedTuple):
    old: str  # digests
    new: str


class SpanIndex:
    """One trace's spans by path, and the tests behind them."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.by_path: defaultdict[str, list[Span]] = defaultdict(list)
        for span in trace.spans.values():
            self.by_path[span.path].append(span)

    @cached_property
    def of_runs(self) -> Set[int]:
        return {id for it in self.trace.shares.values() if it.environment for id in it.spans}

    def marked(self, mark: str) -> dict[str, list[Span]]:
        return {it[len(mark) :]: spans for it, spans in self.by_path.items() if it.startswith(mark)}

    def users(
        self, results: Iterable[Result], spans: Set[int], *, left_files: bool = False
    ) -> list[Result]:
        """Those that hold one of the spans, themselves or through a shared fixture.

        With `left_files`, also those that read a file which such a test left.
        """
        shares = self.trace.shares

        @cache
        def holds(id: int) -> bool:
            counts = left_files or shares[id].partial != LEFT
            return counts and not spans.isdisjoint(shares[id].spans)

        return [
            it
            for it in (results if spans else ())
            if not spans.isdisjoint(it.spans) or any(map(holds, it.fixtures))
        ]


class CodeAsTraced:
    """`TracedCode` for records that were all made on the same files."""

    def __init__(
        self,
        index: SpanIndex,
        results: Sequence[Result],
        changes: Mapping[str, FileChange],
        versions: Versions,
        roles: FileRoles,
        extensions: tuple[str, ...],
    ) -> None:
        self._extensions = extensions
        self._index, self._results, self._changes = index, results, changes
        self._versions, self._roles = versions, roles
        self.is_test_file = cache(roles.is_test_file)
        self.is_config = roles.runner.is_config
        self.paths_with = cache(self._paths_with)
        self._at_import = cache(lambda path: self._lines(path, index.of_runs))

    def digest(self, path: str, *, new: bool = False) -> str:
        change = self._changes.get(path)
        return change[new] if change else self._versions.digest_now(path)

    def spans_at(self, path: str, lines: Iterable[int]) -> set[int]:
        wanted = set(lines)
        return {it.id for it in self._spans(path) if not wanted.isdisjoint(it.lines)}

    def has_run(self, path: str) -> bool:
        return any(it.lines for it in self._spans(path))

    def tests_running(self, places: Iterable[Place], *, left_files: bool = False) -> list[Result]:
        spans = {id for place in places for id in self.spans_at(*place)}
        return self._index.users(self._results, spans, left_files=left_files)

    def derived(self, path: str, derive: Callable[[str, bytes], T], *, new: bool = False) -> T:
        return self._versions.derived(path, self.digest(path, new=new), derive)

    def has_module(self, name: str) -> bool:
        return name in self._names

    def ran_at_import(self, path: str, lines: Iterable[int]) -> bool:
        return not self._at_import(path).isdisjoint(lines)

    def is_loaded_by_a_test(self, path: str) -> bool:
        return IMPORTED + path in self._index.by_path and self._roles.is_test_or_config(path)

    def ran_once(self, path: str, line: int) -> bool:
        runs = [it.run for it in self.tests_running([Place(path, [line])])]
        # Older runs have been merged into one, so a few tests may share it.
        return len(runs) - len(set(runs)) < _MOST_MERGED_RUNS

    def run_by_affected_tests(self, impact: Impact) -> tuple[int, Callable[[str], set[int]]]:
        tests = self.tests_running(Place(path, [*lines]) for path, lines in impact.lines.items())
        trace = self._index.trace
        shared = (trace.shares[id] for id in {id for it in tests for id in trace.fixtures_of(it)})
        spans: set[int] = set().union(*(it.spans for it in tests), *(it.spans for it in shared))
        return len(tests), lambda path: self._lines(path, spans)

    def _paths_with(self, text: str) -> Sequence[str]:
        wanted = text.encode(errors="replace")
        return [path for path, content in self._contents.items() if wanted in content]

    def _spans(self, path: str) -> list[Span]:
        digest = self.digest(path)
        return [it for it in self._index.by_path.get(path, ()) if it.digest == digest]

    def _lines(self, path: str, among: Set[int]) -> set[int]:
        return set().union(*(it.lines for it in self._spans(path) if it.id in among))

    @cached_property
    def _contents(self) -> Mapping[str, bytes]:
        paths = (
            it
            for it in sorted(self._index.by_path)
            if it[0] != "<" and it.endswith(self._extensions) and self.has_run(it)
        )
        return {it: self._versions.content(it, self.digest(it)) or b"" for it in paths}

    @cached_property
    def _names(self) -> Set[str]:
        paths = (PurePosixPath(it) for it in {*self._contents, *self._changes})
        return {name for it in paths for name in (it.stem, *it.parent.parts)}
