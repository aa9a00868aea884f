"""Keeping later knowledge from the agent, and every skill from the control."""

import re
from collections.abc import Iterable
from dataclasses import replace

from pytest_skillforge.evaluate.edits import Overlay
from pytest_skillforge.evaluate.git import is_ancestor
from pytest_skillforge.evaluate.tasks import Task
from pytest_skillforge.library import agent_skills
from pytest_skillforge.snapshot import Snapshot
from pytest_skillforge.snapshot.rules import is_never_copied
from skillforge_runtime._skill import Skill

_IN_A_DOT_PATH = re.compile(r"(^|/)\.")
_CALLS_US = re.compile(rb"skillforge[-_](hook|synth|runtime)")
_RESEARCH_EXPORT = re.compile(rb'"kind":\s*"(env_knowledge|keypoints)"')


def stripped(task: Task, snapshot: Snapshot) -> Task:
    """The task without committed skills, exports of them, or settings that would serve them."""
    files = Overlay(snapshot, task.start)

    def is_unwanted(path: str) -> bool:
        if is_never_copied(path) or agent_skills.NAME in path.split("/"):
            return True
        content = files.read(path) if path.endswith((".json", ".jsonl", ".toml")) else None
        is_hook_setting = _IN_A_DOT_PATH.search(path) and _CALLS_US.search(content or b"")
        return bool(is_hook_setting or _RESEARCH_EXPORT.search(content or b""))

    return replace(task, start={**task.start, **dict.fromkeys(filter(is_unwanted, files.paths))})


def exclusions(skills: Iterable[Skill], task: Task, snapshot: Snapshot) -> dict[str, str]:
    """Skill id -> why that skill may not take part in this task."""
    probed = task.fixed_entities(snapshot) if task.from_probe else set()
    excluded = {}
    for skill in skills:
        if task.id in skill.issues or (skill.origin == "measured" and skill.entity in probed):
            excluded[skill.id] = "came from the task itself"
        elif task.base and not is_ancestor(snapshot.root, skill.commit or "", task.base):
            excluded[skill.id] = "not from an ancestor of the task's base"
    return excluded
