"""Which skills answer a text: the relevance floor, the model filter, freshness and order."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from skillforge_runtime._editions import Edition
from skillforge_runtime._limits import TASK_LIMIT, cut
from skillforge_runtime._packing import author_of
from skillforge_runtime._skill import Freshness, Kind, Skill

if TYPE_CHECKING:
    from skillforge_runtime._freshness import FreshnessJudge

# As a limit: every skill, relevant or not, to measure what restraint is worth.
EVERY_SKILL = 10**9

_FLOOR = 1.5
_SHARE_OF_BEST = 0.4
_UNVERIFIED = 0.85
# Hits fetched for each one wanted: some will be stale, and some will change places.
_SPARE = 3


class Match(NamedTuple):
    skill: Skill
    freshness: Freshness
    entity: str  # where the skill's entity is now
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
        from skillforge_runtime._model_names import same_model

        return bool(self.model and same_model(self.model, author))

    def is_served_by(self, skill: Skill) -> bool:
        return self.accepts(author_of(skill))


def best_matches(
    edition: Edition,
    judge: "FreshnessJudge",
    audience: Audience,
    text: str,
    kinds: Sequence[Kind],
    limit: int,
) -> Choice:
    """Above the floor: pinned skills, then learned ones, then measured ones, each by score."""
    choice = Choice([], {})
    if limit < 1:
        return choice
    authors = [model for model in edition.models if audience.accepts(model)]
    # Apart, so that many good measured skills cannot crowd out a relevant learned one.
    groups = [[""], authors] if authors else [[""]]
    everything = limit >= EVERY_SKILL
    hits = edition.text_search.find(
        cut(text, TASK_LIMIT), kinds, groups, limit * _SPARE, unmatched=everything
    )
    if hits and not everything:
        best = max(hits, key=lambda hit: hit.score)
        if best.relevance < _FLOOR:
            return Choice([], {best.skill.id: "below the relevance floor"})
        hits = [hit for hit in hits if hit.score >= best.score * _SHARE_OF_BEST]
    for skill, score, _ in sorted(hits, key=lambda hit: _precedence(hit.skill, hit.score)):
        freshness, entity = judge.judge(skill)
        if freshness == "stale":
            choice.withheld[skill.id] = "stale"
            continue
        choice.matches.append(Match(skill, freshness, entity, score))
        if len(choice.matches) == limit:
            break
    return choice


def _precedence(skill: Skill, score: float) -> tuple[bool, bool, float, str]:
    weight = 1.0 if skill.verified else _UNVERIFIED
    return not skill.pinned, skill.origin != "learned", -score * weight, skill.id
