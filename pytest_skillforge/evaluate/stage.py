"""The evaluation: find tasks, practise on the split, then try every task in every arm."""

import contextlib
import itertools
import random
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_skillforge.base import Funnel, SkillForgeError, Store
from pytest_skillforge.evaluate import statements, task_sources
from pytest_skillforge.evaluate.aim import AimResult, evaluate_aim
from pytest_skillforge.evaluate.check_command import (
    refuse_where_check_cannot_run,
)
from pytest_skillforge.evaluate.environments import Environments, Interpreters
from pytest_skillforge.evaluate.later_fixes import later_fixes
from pytest_skillforge.evaluate.leaks import exclusions
from pytest_skillforge.evaluate.plan import STAGE, EvalPlan, Folders
from pytest_skillforge.evaluate.practice import (
    ArmSkills,
    SharedBudget,
    SplitPractice,
    practices_for,
)
from pytest_skillforge.evaluate.records import Evaluation
from pytest_skillforge.evaluate.results import Design, save_result
from pytest_skillforge.evaluate.retrieval import RetrievalResult, evaluate_retrieval
from pytest_skillforge.evaluate.swebench import read_instances
from pytest_skillforge.evaluate.task_sources import (
    Dropped,
    file_tasks,
    history_tasks,
    locate,
    usable_tasks,
)
from pytest_skillforge.evaluate.task_stores import settings_for, task_stores
from pytest_skillforge.evaluate.tasks import CHECKS, Task
from pytest_skillforge.evaluate.trial import Trial
from pytest_skillforge.models.budget import check_budget
from pytest_skillforge.models.protocol import BudgetSpent, Model
from pytest_skillforge.pipeline import open_context
from pytest_skillforge.repo import commit_of, history, take_snapshot
from pytest_skillforge.runners.registry import runner_for
from pytest_skillforge.sandbox.backends import choose_backend
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.paid_work import run_paid
from pytest_skillforge.stages.repair.outside_agent import agent_access
from pytest_skillforge.trace.file_roles import FileRoles


@dataclass(frozen=True)
class Setup:
    """All that can be known without asking a model."""

    environments: Environments
    plan: EvalPlan
    tasks: Sequence[Task]  # none yet when they come out of practice
    practices: Mapping[str, SplitPractice]  # by arm
    dropped: Mapping[str, str]  # task id -> why it is not usable

    @property
    def context(self) -> Context:
        return self.environments.split

    @property
    def store(self) -> Store:
        return Folders(self.context.snapshot.root).attempts


@contextlib.contextmanager
def open_split(
    root: Path, settings: Settings, funnel: Funnel, split: str | None
) -> Iterator[Context]:
    """Open the split under the eval lock. An ordinary run shares no records, so may go on."""
    folders = Folders(root)
    store = folders.practice(split, None)
    with folders.writing(), open_context(root, settings, store, funnel, revision=split) as context:
        yield context


@contextlib.contextmanager
def set_up(root: Path, settings: Settings, plan: EvalPlan, funnel: Funnel) -> Iterator[Setup]:
    """Find the tasks. Every input is read before the suite runs, so a mistake costs no time."""
    if settings.model:
        check_budget(settings)
    if not settings.measured and any(arm.origins == ("measured",) for arm in plan.arms):
        raise SkillForgeError(
            "The arm `measured` would have no skills, since measured skills are turned off.",
            "Pass --measured, or leave that arm out.",
        )
    if settings.agent_command:
        agent_access(settings)
    if any(arm.checks for arm in plan.arms):
        refuse_where_check_cannot_run(settings)
        settings = replace(settings, sandbox=choose_backend(settings))
        refuse_where_check_cannot_run(settings)
    issue_texts = statements.read_issue_texts(root, plan.statements) if plan.statements else {}
    interpreters, dropped = Interpreters(root, settings, plan.python_for), Dropped(funnel)
    bases = (
        locate(root, read_instances(plan.task_file), plan.base, dropped) if plan.task_file else {}
    )
    split = _split_of(root, plan, list(bases.values()))
    traced = replace(settings, pytest_args=settings.pytest_args + plan.trace_only)
    with (
        open_split(root, traced, funnel, split) as context,
        Environments(context, settings.pytest_args) as environments,
    ):
        practices, store = practices_for(context, plan), Folders(root).attempts
        tasks: list[Task] = []
        if split and plan.source != "held-out":
            candidates = history_tasks(context, split, plan)
            if bases:
                candidates = file_tasks(context.snapshot, split, bases, interpreters, dropped)
            checks = store.records(CHECKS)
            found = usable_tasks(candidates, environments, checks, plan.max_tasks, dropped)
            written = store.records(statements.STATEMENTS)
            tasks = [statements.with_known_statement(it, issue_texts, written) for it in found]
            if not tasks:
                raise _no_tasks(plan)
            if unused := issue_texts.keys() - {task.fix_commit for task in tasks}:
                names = (commit[:12] for commit in unused)
                funnel.drop(STAGE, "issue texts whose commit is not a task", *names)
            funnel.count(STAGE, "tasks", len(tasks))
        yield Setup(environments, plan, tasks, practices, dropped.causes)


def prepare(setup: Setup, budget: SharedBudget) -> tuple[Sequence[Task], Mapping[str, Store]]:
    """The tasks and their traces, ready for attempts. Neither while practice is unfinished."""
    tasks = setup.tasks
    for practice in dict.fromkeys(setup.practices.values()):
        practice.finish(budget, {task.id for task in tasks})
        if not practice.is_finished:
            return [], {}
        if not tasks:
            tasks = _held_out_tasks(setup, practice)
    has_check = any(arm.checks for arm in setup.plan.arms)
    return tasks, task_stores(setup.environments, tasks) if has_check else {}


def evaluate(setup: Setup, budget: SharedBudget) -> Evaluation | None:
    """Run the evaluation. None if no task was finished in every arm."""
    tasks, traced = prepare(setup, budget)
    if not tasks:
        return None
    with budget.model(setup.context, setup.store) as model:
        stated = statements.with_statements(tasks, setup.context, model, setup.store)
        design = _design_of(setup, stated, planned=tasks)
        _run_trials(design.trials, setup, model, traced)
    return save_result(design, setup.environments, setup.store)


def attempts_left(setup: Setup) -> int:
    """An upper bound on the attempts to make: all of an arm's, until its skills are final."""
    trials = _design_of(setup, setup.tasks, setup.tasks).trials
    unfinished = {arm for arm, practice in setup.practices.items() if not practice.is_finished}
    return sum(it.arm.name in unfinished or it.stored(setup.store) is None for it in trials)


def check_retrieval(
    root: Path, settings: Settings, split: str, funnel: Funnel
) -> tuple[RetrievalResult, AimResult]:
    """Score the pointers and the plan of the split's code. Only the plan needs the suite."""
    commit = history.resolve_split(root, split)
    with take_snapshot(root, revision=commit) as snapshot:
        roles = FileRoles(snapshot, runner=runner_for(snapshot, settings))
        fixes = list(later_fixes(root, commit, roles.is_test_or_config, roles.runner.extensions))
        if not fixes:
            raise SkillForgeError(
                f"No commit after {commit[:12]} changes a test and 1 to 4 existing functions.",
                "Choose an earlier --split.",
            )
        funnel.count(STAGE, "later fixes of 1 to 4 functions", len(fixes))
        sources = filter(FileRoles(snapshot, settings.exclude).is_source, snapshot.paths)
        retrieval = evaluate_retrieval(snapshot, list(sources), fixes)
    with contextlib.ExitStack() as stack:
        try:
            context = stack.enter_context(open_split(root, settings, funnel, commit))
        except SkillForgeError as error:
            funnel.note(f"The aim of practice is not measured. {error.cause}\n{error.next_step}")
            return retrieval, AimResult()
        return retrieval, evaluate_aim(context, [fix.functions for fix in fixes])


def _design_of(setup: Setup, tasks: Sequence[Task], planned: Sequence[Task]) -> Design:
    """The order of the trials is part of a result's id, so it must stay as it is."""
    plan, context = setup.plan, setup.context
    offers = {
        arm.name: setup.practices[arm.name].offer(arm) if arm.origins else ArmSkills()
        for arm in plan.arms
    }
    every_skill = {skill for offer in offers.values() for skill in offer.skills}
    trials: list[Trial] = []
    excluded: dict[str, str] = {}
    for position, task in enumerate(tasks):
        barred = exclusions(every_skill, task, context.snapshot)
        excluded |= barred
        for repeat in range(plan.repeats):
            first = (position + repeat) % len(plan.arms)
            for arm in plan.arms[first:] + plan.arms[:first]:
                skills = tuple(it for it in offers[arm.name].skills if it.id not in barred)
                trials.append(Trial(task, arm, repeat, skills, settings_for(context, task)))
    return Design(plan, planned, offers, trials, excluded, setup.dropped)


def in_running_order(trials: Sequence[Trial]) -> Iterator[Trial]:
    """Task by task, so that a budget ends on whole tasks, with the arms shuffled by its id."""
    for key, group in itertools.groupby(trials, lambda it: f"{it.task.id} {it.repeat}"):
        own = sorted(group, key=lambda it: it.arm.name)
        yield from random.Random(key).sample(own, len(own))


def _run_trials(
    trials: Sequence[Trial], setup: Setup, model: Model, traced: Mapping[str, Store]
) -> None:
    context, store, spent = setup.context, setup.store, threading.Event()
    # An attempt under way never queues for a request: meanwhile its cached prompt could expire.
    under_way = threading.Semaphore(context.settings.requests)

    def work(trial: Trial) -> None:
        with under_way:
            # What is left of a spent budget would only pay for first turns of many more attempts.
            if spent.is_set():
                raise BudgetSpent
            try:
                task = trial.task
                trial.run(setup.environments.of(task.python), model, store, traced.get(task.id))
            except BudgetSpent:
                spent.set()
                raise

    waiting = {it.label: it for it in in_running_order(trials) if it.stored(store) is None}
    context.funnel.count(STAGE, "attempts", len(trials))
    context.funnel.count(STAGE, "of them made before", len(trials) - len(waiting))
    run_paid(context, STAGE, "Attempting tasks", work, waiting)


def _split_of(root: Path, plan: EvalPlan, bases: Sequence[str]) -> str | None:
    if plan.split:
        return history.resolve_split(root, plan.split)
    if not bases:
        return commit_of(root, "HEAD")
    if ancestor := history.common_ancestor(root, dict.fromkeys(bases)):
        return ancestor
    raise SkillForgeError(
        "The tasks' base commits have no ancestor in common.",
        "Choose one with --split. In a shallow clone, run `git fetch --unshallow` first.",
    )


def _held_out_tasks(setup: Setup, practice: SplitPractice) -> list[Task]:
    tasks = task_sources.held_out_tasks(setup.context.snapshot, practice.held_out_issues())
    if not tasks:
        raise _no_tasks(setup.plan)
    tasks = tasks[: setup.plan.max_tasks]
    setup.context.funnel.count(STAGE, "held-out tasks", len(tasks))
    return tasks


def _no_tasks(plan: EvalPlan) -> SkillForgeError:
    remedies = {
        "history": "Choose an earlier --split, or raise --max-fix-lines.",
        "file": "Name an environment that runs these tasks' tests with --python or --image.",
        "held-out": "Practise on more features with --tests.",
    }
    cause = "There is no task to evaluate; the funnel says why."
    return SkillForgeError(cause, remedies[plan.source])
