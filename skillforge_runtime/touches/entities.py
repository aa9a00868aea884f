"""From lines of a file to the classes and functions that hold them."""

import functools
import itertools
import os
from collections.abc import Callable, Sequence

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.syntax import syntax_of
from skillforge_runtime.syntax.protocol import Entity
from skillforge_runtime.touches.repo_files import RepoFiles
from skillforge_runtime.touches.touch import Touch

Outliner = Callable[[str, bytes], Sequence[Entity]]


def entities_touched(
    root: str | os.PathLike[str], touch: Touch, outline: Outliner | None = None
) -> list[EntityId]:
    """The touched entities: those holding the lines, those around them, and last the file.

    `outline` gives the entities of a path and its content, for a caller with a cache of its own.
    """
    path = touch.path
    if touch.spans == ():
        return [EntityId(path)]
    source = RepoFiles(root).content(path)
    parsed = outline(path, source) if outline else _parsed(path, source)
    entities = parsed or syntax_of(path).guess_entities(path, source)
    return [*_entities_at(entities, touch), EntityId(path)]


@functools.lru_cache(maxsize=32)
def _parsed(path: str, source: bytes) -> Sequence[Entity]:
    return syntax_of(path).entities(path, source) or ()


def _entities_at(entities: Sequence[Entity], touch: Touch) -> list[EntityId]:
    if touch.spans is None:
        return list(dict.fromkeys(entity.id for entity in entities))
    holding: list[EntityId] = []
    enclosing: list[EntityId] = []
    for first, last in touch.spans:
        met = [entity for entity in entities if entity.first <= last and first <= entity.last]
        # Source order puts a parent right before the first child that the span meets.
        around = [a for a, b in itertools.pairwise(met) if a.first <= b.first and b.last <= a.last]
        own = [entity for entity in met if entity not in around]
        own.sort(key=lambda entity: max(first, entity.first) - min(last, entity.last))
        holding += (entity.id for entity in own)
        enclosing += (entity.id for entity in reversed(around))
    # A Go method stands outside its type, as one on a prototype does outside its constructor.
    known = {entity.id for entity in entities}
    enclosing += (it.parent for it in holding if it.parent in known)
    return list(dict.fromkeys(holding + enclosing))
