"""Hooks for experiments: over chosen skills, leaving no file behind, and open to inspection."""

import os

from skillforge_runtime.base.limits import GLOBAL_SKILLS
from skillforge_runtime.hook.delivery import Delivery
from skillforge_runtime.hook.skill_hook import SkillHook, log_warning
from skillforge_runtime.search.index import Folder, SkillIndex
from skillforge_runtime.search.ranking import EVERY_SKILL, Audience, Match
from skillforge_runtime.skills.skill import Skill


def in_memory_hook(
    tree: Folder,
    index: SkillIndex,
    *,
    model: str | None = None,
    k: int | None = GLOBAL_SKILLS,
) -> SkillHook:
    """Freshness is judged against `tree`. With `k=None` a task gets every global skill."""
    hook = SkillHook.__new__(SkillHook)
    hook._serve(
        Delivery(
            os.path.realpath(tree),
            index,
            Audience(model),
            k=EVERY_SKILL if k is None else k,
            local_skills=True,
            log_store=None,
            on_warning=log_warning,
        )
    )
    return hook


def work_in(hook: SkillHook, workspace: Folder) -> None:
    """Resolve tool calls in this folder from now on."""
    hook._delivery.workspace = os.path.realpath(workspace)


def local_skills_of(hook: SkillHook) -> list[Skill]:
    """Every local skill that the hook could serve."""
    return hook._delivery.local_skills()


def skills_shown(hook: SkillHook) -> list[Match]:
    """In order, and again if shown again after a reset."""
    return list(hook._delivery.history)
