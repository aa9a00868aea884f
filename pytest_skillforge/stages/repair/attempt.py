"""One attempt at one task: an agent works, tests grade the work, and the trajectory is stored."""

import functools

from pytest_skillforge.base import Store, digest
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.repo import changed_entities, exact_if_different, make_patch
from pytest_skillforge.sandbox.protocol import Access
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.repair.agent import BuiltInAgent
from pytest_skillforge.stages.repair.grading import Guards, grade
from pytest_skillforge.stages.repair.journal import JOURNALS, Journal
from pytest_skillforge.stages.repair.messages import Adviser, instructions
from pytest_skillforge.stages.repair.mirror import open_mirror
from pytest_skillforge.stages.repair.outside_agent import OutsideAgent
from pytest_skillforge.stages.repair.records import (
    TRAJECTORIES,
    RepairTask,
    Trajectory,
    trajectory_id,
)
from skillforge_runtime.base import EntityId
from skillforge_runtime.hook import InMemoryHook


def attempt(
    task: RepairTask,
    *,
    job: str,
    lab: Lab,
    model: Model,
    store: Store,
    settings: Settings,
    hook: InMemoryHook | None = None,
    guards: Guards | None = None,
    access: Access | None = None,
) -> Trajectory:
    """The stored trajectory of this task, job and model, made or finished first if need be.

    `RequestFailed` and `BudgetSpent` pass through, and a later call carries on from there.
    """
    id = trajectory_id(task.id, job, model.name)
    trajectories, journals = store.records(TRAJECTORIES), store.records(JOURNALS)
    if (stored := trajectories.get(id)) and stored.is_final(settings.reply_tokens):
        return stored
    # A journal holds whole files, which fit only the code that they were made from.
    key = digest(id, task.statement, lab.snapshot.digest, settings.agent_command or "")
    with open_mirror(lab.snapshot, task.start) as mirror:
        adviser = Adviser(hook, mirror)
        advice = adviser.on_task(task.statement)
        journal = journals.get(key) or Journal(advice.text, advice.skills)
        save = functools.partial(journals.put, key)
        if journal.ended is None and (command := settings.agent_command):
            outside = OutsideAgent(command, task, job, model, settings, mirror, adviser, store)
            journal = outside.work(journal, lab, save)
        elif journal.ended is None:
            rules = instructions("repair_system", task, settings, lab.snapshot)
            agent = BuiltInAgent(rules, task, job, model, settings, mirror, adviser, access)
            journal = agent.work(journal, lab, save)
    assert journal.ended is not None
    graded = grade(task, journal.changes, lab, guards, settings)
    cut_off = journal.cut_off and journal.ended == "unusable replies" and graded.why_unresolved
    trajectory = Trajectory(
        id=id,
        task_id=task.id,
        job=job,
        model=model.name,
        steps=journal.steps,
        patch=make_patch(mirror.read_start, graded.source),
        changed_paths=tuple(graded.source),
        resolved=not graded.why_unresolved,
        ended=journal.ended,
        usage=journal.usage,
        exact_patch=exact_if_different(mirror.read_start, graded.source),
        edited=changed_entities(mirror.read_start, graded.source, cosmetic=True),
        ignored_paths=tuple(sorted(journal.changes.keys() - graded.source.keys())),
        why_unresolved=graded.why_unresolved,
        failing_tests=graded.failing_tests,
        task_skills=journal.task_skills,
        networked=bool(settings.agent_command) or settings.allow_network,
        outside_agent=bool(settings.agent_command),
        reported_cost=journal.reported_cost,
        cut_off_at=settings.reply_tokens if cut_off else None,
        task_advice=journal.task_advice,
        pointers=tuple(map(EntityId, hook.pointed_at() if hook else ())),
    )
    trajectories.put(id, trajectory)
    journals.remove(key)
    return trajectory
