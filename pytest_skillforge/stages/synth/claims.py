"""The functions that a feature already practises, so that no mistake is paid for twice."""

from collections.abc import Iterable, Iterator


class Claims:
    """A function and one nested in it share their lines, so a claim on either covers both."""

    def __init__(self, entities: Iterable[str] = ()) -> None:
        self._claimed: set[str] = set()
        self._enclosing: set[str] = set()
        for entity in entities:
            self.add(entity)

    def add(self, entity: str) -> None:
        self._claimed.add(entity)
        self._enclosing.update(_lineage(entity))

    def is_free(self, entity: str) -> bool:
        return entity not in self._enclosing and self._claimed.isdisjoint(_lineage(entity))


def _lineage(entity: str) -> Iterator[str]:
    while "::" in entity:
        yield entity
        entity = entity.rpartition(".")[0]
