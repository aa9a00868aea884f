"""From lines of a Python file to the classes and functions that hold them."""

import functools
import itertools
from collections.abc import Callable, Sequence

from skillforge_runtime._entities import Entity, entities_in
from skillforge_runtime._touches.checkout import Checkout
from skillforge_runtime._touches.touch import Touch

Outliner = Callable[[str, bytes], Sequence[Entity]]


def entities_at(checkout: Checkout, touch: Touch, outline: Outliner | None) -> list[str]:
    entities = (outline or _parsed)(touch.path, checkout.content(touch.path))
    if touch.spans is None:
        return list(dict.fromkeys(entity.name for entity in entities))
    holding: list[str] = []
    enclosing: list[str] = []
    for first, last in touch.spans:
        met = [entity for entity in entities if entity.first <= last and first <= entity.last]
        # Source order puts a parent right before the first child that the span meets.
        around = [outer for outer, inner in itertools.pairwise(met) if _holds(outer, inner)]
        own = [entity for entity in met if entity not in around]
        own.sort(key=lambda entity: max(first, entity.first) - min(last, entity.last))
        holding += (entity.name for entity in own)
        enclosing += (entity.name for entity in reversed(around))
    return list(dict.fromkeys(holding + enclosing))


def _holds(outer: Entity, inner: Entity) -> bool:
    return outer.first <= inner.first and inner.last <= outer.last


@functools.lru_cache(maxsize=32)
def _parsed(path: str, source: bytes) -> list[Entity]:
    return entities_in(path, source) or []
