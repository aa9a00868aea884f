"""Does a skill still describe the code?"""

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from skillforge_runtime.base.ids import EntityId, TestId
from skillforge_runtime.skills.skill import Freshness, Skill
from skillforge_runtime.syntax import DIALECTS
from skillforge_runtime.syntax.fingerprint import is_comparable, similarity
from skillforge_runtime.syntax.sources import SourceFiles

if TYPE_CHECKING:
    from skillforge_runtime.skills.moves import MoveFinder

_MOSTLY_THE_SAME = 0.45
_STILL_A_TWIN = 0.6
# Their tests have titles, which may be computed and so be nowhere in the file.
_TITLED = DIALECTS.keys() - {"go"}


class FreshnessChecker:
    """Checks skills against the files as they are at each call.

    `thorough` is for commands that judge a whole library once: the search for a missing entity
    has no bound, and also finds one that was both moved and renamed. A file that is
    gone is traced by its `skills`: by default, those in the store under `root`.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        *,
        thorough: bool = False,
        skills: Iterable[Skill] | None = None,
    ) -> None:
        self._skills = skills
        self._sources = SourceFiles(root)
        self._thorough = thorough
        self._moves: MoveFinder | None = None

    def check(self, skill: Skill) -> tuple[Freshness, EntityId]:
        """The freshness, and the entity's name now."""
        entity = self.locate(skill.entity, skill.fingerprint, skill.lookalikes)
        file = self._sources.file(entity.path)
        if file and not file.parses:
            return "drifted", entity
        if skill.evidence and not skill.curated and not self._evidence_holds(skill, entity.path):
            return "stale", entity
        if skill.is_copy and not (file and mentions(file.code_of(entity.name), skill.shared)):
            return "stale", entity
        now = file.fingerprint_like(skill.fingerprint, entity.name) if file else None
        return _freshness(skill.fingerprint, now), entity

    def locate(self, entity: EntityId, fingerprint: str, lookalikes: str = "") -> EntityId:
        """The entity's name now. One that cannot be found keeps its name."""
        if self._is_in_place(entity, fingerprint):
            return entity
        if self._moves is None:
            from skillforge_runtime.skills.moves import MoveFinder

            self._moves = MoveFinder(self._sources, self._skills, thorough=self._thorough)
        return self._moves.find(entity, fingerprint, lookalikes.split()) or entity

    def _evidence_holds(self, skill: Skill, home: str) -> bool:
        """Whether what a measured skill says of other code, and of a test, can still be true."""
        for other in skill.related:
            file = self._sources.file(home if other.path == skill.entity.path else other.path)
            if file is None or not file.parses:
                return file is not None
            now = file.fingerprint(other.name)
            if now is None or skill.reads.strip("'") not in file.code_of(other.name):
                return False
            if skill.evidence == "twin" and similarity(skill.fingerprint, now) < _STILL_A_TWIN:
                return False
        test = TestId(skill.test)
        tests = self._sources.file(test.path) if test else None
        # By its outermost name, since a method may be inherited.
        outermost = test.name.partition("::")[0].rpartition(".")[2]
        if test.path.rpartition(".")[2] in _TITLED:
            outermost = ""
        return not test or (tests is not None and outermost.encode() in tests.content)

    def _is_in_place(self, entity: EntityId, fingerprint: str) -> bool:
        file = self._sources.file(entity.path)
        return file is not None and (
            file.has(entity.name)
            or not file.parses
            or file.fingerprint_like(fingerprint, entity.name) is not None
        )


def mentions(code: str, name: str) -> bool:
    """Whether the code has the name as a whole word."""
    return not name or bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code))


def _freshness(then: str, now: str | None) -> Freshness:
    if now is None:
        return "stale"
    if not then or then == now:  # a skill written by hand has no fingerprint at first
        return "fresh"
    if not is_comparable(then) or similarity(then, now) >= _MOSTLY_THE_SAME:
        return "drifted"
    return "stale"
