"""The snapshot's functions as units to rewrite."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from pytest_skillforge.languages.protocol import Language, Project
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.languages.units import Span, Unit, Unreadable
from pytest_skillforge.repo import source_in
from pytest_skillforge.stages.context import Context
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.syntax import SourceFile


class Codebase:
    def __init__(self, context: Context) -> None:
        self.project = Project(context.snapshot, context.trace.source_paths)
        self.habit_scores = cache(self._habit_scores)
        self._context = context
        self._unreadable: set[str] = set()
        self._parsing = threading.Lock()

    def unit(self, entity: EntityId, test: TestId) -> Unit | None:
        """The part of `entity` that `test` runs, or else that its most specific test runs."""
        path, trace = entity.path, self._context.trace
        if not (reaching := trace.tests_reaching(entity)):
            return None
        executed = trace.lines_of(test if test in reaching else reaching[0]).get(path, frozenset())
        return self._read(path, lambda language, file: language.unit(file, entity, executed))

    def block(self, entity: EntityId, lines: Span) -> Unit | None:
        """The statements of `entity` around these lines of its file."""
        return self._read(entity.path, lambda language, file: language.block(file, entity, lines))

    def _read(self, path: str, find: Callable[[Language, SourceFile], Unit | None]) -> Unit | None:
        with self._parsing:
            if path not in self._unreadable:
                try:
                    return find(language_for(path), source_in(self.project.tree, path))
                except Unreadable:
                    self._unreadable.add(path)
                    self._context.funnel.drop("synth", "files that cannot be parsed", path)
        return None

    def units(self, entities: Sequence[EntityId], test: TestId) -> list[Unit]:
        return [unit for entity in entities if (unit := self.unit(entity, test))]

    def _habit_scores(self, path: str) -> Mapping[EntityId, float]:
        return language_for(path).habit_scores(source_in(self.project.tree, path), self.project)
