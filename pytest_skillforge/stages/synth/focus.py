"""`--focus` and `--task`: the tests and code that a user asked to practise."""

import os
import posixpath
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, read_user_text
from pytest_skillforge.stages.context import Context
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.codemap import CodeMap

_FUNCTIONS_OF_A_TASK = 10
_POINTERS = 40  # some lead to classes, or to code that no test runs


class Focus:
    def __init__(self, context: Context) -> None:
        settings, self._trace = context.settings, context.trace
        self.is_everything = not settings.is_aimed
        self._tests: set[str] = set()
        self._entities: set[str] = set()
        for target in settings.focus:
            self._add(target)
        # The functions that the task is about, the likeliest first.
        self.of_task = [] if settings.task is None else self._matching(context, settings.task)
        if settings.task is not None:
            self._entities = set(self.of_task)

    def is_named(self, entity: EntityId) -> bool:
        return self.is_everything or entity in self._entities

    def includes(self, test: TestId, entity: EntityId) -> bool:
        return self.is_named(entity) or (test in self._tests and not self.of_task)

    def tests_for(self, entity: EntityId) -> list[TestId]:
        if not (self._tests or self.is_named(entity)):
            return []
        return [test for test in self._trace.tests_reaching(entity) if self.includes(test, entity)]

    def _add(self, target: str) -> None:
        named = EntityId(target)
        place = EntityId.of(posixpath.normpath(named.path.replace("\\", "/")), named.name)
        tests = {test for test in self._trace.passing if test.is_within(place)}
        entities = {entity for entity in self._trace.reach if entity.is_within(place)}
        if not tests and not entities:
            raise SkillForgeError(
                f"--focus {target} names no passing test and no code that one reaches.",
                "Give a path from the repository's root, a test id or an entity. "
                "`skillforge-synth spans` lists them. For the text of a task, use --task.",
            )
        self._tests |= tests
        self._entities |= entities

    def _matching(self, context: Context, task: str) -> list[EntityId]:
        """The tested functions that an agent with this task is pointed at, within `--focus`."""
        text = read_user_text(Path(task)) if os.path.isfile(task) else task
        is_limited = bool(context.settings.focus)
        code_map = CodeMap(str(context.snapshot.root), str(context.store.folder))
        wanted = len(self._trace.reach) if is_limited else _POINTERS
        found = (EntityId(it.entity) for it in code_map.pointers(text, wanted, "keywords"))
        tested = [
            entity
            for entity in found
            if self._trace.reach.get(entity) and (not is_limited or self.tests_for(entity))
        ]
        if not tested:
            raise SkillForgeError(
                f"--task matches no tested function{' within --focus' * is_limited}.",
                "Give the whole text of the task, or a file that holds it, or name the code with "
                "--focus. `skillforge-synth search TEXT` shows what a text matches.",
            )
        return tested[:_FUNCTIONS_OF_A_TASK]
