"""The functions that a feature already practises, so that no mistake is paid for twice."""

from collections.abc import Iterable

from skillforge_runtime.base import EntityId


class Claims:
    """A function and one nested in it share their lines, so a claim on either covers both."""

    def __init__(self, entities: Iterable[EntityId] = ()) -> None:
        self._claimed: set[str] = set()
        self._enclosing: set[str] = set()
        for entity in entities:
            self.add(entity)

    def add(self, entity: EntityId) -> None:
        self._claimed.add(entity)
        self._enclosing.update(entity.lineage[:-1])

    def is_free(self, entity: EntityId) -> bool:
        return entity not in self._enclosing and self._claimed.isdisjoint(entity.lineage[:-1])
