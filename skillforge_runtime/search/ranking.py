"""Which skills answer a text: the relevance floor, the model filter, freshness and order."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.base.limits import BELOW_THE_FLOOR, SPARE_HITS
from skillforge_runtime.search.readers import IndexReader
from skillforge_runtime.skills.skill import Freshness, Kind, Skill, author_of, unpack

# As a limit: every skill, relevant or not, to measure what restraint is worth.
EVERY_SKILL = 10**9

_UNVERIFIED = 0.85


class FreshnessCheck(Protocol):
    def check(self, skill: Skill) -> tuple[Freshness, EntityId]: ...


class Match(NamedTuple):
    skill: Skill
    freshness: Freshness
    entity: EntityId  # where the skill's entity is now
    score: float = 0.0


class Choice(NamedTuple):
    matches: list[Match]
    withheld: dict[str, str]  # skill id -> why


class Audience(NamedTuple):
    """Who is reading. A learned skill serves the model that made it, and others on request."""

    model: str | None = None
    every_model: bool = False

    def accepts(self, author: str) -> bool:
        if self.every_model or not author:
            return True
        from skillforge_runtime.base.model_names import same_model

        return bool(self.model and same_model(self.model, author))

    def is_served_by(self, skill: Skill) -> bool:
        return self.accepts(author_of(skill))


def best_matches(
    reader: IndexReader,
    checker: FreshnessCheck,
    audience: Audience,
    text: str,
    kinds: Sequence[Kind],
    limit: int,
    *,
    keywords: bool = False,
    near: frozenset[str] | None = None,
) -> Choice:
    """Above the floor: pinned skills, then all that are not measured, then the rest, by score.

    With `keywords`, as a person types them, a skill that has them all passes the floor too.
    """
    choice = Choice([], {})
    if limit < 1:
        return choice
    authors = [model for model in reader.models if audience.accepts(model)]
    # Apart, so that many good measured skills cannot crowd out a relevant learned one.
    groups = [[""], authors] if authors else [[""]]
    everything = limit >= EVERY_SKILL
    found = reader.text_search.find(
        text, kinds, groups, limit * SPARE_HITS, near, everything=everything
    )
    hits = [(unpack(packed)[0], score) for score, packed in found.hits]
    if not (found.relevant or (keywords and found.complete)):
        return Choice([], {skill.id: BELOW_THE_FLOOR for skill, _ in hits[:1]})
    for skill, score in sorted(hits, key=lambda hit: _precedence(*hit)):
        freshness, entity = checker.check(skill)
        if freshness == "stale":
            choice.withheld[skill.id] = "stale"
            continue
        choice.matches.append(Match(skill, freshness, entity, score))
        if len(choice.matches) == limit:
            break
    return choice


def _precedence(skill: Skill, score: float) -> tuple[bool, bool, float, str]:
    weight = 1.0 if skill.verified else _UNVERIFIED
    return not skill.pinned, skill.origin == "measured", -score * weight, skill.id
