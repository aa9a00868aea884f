"""What the distiller is shown: the issue, the mistake, the true code and the agent's path."""

from typing import Any

from pytest_skillforge.base import excerpt
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.repo import Snapshot, source_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.repair.records import Step, Trajectory
from skillforge_runtime.base import EntityId

_PATCH_CHARACTERS = 9000
_CODE_CHARACTERS = 9000
_STEPS_CHARACTERS = 6000
_MOST_ENTITIES = 15


def code_of(snapshot: Snapshot, name: str) -> str | None:
    """The entity's code: empty for a file, and None for a name that a model made up."""
    entity = EntityId(name)
    if entity.path not in snapshot.paths:
        return None
    return (source_in(snapshot, entity.path).code_of(entity.name) or None) if entity.name else ""


def evidence_for(context: Context, issue: PracticeIssue, trajectory: Trajectory) -> dict[str, Any]:
    room = _CODE_CHARACTERS // len(issue.entities)
    step_room = max(_STEPS_CHARACTERS // max(len(trajectory.steps), 1), 200)
    return {
        "language": language_for(issue.entities[0].path).name,
        "issue": issue,
        "fix": excerpt(issue.patch, _PATCH_CHARACTERS),
        "code": {it: excerpt(code_of(context.snapshot, it) or "", room) for it in issue.entities},
        "trajectory": trajectory,
        "steps": [_step(step, step_room) for step in trajectory.steps],
        "agent_patch": excerpt(trajectory.patch, _PATCH_CHARACTERS // 2),
        "patch_is_the_fix": trajectory.patch == issue.patch,
        "entities": _others(context, issue, trajectory),
    }


def _step(step: Step, room: int) -> dict[str, str]:
    """A step for the prompt, without its output where that is only the code that it read."""
    return {
        "thought": excerpt(step.thought, room // 3),
        "command": excerpt(step.command, room // 3),
        "read": ", ".join(it.name or it for it in step.read[:6]),
        "edited": ", ".join(step.edited),
        "output": "" if step.read and not step.exit_code else excerpt(step.observation, room // 3),
    }


def _others(context: Context, issue: PracticeIssue, trajectory: Trajectory) -> list[EntityId]:
    """Entities worth naming: those that the agent edited, and those that the failing tests run."""
    trace = context.trace
    failing = [test for test in issue.fail_to_pass[:5] if test in trace.tests]
    run = {entity for test in failing for entity in trace.entities_of(test)}
    read = {entity for step in trajectory.steps for entity in step.read}
    names = [entity.short_name for entity in issue.entities]
    own_code = "\n".join(code_of(context.snapshot, it) or "" for it in issue.entities)

    def nearness(entity: EntityId) -> tuple[bool, bool, int, str]:
        called = entity.short_name in own_code
        calls = any(f"{name}(" in (code_of(context.snapshot, entity) or "") for name in names)
        return not (called or calls), entity not in read, trace.reach.get(entity, 0), entity

    specific = sorted(run & trace.reach.keys(), key=lambda entity: (trace.reach[entity], entity))
    nearest = sorted(specific[: 8 * _MOST_ENTITIES], key=nearness)
    return [
        entity
        for entity in dict.fromkeys((*trajectory.edited, *nearest))
        if entity not in issue.entities
        and (entity in trace.reach or code_of(context.snapshot, entity))
    ][:_MOST_ENTITIES]
