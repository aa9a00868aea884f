"""The repair stage: one attempt at each practice issue."""

import functools
from collections.abc import Sequence

from pytest_skillforge.base.store import Store
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.repo.snapshot import Snapshot
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.paid_work import run_paid
from pytest_skillforge.stages.repair.attempt import attempt
from pytest_skillforge.stages.repair.records import (
    TRAJECTORIES,
    RepairTask,
    Trajectory,
    trajectory_id,
)
from skillforge_runtime.base import EntityId, TestId


def task_of(issue: PracticeIssue, snapshot: Snapshot) -> RepairTask | None:
    """None when the code has changed under the issue."""
    start = issue.changes(snapshot)
    if start is None:
        return None
    return RepairTask(
        issue.instance_id,
        issue.problem_statement,
        start,
        issue.fail_to_pass,
        issue.pass_to_pass,
        issue.seconds,
    )


def trajectory_of(store: Store, issue: PracticeIssue) -> Trajectory | None:
    key = trajectory_id(issue.instance_id, _job(issue.instance_id), issue.model)
    return store.records(TRAJECTORIES).get(key)


def repair_issues(context: Context, model: Model, issues: list[PracticeIssue]) -> None:
    funnel = context.funnel
    funnel.count("repair", "practice issues", len(issues))
    trajectories, tasks = [], {}
    for issue in issues:
        trajectory = trajectory_of(context.store, issue)
        if trajectory and trajectory.stands_with(context.settings.reply_tokens):
            trajectories.append(trajectory)
        elif issue.rejected:
            funnel.drop("repair", "rejected by a person", issue.instance_id)
        elif task := task_of(issue, context.snapshot):
            tasks[task.id] = task
        else:
            funnel.drop("repair", "outdated: the code has changed since", issue.instance_id)

    def work(task: RepairTask) -> Trajectory:
        return attempt(
            task,
            job=_job(task.id),
            lab=context.lab,
            model=model,
            store=context.store,
            settings=context.settings,
            guards=functools.partial(_tests_reaching, context),
        )

    trajectories += run_paid(context, "repair", "Repairing", work, tasks)
    funnel.count("repair", "resolved", sum(trajectory.resolved for trajectory in trajectories))
    for trajectory in trajectories:
        if not trajectory.resolved:
            funnel.count("repair", f"unresolved, and kept ({trajectory.ended})")
        if trajectory.networked:
            funnel.note("The agent had the network, so it could have downloaded the original code.")


def _tests_reaching(context: Context, edited: Sequence[EntityId]) -> dict[TestId, float]:
    """An issue lists the tests of its bug, but an agent may break something else on the way."""
    functions = [it for it in context.trace.reach if any(map(it.is_within, edited))]
    return {test: context.trace.passing[test] for test in context.stable_tests_of(functions)}


def _job(instance_id: str) -> str:
    return f"repair-{instance_id}"
