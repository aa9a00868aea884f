"""What the distiller is shown: the issue, the mistake, the true code and the agent's path."""

from typing import Any

from pytest_skillforge.base import clipped, excerpt
from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.languages.registry import main_language
from pytest_skillforge.repo import Overlay, Snapshot, source_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.distill.comparison import compare
from pytest_skillforge.stages.distill.families import shared_habits
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.repair.records import Step, Trajectory
from skillforge_runtime.base import EntityId

_REPORT_CHARACTERS = 900
_CODE_CHARACTERS = 7000
_STEPS_CHARACTERS = 1200
_MOST_ENTITIES = 5
_MOST_RANKED = 120
_MOST_READ = 4


def code_of(snapshot: Snapshot, name: str) -> str | None:
    """The entity's code: empty for a file, and None for a name that a model made up."""
    entity = EntityId(name)
    if entity.path not in snapshot.paths:
        return None
    return (source_in(snapshot, entity.path).code_of(entity.name) or None) if entity.name else ""


def evidence_for(
    context: Context, project: Project, issue: PracticeIssue, trajectory: Trajectory
) -> dict[str, Any]:
    snapshot = context.snapshot
    bug = issue.changes(snapshot)
    mistaken = Overlay(snapshot, bug or {})
    room = _CODE_CHARACTERS // len(issue.entities)
    step_room = max(_STEPS_CHARACTERS // max(len(trajectory.steps), 1), 100)
    return {
        "language": main_language(it.path for it in issue.entities).name,
        "issue": issue,
        "report": excerpt(issue.problem_statement, _REPORT_CHARACTERS),
        "code": {
            it: clipped(compare(snapshot, mistaken, it, issue.entities), room)
            for it in issue.entities
        },
        "habits": {it: shared_habits(project, mistaken, it) for it in issue.entities if bug},
        "outdated_fix": "" if bug else excerpt(issue.patch, _CODE_CHARACTERS),
        "trajectory": trajectory,
        "steps": [_step(step, step_room) for step in trajectory.steps],
        "entities": _others(context, issue, trajectory),
    }


def _step(step: Step, room: int) -> str:
    """What the agent thought and where it went. The code that it saw is not repeated."""
    places = {"Read": step.read[:_MOST_READ], "Edited": step.edited}
    went = [
        f"{verb}: {', '.join(it.name or it for it in its)}." for verb, its in places.items() if its
    ]
    return " ".join([*excerpt(step.thought or step.command, room).split(), *went])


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
    nearest = sorted(specific[:_MOST_RANKED], key=nearness)
    return [
        entity
        for entity in dict.fromkeys((*trajectory.edited, *nearest))
        if entity not in issue.entities
        and (entity in trace.reach or code_of(context.snapshot, entity))
    ][:_MOST_ENTITIES]
