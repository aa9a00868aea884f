"""Turning contexts into records, and storing them in batches."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Mapping
from time import monotonic, process_time

from .attribution import LineContext, SharedContext
from .database import Database, is_damage
from .hits import Lines, include
from .left_files import Author
from .records import (
    IMPORTED,
    LEFT,
    READ,
    Result,
    Share,
    Span,
    Trace,
    ids,
    make_span,
)
from .repository import Repository

_SECONDS_BETWEEN_BATCHES = 3
# Each batch repeats all that the run depends on, so a costly one makes the next wait longer.
_WORK_PER_BATCH = 50  # times the CPU time of the last
_LONGEST_DELAY = 12  # seconds


class Writer:
    def __init__(
        self,
        repository: Repository,
        imports: SharedContext,
        folder: str,
        prepare: Callable[[str], None],
        environment: str,
    ) -> None:
        self.stored = 0
        self._repository = repository
        self._imports = imports
        self._conditions: dict[str, Span | None] = {}
        self._marks: dict[str, Span | None] = {}
        self._given: dict[str, bytes] = {}
        self._folder = folder
        self._prepare = prepare
        self._environment = environment
        self._whole_files: set[str] = set()
        self._batch = Trace()
        self._fixtures: set[SharedContext] = set()
        self._due = monotonic() + _SECONDS_BETWEEN_BATCHES
        self._work_due = 0.0

    def depend_on(self, paths: Iterable[str]) -> None:
        """Any change to these files outdates the whole run."""
        self._whole_files.update(paths)

    def note(self, conditions: Mapping[str, str], sources: Mapping[str, bytes]) -> None:
        """Marks with their digests, to store with the run, and the content behind some."""
        self._conditions.update({mark: make_span(mark, it) for mark, it in conditions.items()})
        self._given.update(sources)

    def spans_of(self, context: LineContext, *whole_files: str) -> array[int]:
        path_of, span_of = self._repository.path_of, self._repository.span
        by_path: Lines = dict.fromkeys(whole_files, ())
        marked = []
        for filename, lines in context.lines.items():
            if filename[0] == "<":
                marked.append(self._marked(filename))
            elif path := path_of(filename):
                include(by_path, path, lines)
        spans = [span_of(path, lines) for path, lines in by_path.items()]
        return self._keep([*spans, *filter(None, marked)])

    def add(self, result: Result, fixtures: Iterable[SharedContext], author: Author | None) -> None:
        batch, ancestors = self._batch, author.ancestors() if author else []
        for it in ancestors:
            if it.id not in batch.shares:
                batch.shares[it.id] = Share(self._keep(it.spans), LEFT)
        if author and author.has_written:
            author.end(ancestors, [batch.spans[id] for id in result.spans])
        result.fixtures.extend(it.id for it in ancestors)
        batch.results[result.id] = result
        self._fixtures.update(fixtures)

    def update(self, fixture: SharedContext) -> None:
        self._fixtures.add(fixture)

    def flush_if_due(self) -> None:
        delay = monotonic() - self._due
        if delay > 0 and (delay > _LONGEST_DELAY or process_time() > self._work_due):
            started = process_time()
            try:
                self.flush()
            except Exception:  # a fixture may have replaced the file system; the batch can wait
                self._due = float("inf")
            else:
                self._due = monotonic() + _SECONDS_BETWEEN_BATCHES
                self._work_due = started + _WORK_PER_BATCH * (process_time() - started)

    def flush(self) -> None:
        batch = self._batch
        for fixture in self._fixtures:
            batch.shares[fixture.id] = Share(self.spans_of(fixture), fixture.partial)
        imported = self.spans_of(self._imports)
        batch.sources.update(self._repository.take_contents(batch.spans.values()))
        imported += self._keep([self._repository.span(path) for path in self._whole_files])
        imported += self._keep(self._of_the_run())
        batch.sources.update(self._given)
        batch.shares[self._imports.id] = Share(imported, environment=self._environment)
        self._prepare(self._folder)
        database = Database(self._folder)
        try:
            database.add(batch, self._repository.digest)
        except Exception as error:
            if not is_damage(error):
                raise
            database.add(batch, self._repository.digest)
        self.stored += len(batch.results)
        self._batch, self._fixtures = Trace(), set()

    def tidy(self, tests_in: Mapping[str, Iterable[str]]) -> None:
        Database(self._folder).tidy(tests_in, self._repository.exists)

    def _marked(self, name: str) -> Span | None:
        if name not in self._marks:
            span: Span | None = make_span(name, "")
            if name.startswith(READ):
                span = make_span(name, self._repository.digest(name[len(READ) :]))
            elif name.startswith(IMPORTED):
                path = self._repository.path_of(name[len(IMPORTED) :])
                span = make_span(IMPORTED + path, "") if path else None
            self._marks[name] = span
        return self._marks[name]

    def _of_the_run(self) -> list[Span]:
        return [it for it in self._conditions.values() if it]

    def _keep(self, spans: list[Span]) -> array[int]:
        by_id = {span.id: span for span in spans}
        self._batch.spans.update(by_id)
        return ids(by_id)
