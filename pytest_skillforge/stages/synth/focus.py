"""`--focus`: the tests and code that a user asked to practise."""

import posixpath
from collections.abc import Sequence

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId, TestId


class Focus:
    def __init__(self, targets: Sequence[str], trace: TraceMap) -> None:
        self._trace = trace
        self._everything = not targets
        self._tests: set[str] = set()
        self._entities: set[str] = set()
        for target in targets:
            named = EntityId(target)
            place = EntityId.of(posixpath.normpath(named.path.replace("\\", "/")), named.name)
            tests = {test for test in trace.passing if test.is_within(place)}
            entities = {entity for entity in trace.reach if entity.is_within(place)}
            if not tests and not entities:
                raise SkillForgeError(
                    f"--focus {target} names no passing test and no code that one reaches.",
                    "Give a path from the repository's root, a test id or an entity. "
                    "`skillforge-synth spans` lists them.",
                )
            self._tests |= tests
            self._entities |= entities

    def is_named(self, entity: EntityId) -> bool:
        return self._everything or entity in self._entities

    def includes(self, test: TestId, entity: EntityId) -> bool:
        return self.is_named(entity) or test in self._tests

    def tests_for(self, entity: EntityId) -> list[TestId]:
        return [test for test in self._trace.tests_reaching(entity) if self.includes(test, entity)]
