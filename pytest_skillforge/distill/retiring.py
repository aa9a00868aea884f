"""Skills whose code is gone leave `skills/`. Learned ones cost money, so a copy is kept."""

from dataclasses import dataclass

from pytest_skillforge.context import Context
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.store import Format
from skillforge_runtime._freshness import FreshnessJudge
from skillforge_runtime._skill import Skill


@dataclass(frozen=True)
class Retired:
    skill: Skill


RETIRED = Format("retired", Retired, version=1)  # under the skill's id


def retire_stale(context: Context) -> None:
    library = SkillLibrary(context.store, context.snapshot.tree)
    judge = FreshnessJudge(context.snapshot.tree, thorough=True)
    stale = [
        skill
        for skill in library.skills()
        if not skill.curated and judge.judge(skill)[0] == "stale"
    ]
    for skill in stale:
        if skill.origin == "learned":
            context.store.shelf(RETIRED).put(skill.id, Retired(skill))
        context.funnel.drop(
            "refresh", "skills retired: the code is rewritten or gone", skill.entity
        )
    library.save([], retire=[skill.id for skill in stale])
