"""The edit as a person sees it: the changed functions, and the changed lines that no test ran."""

from collections.abc import Mapping
from functools import cached_property

from pytest_skillforge.check.selection import CheckSelection
from pytest_skillforge.guest.recording.records import Span, Trace
from pytest_skillforge.languages.impact import CodeDiff
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.repo import commit_of, source_in
from pytest_skillforge.repo.git import changed_since
from pytest_skillforge.runners.database_errors import open_database
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.syntax import Entity, innermost, source_file


class EditedCode:
    """Against `since`, or else HEAD; for a file that is the same there, against the old trace."""

    def __init__(self, selection: CheckSelection, since: str | None) -> None:
        self._selection = selection
        self._since = since

    def uncovered(self) -> dict[str, list[int]]:
        found = {}
        for path, (_, comparison) in sorted(self._edits.items()):
            spans = self._spans_in[path] if comparison.statements else ()
            ran = {line for it in spans for line in it.lines}
            if lines := sorted({it.start for it in comparison.statements if ran.isdisjoint(it)}):
                found[path] = lines
        return found

    def reached_by(self, test: TestId) -> list[EntityId]:
        result = self._trace.results.get(test) if self._functions else None
        if result is None:
            return []
        ids = set(result.spans).union(*(self._trace.shares[id].spans for id in result.fixtures))
        return [
            function.id
            for function in self._functions
            if any(
                function.body_first <= line <= function.last
                for span in self._spans_in[function.id.path]
                if span.id in ids
                for line in span.lines
            )
        ]

    @cached_property
    def _edits(self) -> Mapping[str, tuple[bytes, CodeDiff]]:
        selection = self._selection
        versions, revision = selection.versions, self._since or commit_of(selection.root, "HEAD")
        earlier = {
            path: versions.content(path, change.old)
            for affected in selection.staleness.affected
            for path, change in affected.changes.items()
            if path in affected.comparisons
        }
        is_source = selection.roles.is_source
        earlier |= changed_since(selection.root, revision, is_source) if revision else {}
        edits = {}
        for path, old in earlier.items():
            new = selection.tree.read(path) if is_source(path) else None
            if new is not None and (comparison := language_for(path).compare(old or b"", new)):
                edits[path] = old or b"", comparison
        return edits

    @cached_property
    def _functions(self) -> list[Entity]:
        found = []
        for path, (old, comparison) in sorted(self._edits.items()):
            before, now = source_file(path, old), source_in(self._selection.tree, path)
            places = [(before, it) for it in comparison.removed]
            places += [(now, it) for it, _ in comparison.added]
            names = {it.id for file, lines in places if (it := innermost(file.entities, lines[-1]))}
            found += [it for it in now.entities if it.kind == "function" and it.id in names]
        return found

    @cached_property
    def _trace(self) -> Trace:
        with open_database(self._selection.store.folder) as database:
            return database.read()

    @cached_property
    def _spans_in(self) -> Mapping[str, list[Span]]:
        """Of the edited files as they are now."""
        spans: dict[str, list[Span]] = {path: [] for path in self._edits}
        for it in self._trace.spans.values():
            if it.path in spans and it.digest == self._selection.versions.digest_now(it.path):
                spans[it.path].append(it)
        return spans
