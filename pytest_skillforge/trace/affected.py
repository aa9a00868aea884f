"""Which of the tests that ran on one state of the files a change to those files can affect."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial

from pytest_skillforge.guest.recording.records import (
    ABSENT,
    FOREIGN,
    IMPORTED,
    LISTED,
    READ,
    READER,
    SPAWNED,
    WRITTEN,
    Result,
    Span,
)
from pytest_skillforge.languages.impact import CodeDiff, Edit, Impact, Place
from pytest_skillforge.languages.registry import language_among, language_for
from pytest_skillforge.runners.combined import by_part
from pytest_skillforge.runners.protocol import Runner
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.traced_code import CodeAsTraced, FileChange, SpanIndex
from pytest_skillforge.trace.versions import Versions
from skillforge_runtime.base import TestId

_PROSE = (".md", ".rst", ".txt", "")


def affected_by(
    changes: Mapping[str, FileChange],
    index: SpanIndex,
    results: Sequence[Result],
    versions: Versions,
    roles: FileRoles,
) -> list["Affected"]:
    """One for each runner, so that an edit in one language does not rerun another's tests."""
    groups = by_part(roles.runner, results, lambda it: it.path) or {roles.runner: []}
    return [Affected(index, its, changes, versions, roles, it) for it, its in groups.items()]


class Affected:
    """`tests` are affected. The `direct` ones ran an edited statement or read a changed file."""

    def __init__(
        self,
        index: SpanIndex,
        results: Sequence[Result],
        changes: Mapping[str, FileChange],
        versions: Versions,
        roles: FileRoles,
        runner: Runner,
    ) -> None:
        self.runner = runner
        self._language_of = partial(language_among, runner.extensions)
        self.tests: set[str] = set()
        self.direct: set[str] = set()
        self.reasons: list[str] = []  # for running more than the edited lines call for
        self.everything = False
        self.reloads = False  # whether collecting any test file may go differently
        self.comparisons: dict[str, CodeDiff] = {}
        self.changes = changes
        self.results = results
        self._index, self._versions, self._roles = index, versions, roles
        self._code = CodeAsTraced(index, results, changes, versions, roles, runner.extensions)
        self._edits: list[Edit] = []
        self._names: set[str] = set()
        self._readers: list[Place] = []
        self._own_files: set[str] = set()
        self._of_runs = {
            id for run in {it.run for it in results} for id in index.trace.shares[run].spans
        }
        for path, change in changes.items():
            self._file(path, change)
        if not self.everything and changes:
            self._spread()
        if self.everything:
            self.reloads = True
            self.tests = {it.id for it in results}

    def _file(self, path: str, change: FileChange) -> None:
        reads = [it for it in self._spans(READ + path) if it.digest != change.new]
        if reads:
            self._read(path, reads)
        if ABSENT in change:
            self._listings(path)
        is_needed = any(it.id in self._of_runs and not it.lines for it in self._spans(path))
        language = self._language_of(path)
        if language and (self._code.has_run(path) or change.old == ABSENT):
            old, new = (self._versions.content(path, it) for it in change)
            is_lost = old is None and change.old != ABSENT
            comparison = None if is_lost else language.compare(old or b"", new or b"")
            if comparison is None and self._roles.is_test_file(path):
                comparison = language.compare(old or b"", b"")
            if comparison is not None:
                self.comparisons[path] = comparison
                self._edit(Edit(path, old, new, comparison), is_needed)
            elif is_needed or self._code.has_run(path):
                self._all(f"{path} changed" if is_lost else f"{path} does not parse")
            return
        self._own_files.add(path)
        if is_needed or self.runner.is_config(path):
            self._all(f"{path} changed, and configures the tests")
        elif self._roles.language_of(path) or self._roles.runner.is_config(path):
            return  # source that no test ran, or another runner's
        elif not (reads or self._spans(path) or self._spans(WRITTEN + path)):
            self._unseen(path, change)

    def _edit(self, edit: Edit, is_needed: bool) -> None:
        path, comparison, code = edit.path, edit.comparison, self._code
        comes_or_goes = edit.old is None or edit.new is None
        if comparison.is_cosmetic and not comes_or_goes:
            return
        self._edits.append(edit)
        places = [
            Place(path, it) for it in (*comparison.removed, *(it for _, it in comparison.added))
        ]
        tests = code.tests_running(places)
        self.direct.update(it.id for it in tests)
        if code.is_config(path):
            # A hook may run between the tests, where no line is recorded.
            if comes_or_goes or not all(code.tests_running([it]) for it in places):
                self._all(f"{path} changed, and configures the tests")
        elif is_needed:
            self._all(f"{path} changed, and is loaded before tracing starts")
        elif comes_or_goes and posixpath.basename(path) == "__init__.py":
            self._add(it for it in self.results if it.path.startswith(path[: -len("__init__.py")]))

    def _read(self, path: str, reads: list[Span]) -> None:
        ids = {it.id for it in reads}
        if not ids.isdisjoint(self._of_runs):
            self._all(f"{path} changed, and is read outside the tests")
        tests = self._index.users(self.results, ids)
        self._add(self._index.users(self.results, ids, left_files=True))
        self.direct.update(it.id for it in tests)
        # Test data that one run read several times is not kept from test to test.
        is_reread = max(Counter(it.run for it in tests).values(), default=0) > 1
        if not (is_reread and self._roles.is_test_or_config(path)):
            for name, spans in self._readers_by_name.items():
                data, _, reader = name.rpartition("\0")
                if data == path:
                    digest = self._code.digest(reader)
                    self._readers += [
                        Place(reader, [n]) for it in spans if it.digest == digest for n in it.lines
                    ]

    def _listings(self, path: str) -> None:
        """Of the folder that gains or loses an entry, and those above a folder that is new."""
        while path:
            path = posixpath.dirname(path)
            ids = {it.id for it in self._spans(LISTED + path)}
            if not ids.isdisjoint(self._of_runs):
                self._all(
                    f"the files in {path or 'the root'} changed, and are listed outside the tests"
                )
            self._add(self._index.users(self.results, ids))
            if path in self._lasting_folders:
                break

    def _unseen(self, path: str, change: FileChange) -> None:
        """Compiled code may have opened it, or Python only asked whether it exists."""
        folder, name = posixpath.split(path)
        self._names.add(name)
        if posixpath.splitext(name)[1] not in _PROSE:
            self._names.update(filter(None, folder.split("/")[-1:]))
        above = (path[:at] for at, letter in enumerate(path) if letter == "/")
        if not (
            self._roles.is_test_or_config(path) or any(it in self._code_folders for it in above)
        ):
            return
        beside = {
            span.id
            for other, spans in self._index.marked(READ).items()
            if posixpath.dirname(other) == folder
            for span in spans
        }
        if change.old == ABSENT and (beside or folder not in self._lasting_folders):
            self._add(self._index.users(self.results, beside))
        else:
            self._all(f"{path} changed, and no test was seen to read it")

    def _spread(self) -> None:
        if self._edits or self._names or self._readers:
            language = language_for(f"any{self.runner.extensions[0]}")
            self._apply(
                language.impact(self._edits, sorted(self._names), self._readers, self._code)
            )
        self._add(it for it in self.results if it.path in self._own_files)
        if not self.everything and (self._edits or len(self.comparisons) < len(self.changes)):
            trace = self._index.trace
            foreign, spawned = ({it.id for it in self._spans(mark)} for mark in (FOREIGN, SPAWNED))
            unknown = [
                it
                for it in self.results
                if it.id not in self.tests
                and (
                    (
                        it.partial
                        and (foreign.isdisjoint(it.spans) or not spawned.isdisjoint(it.spans))
                    )
                    or it.outcome == "crashed"
                    or any(trace.shares[id].partial for id in trace.fixtures_of(it))
                )
            ]
            if unknown:
                self._add(unknown)
                self.reasons.append(f"{len(unknown):,} more for starting a process")

    def _apply(self, impact: Impact) -> None:
        code = self._code
        if impact.everything:
            self._all(impact.everything)
            return
        places = (Place(path, [*it]) for path, it in impact.lines.items())
        self._add(code.tests_running(places, left_files=True))
        for sparing, readers in impact.reused.items():
            own = {id for place in sparing for id in code.spans_at(*place)}
            self._add(it for it in code.tests_running(readers) if own.isdisjoint(it.spans))
        importers = {it.id for path in impact.reloaded for it in self._spans(IMPORTED + path)}
        self._add(self._index.users(self.results, importers))
        reloads = any(not code.is_test_file(it) for it in impact.reloaded)
        self.reloads |= reloads
        edited = {it.path for it in self._edits}
        for it in self.results:
            # What an example in the documentation mentions is not looked into.
            is_opaque = (reloads or it.path in edited) and (
                not self._language_of(it.path) or self.runner.is_inline(TestId(it.id))
            )
            if is_opaque or it.path in impact.test_files:
                self.tests.add(it.id)
        if loaded := sorted(edited & impact.reloaded - impact.test_files):
            self.reasons.append(f"{loaded[0]} changed outside its functions")

    def _add(self, results: Iterable[Result]) -> None:
        self.tests.update(it.id for it in results)

    def _all(self, reason: str) -> None:
        if not self.everything:
            self.everything, self.reasons = True, [reason]

    def _spans(self, path: str) -> list[Span]:
        return self._index.by_path.get(path, [])

    @cached_property
    def _readers_by_name(self) -> Mapping[str, list[Span]]:
        return self._index.marked(READER)

    @cached_property
    def _code_folders(self) -> set[str]:
        ran = (
            path
            for path, spans in self._index.by_path.items()
            if self._language_of(path) and path[0] != "<" and any(it.lines for it in spans)
        )
        return set(map(posixpath.dirname, ran))

    @cached_property
    def _lasting_folders(self) -> set[str]:
        """Those that hold a file both before and after."""
        paths = (it for it in self._versions.listing if ABSENT not in self.changes.get(it, ()))
        return {"", *(it[:at] for it in paths for at, letter in enumerate(it) if letter == "/")}
