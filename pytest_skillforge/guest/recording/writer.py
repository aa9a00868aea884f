"""Turning contexts into records, and storing them in batches."""

from __future__ import annotations

import os
import sys
from array import array
from collections.abc import Callable, Iterable, Mapping
from time import monotonic

from .attribution import LineContext, SharedContext
from .database import Database, is_damage
from .hits import Lines, include
from .records import Result, Share, Span, Trace, digest_of, ids
from .repository import CONFIG_FILES, Repository

_SECONDS_BETWEEN_BATCHES = 3


class Writer:
    def __init__(
        self,
        repository: Repository,
        imports: SharedContext,
        folder: str,
        prepare: Callable[[str], None],
    ) -> None:
        self.stored = 0
        self._repository = repository
        self._imports = imports
        self._folder = folder
        self._prepare = prepare
        self._environment = _environment()
        self._whole_files: set[str] = set()
        self._batch = Trace()
        self._fixtures: set[SharedContext] = set()
        self._due = monotonic() + _SECONDS_BETWEEN_BATCHES

    def depend_on(self, paths: Iterable[str]) -> None:
        """Any change to these files outdates the whole run."""
        self._whole_files.update(paths)

    def depend_on_config_above(self, test_files: Iterable[str]) -> None:
        """Depend on every possible configuration file: a new one matters like a changed one."""
        folders = {""}
        for path in test_files:
            while path := path.rpartition("/")[0]:
                folders.add(path + "/")
        self.depend_on(folder + name for folder in folders for name in CONFIG_FILES)

    def spans_of(self, context: LineContext, *whole_files: str) -> array[int]:
        path_of, span_of = self._repository.path_of, self._repository.span
        by_path: Lines = dict.fromkeys(whole_files, ())
        for filename, lines in context.lines.items():
            if path := path_of(filename):
                include(by_path, path, lines)
        return self._keep([span_of(path, lines) for path, lines in by_path.items()])

    def add(self, result: Result, fixtures: Iterable[SharedContext]) -> None:
        self._batch.results[result.id] = result
        self._fixtures.update(fixtures)

    def update(self, fixture: SharedContext) -> None:
        self._fixtures.add(fixture)

    def flush_if_due(self) -> None:
        if monotonic() > self._due:
            try:
                self.flush()
            except Exception:  # a fixture may have replaced the file system; the batch can wait
                self._due = float("inf")
            else:
                self._due = monotonic() + _SECONDS_BETWEEN_BATCHES

    def flush(self) -> None:
        batch = self._batch
        for fixture in self._fixtures:
            batch.shares[fixture.id] = Share(self.spans_of(fixture), fixture.partial)
        imported = self.spans_of(self._imports)
        batch.sources.update(self._repository.take_contents(batch.spans[id] for id in imported))
        imported += self._keep([self._repository.span(path) for path in self._whole_files])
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

    def _keep(self, spans: list[Span]) -> array[int]:
        by_id = {span.id: span for span in spans}
        self._batch.spans.update(by_id)
        return ids(by_id)


def _environment() -> str:
    """A test that passes once a package is installed is fixed, not flaky."""
    names = [name for entry in sys.path if os.path.isdir(entry) for name in _listing(entry)]
    packages = sorted({name for name in names if name.endswith(".dist-info")})
    return digest_of(ascii((sys.version, packages)).encode())


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
