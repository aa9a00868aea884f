"""A hook for repairs and evaluations: over chosen skills, and apart from the user's store."""

import os

from skillforge_runtime.base.limits import GLOBAL_SKILLS
from skillforge_runtime.codemap.code_map import CodeMap
from skillforge_runtime.hook.delivery import Delivery
from skillforge_runtime.hook.skill_hook import Hook, log_warning
from skillforge_runtime.search.index import Folder, SkillIndex
from skillforge_runtime.search.ranking import EVERY_SKILL, Audience, Match
from skillforge_runtime.skills.skill import Skill


class InMemoryHook(Hook):
    """Freshness is checked against `tree`. With `k=None` a task gets every global skill.

    A `code_map` helps to choose a task's skills, and adds its pointers unless told not to.
    With a `store`, it logs there, and tells of the tests that an edit reaches in its trace.
    """

    def __init__(
        self,
        tree: Folder,
        index: SkillIndex,
        *,
        model: str | None = None,
        k: int | None = GLOBAL_SKILLS,
        code_map: CodeMap | None = None,
        pointers: bool = True,
        store: str | None = None,
    ) -> None:
        delivery = Delivery(
            os.path.realpath(tree),
            index,
            Audience(model),
            k=EVERY_SKILL if k is None else k,
            local_skills=True,
            log_store=store,
            on_warning=log_warning,
            code_map=code_map,
            pointers=pointers,
        )
        super().__init__(delivery)

    def work_in(self, workspace: Folder) -> None:
        """Resolve tool calls in this folder from now on."""
        self._delivery.workspace = os.path.realpath(workspace)

    def local_skills(self) -> list[Skill]:
        """Every local skill that it could serve."""
        return self._delivery.local_skills()

    def pointed_at(self) -> list[str]:
        """The entities of the pointers shown so far."""
        return list(self._delivery.pointed_at)

    def shown(self) -> list[Match]:
        """The skills shown so far, in order, and again if shown again after a reset."""
        return list(self._delivery.history)
