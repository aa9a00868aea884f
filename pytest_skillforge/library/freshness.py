"""Skills with their freshness, for people to look at."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from skillforge_runtime.base import same_model
from skillforge_runtime.search import Audience, Match, author_of
from skillforge_runtime.skills import FreshnessChecker, Skill


@dataclass(frozen=True)
class FreshnessCounts:
    """How many enabled skills are fresh, drifted and stale."""

    fresh: int
    drifted: int
    stale: int

    @property
    def stale_share(self) -> float:
        return self.stale / max(self.fresh + self.drifted + self.stale, 1)


def with_freshness(skills: Iterable[Skill], root: Path) -> list[Match]:
    checker = FreshnessChecker(root, thorough=True)
    return [Match(skill, *checker.check(skill)) for skill in skills]


def count_freshness(skills: Iterable[Skill], root: Path) -> FreshnessCounts:
    enabled = (skill for skill in skills if not skill.disabled)
    counts = Counter(match.freshness for match in with_freshness(enabled, root))
    return FreshnessCounts(counts["fresh"], counts["drifted"], counts["stale"])


def in_use(skills: Iterable[Skill], root: Path, audience: Audience) -> list[Match]:
    """The skills that an agent may be shown."""
    served = (skill for skill in skills if not skill.disabled and audience.is_served_by(skill))
    return [match for match in with_freshness(served, root) if match.freshness != "stale"]


def withheld_notice(skills: Iterable[Skill], model: str | None) -> str | None:
    """A notice that names the models with learned skills, when `model` is none of them."""
    authors = sorted({author_of(skill) for skill in skills} - {""})
    if not authors or any(same_model(author, model) for author in authors):
        return None
    return f"Skills learned by {', '.join(authors)} are left out. Name one with --model."
