"""Keeping later knowledge from the agent, and every skill from the control."""

import re
from collections.abc import Iterable
from dataclasses import replace

from pytest_skillforge.evaluate.tasks import Task
from pytest_skillforge.lab.withheld import files_revealing_originals
from pytest_skillforge.library.exchange import agent_skills
from pytest_skillforge.repo import Overlay, Snapshot, is_ancestor, is_never_copied, source_in
from skillforge_runtime.skills import Skill

_IN_A_DOT_PATH = re.compile(r"(^|/)\.")
_CALLS_US = re.compile(rb"skillforge[-_](hook|synth|runtime)")
_QUOTED = re.compile(r"`([^`]+)`")
_RESEARCH_EXPORT = re.compile(rb'"kind":\s*"(env_knowledge|keypoints)"')


def without_skills(task: Task, snapshot: Snapshot) -> Task:
    """The task without committed skills, exports of them, or settings that would serve them."""
    files = Overlay(snapshot, task.start)

    def is_unwanted(path: str) -> bool:
        if is_never_copied(path) or agent_skills.NAME in path.split("/"):
            return True
        content = files.read(path) if path.endswith((".json", ".jsonl", ".toml")) else None
        is_hook_setting = _IN_A_DOT_PATH.search(path) and _CALLS_US.search(content or b"")
        return bool(is_hook_setting or _RESEARCH_EXPORT.search(content or b""))

    return replace(task, start={**task.start, **dict.fromkeys(filter(is_unwanted, files.paths))})


def with_nothing_withheld(task: Task, snapshot: Snapshot) -> Task:
    """A workspace lacks builds and copies of each changed file, unless its start names them.

    That hides a planted bug's original. Between the split and a later base there is none to hide.
    """
    start = dict(task.start)
    while not task.bug_patch and (
        withheld := set(files_revealing_originals(snapshot, start)) - start.keys()
    ):
        start |= {path: snapshot.read(path) for path in sorted(withheld)}
    return replace(task, start=start)


def exclusions(skills: Iterable[Skill], task: Task, snapshot: Snapshot) -> dict[str, str]:
    """Skill id -> why that skill may not take part in this task."""
    broken = task.fixed_entities(snapshot) if task.bug_patch else set()
    excluded = {}
    for skill in skills:
        on_the_bug = skill.entity in broken
        measured_the_bug = on_the_bug and task.from_probe and skill.origin == "measured"
        if task.id in skill.issues or measured_the_bug:
            excluded[skill.id] = "came from the task itself"
        elif on_the_bug and _quotes_the_fix(skill, Overlay(snapshot, task.start)):
            excluded[skill.id] = "quotes code that the task took out"
        elif task.base and not is_ancestor(snapshot.root, skill.commit or "", task.base):
            excluded[skill.id] = "not from an ancestor of the task's base"
    return excluded


def _quotes_the_fix(skill: Skill, start: Overlay) -> bool:
    """Whether a skill quotes code, beyond a name, that the planted bug took out."""
    source = "\n".join(source_in(start, skill.entity.path).lines)
    quoted = _QUOTED.findall(skill.text)
    return any(it not in source and not it.replace(".", "").isidentifier() for it in quoted)
