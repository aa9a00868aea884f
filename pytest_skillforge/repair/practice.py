"""The repair stage: one attempt at each practice issue."""

from pytest_skillforge.context import Context
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.paid_work import run_paid
from pytest_skillforge.repair.attempt import attempt
from pytest_skillforge.repair.records import TRAJECTORIES, RepairTask, Trajectory, trajectory_id
from pytest_skillforge.snapshot import Snapshot
from pytest_skillforge.store import Store
from pytest_skillforge.synth.issue import PracticeIssue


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
    return store.shelf(TRAJECTORIES).get(key)


def repair_issues(context: Context, model: Model, issues: list[PracticeIssue]) -> None:
    funnel = context.funnel
    funnel.count("repair", "practice issues", len(issues))
    trajectories, tasks = [], {}
    for issue in issues:
        if trajectory := trajectory_of(context.store, issue):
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
        )

    trajectories += run_paid(context, "repair", "Repairing", work, tasks)
    funnel.count("repair", "resolved", sum(trajectory.resolved for trajectory in trajectories))
    for trajectory in trajectories:
        if not trajectory.resolved:
            funnel.count("repair", f"unresolved, and kept ({trajectory.ended})")
        if trajectory.networked:
            funnel.note("The agent had the network, so it could have downloaded the original code.")


def _job(instance_id: str) -> str:
    return f"repair-{instance_id}"
