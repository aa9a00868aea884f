"""What is counted in a trajectory."""

import re
from collections.abc import Sequence, Set

from pytest_skillforge.evaluate.tasks import Task
from pytest_skillforge.repo import Overlay, Snapshot, source_in
from pytest_skillforge.stages.repair.records import Trajectory
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import FreshnessChecker, Skill

_PRINTS_CONTEXT = re.compile(r"\b(grep|rg)\s[^|;&\n]*-[a-zA-Z]*[ABC] ?\d")


def unrelated_edits(task: Task, edited: Sequence[EntityId], snapshot: Snapshot) -> int:
    """Count the edited functions, classes and files that the true fix left alone."""
    start = Overlay(snapshot, task.start)
    # An import or a new helper beside the fix is another way to write it.
    return sum(
        entity.name in source_in(start, entity.path).names or entity.path not in task.fix
        for entity in set(edited) - task.fixed_entities(snapshot)
    )


def right_places(task: Task, snapshot: Snapshot) -> set[EntityId]:
    """The existing definitions that the true fix changes; else the classes or files it adds to."""
    start, fixed = Overlay(snapshot, task.start), task.fixed_entities(snapshot)

    def exists(entity: EntityId) -> bool:
        return entity.name in source_in(start, entity.path).names

    owners = {it for entity in fixed for it in entity.lineage if exists(it)}
    return (fixed & owners) or owners or {EntityId(it.path) for it in fixed}


def first_opened(trajectory: Trajectory, places: Set[EntityId]) -> int | None:
    """The first step, from 1, that printed or edited one of them. A bare match is not that."""
    for number, step in enumerate(trajectory.steps, 1):
        seen = step.read if _PRINTS_CONTEXT.search(step.command) else step.opened
        if any(it.is_within(place) for it in seen + step.edited for place in places):
            return number
    return None


def pointed_at(trajectory: Trajectory, places: Set[EntityId]) -> bool:
    return any(it.is_within(place) for it in trajectory.pointers for place in places)


def skills_on_the_fix(
    trajectory: Trajectory, skills: Sequence[Skill], places: Set[EntityId]
) -> tuple[int, int]:
    """Shown skills about one of the places, and those of them whose place was edited later."""
    concerned = acted_on = 0
    for skill, edited in _edits_after(trajectory, skills):
        named = (skill.entity, *skill.related, *skill.members)
        own = [at for at in places if any(at.is_within(it) or it.is_within(at) for it in named)]
        concerned += bool(own)
        acted_on += any(it.is_within(place) for it in edited for place in own)
    return concerned, acted_on


def times_misled(trajectory: Trajectory, skills: Sequence[Skill], checker: FreshnessChecker) -> int:
    """Count outdated skills that were shown, and whose entity the agent edited later."""
    misled = 0
    for skill, edited in _edits_after(trajectory, skills):
        freshness, entity = checker.check(skill)
        misled += freshness != "fresh" and any(it.is_within(entity) for it in edited)
    return misled


def _edits_after(
    trajectory: Trajectory, skills: Sequence[Skill]
) -> list[tuple[Skill, list[EntityId]]]:
    """Each skill that was shown, with what the agent edited from then on."""
    steps = trajectory.steps
    next_step = dict.fromkeys(trajectory.task_skills, 0)
    for position, step in enumerate(steps, 1):
        next_step = dict.fromkeys(step.skills, position) | next_step
    return [
        (skill, [name for step in steps[next_step[skill.id] :] for name in step.edited])
        for skill in skills
        if skill.id in next_step
    ]
