"""The repair stage: one attempt at each practice issue."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from pytest_skillforge.base import Store
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.paid_work import run_paid
from pytest_skillforge.stages.repair.attempt import attempt
from pytest_skillforge.stages.repair.practice_task import practice_task
from pytest_skillforge.stages.repair.records import (
    TRAJECTORIES,
    RepairTask,
    Trajectory,
    trajectory_id,
)
from skillforge_runtime.base import EntityId, TestId

_JOB = "repair-{}"


def trajectory_of(store: Store, issue: PracticeIssue) -> Trajectory | None:
    key = trajectory_id(issue.instance_id, _JOB.format(issue.instance_id), issue.model)
    return store.records(TRAJECTORIES).get(key)


def trajectories_of(store: Store, issue: PracticeIssue) -> list[Trajectory]:
    """One for each model that has tried it."""
    return list(filter(None, (trajectory_of(store, it) for it in issue.for_each_model())))


def repair_issues(context: Context, model: Model, issues: list[PracticeIssue]) -> None:
    funnel = context.funnel
    funnel.count("repair", "practice issues", len(issues))
    trajectories, tasks = [], {}
    for issue in issues:
        trajectory = trajectory_of(context.store, issue)
        if trajectory and trajectory.is_final(context.settings.reply_tokens):
            trajectories.append(trajectory)
        elif issue.rejected:
            funnel.drop("repair", "rejected by a person", issue.instance_id)
        elif task := practice_task(context.snapshot, issue):
            tasks[task.id] = task
        else:
            funnel.drop("repair", "outdated: the code has changed since", issue.instance_id)

    # Every turn sends all the earlier ones again, and where an agent looks first teaches most.
    settings = context.settings
    frugal = replace(
        settings,
        max_steps=min(settings.max_steps, settings.practice_steps),
        output_chars=min(settings.output_chars, settings.practice_output_chars),
    )

    def work(task: RepairTask) -> Trajectory:
        return attempt(
            task,
            job=_JOB.format(task.id),
            lab=context.lab,
            model=model,
            store=context.store,
            settings=frugal,
            guards=functools.partial(_tests_reaching, context),
        )

    trajectories += run_paid(context, "repair", "Repairing", work, tasks)
    funnel.count("repair", "resolved", sum(trajectory.resolved for trajectory in trajectories))
    for trajectory in trajectories:
        if not trajectory.resolved:
            funnel.count("repair", f"unresolved, and kept ({trajectory.ended})")
        if trajectory.networked:
            funnel.note("The agent had the network, so it could have downloaded the original code.")


def _tests_reaching(
    context: Context, edited: Sequence[EntityId], only_stable: bool
) -> dict[TestId, float]:
    """The tests of the edited code, since an agent may break more than the issue lists."""
    functions = [it for it in context.trace.reach if any(map(it.is_within, edited))]
    tests = context.stable_tests_of(functions) if only_stable else context.tests_of(functions)
    return {test: context.trace.passing[test] for test in tests}
