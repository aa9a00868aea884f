"""Does a skill still describe the code?"""

import os
from typing import TYPE_CHECKING

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.skills.skill import Freshness, Skill
from skillforge_runtime.syntax.fingerprint import is_comparable, similarity
from skillforge_runtime.syntax.sources import SourceFiles

if TYPE_CHECKING:
    from skillforge_runtime.skills.moves import MoveFinder

_MOSTLY_THE_SAME = 0.45


class FreshnessChecker:
    """Checks skills against the files as they are at each call.

    `thorough` is for commands that judge a whole library once: the search for a missing entity
    has no bound, and also finds one that was both moved and renamed.
    """

    def __init__(self, root: str | os.PathLike[str], *, thorough: bool = False) -> None:
        self._sources = SourceFiles(root)
        self._thorough = thorough
        self._moves: MoveFinder | None = None

    def check(self, skill: Skill) -> tuple[Freshness, EntityId]:
        """The freshness, and the entity's name now."""
        entity = self.locate(skill.entity, skill.fingerprint, skill.lookalikes)
        file = self._sources.file(entity.path)
        if file and not file.parses:
            return "drifted", entity
        return _freshness(
            skill.fingerprint, file.fingerprint(entity.name) if file else None
        ), entity

    def locate(self, entity: EntityId, fingerprint: str, lookalikes: str = "") -> EntityId:
        """The entity's name now. One that cannot be found keeps its name."""
        file = self._sources.file(entity.path)
        if file and (file.has(entity.name) or not file.parses):
            return entity
        if self._moves is None:
            from skillforge_runtime.skills.moves import MoveFinder

            self._moves = MoveFinder(self._sources, thorough=self._thorough)
        return self._moves.find(entity, fingerprint, lookalikes.split()) or entity


def _freshness(then: str, now: str | None) -> Freshness:
    if now is None:
        return "stale"
    if not then or then == now:  # a skill written by hand has no fingerprint at first
        return "fresh"
    if not is_comparable(then) or similarity(then, now) >= _MOSTLY_THE_SAME:
        return "drifted"
    return "stale"
