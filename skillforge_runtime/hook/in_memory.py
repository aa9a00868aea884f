"""A hook for repairs and evaluations: over chosen skills, and writing no file."""

import os

from skillforge_runtime.base.limits import GLOBAL_SKILLS
from skillforge_runtime.hook.delivery import Delivery
from skillforge_runtime.hook.skill_hook import Hook, log_warning
from skillforge_runtime.search.index import Folder, SkillIndex
from skillforge_runtime.search.ranking import EVERY_SKILL, Audience, Match
from skillforge_runtime.skills.skill import Skill


class InMemoryHook(Hook):
    """Freshness is checked against `tree`. With `k=None` a task gets every global skill."""

    def __init__(
        self,
        tree: Folder,
        index: SkillIndex,
        *,
        model: str | None = None,
        k: int | None = GLOBAL_SKILLS,
    ) -> None:
        delivery = Delivery(
            os.path.realpath(tree),
            index,
            Audience(model),
            k=EVERY_SKILL if k is None else k,
            local_skills=True,
            log_store=None,
            on_warning=log_warning,
        )
        super().__init__(delivery)

    def work_in(self, workspace: Folder) -> None:
        """Resolve tool calls in this folder from now on."""
        self._delivery.workspace = os.path.realpath(workspace)

    def local_skills(self) -> list[Skill]:
        """Every local skill that it could serve."""
        return self._delivery.local_skills()

    def shown(self) -> list[Match]:
        """The skills shown so far, in order, and again if shown again after a reset."""
        return list(self._delivery.history)
