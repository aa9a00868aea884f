"""From finished attempts to the stored result, and the files for SWE-bench's harness."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pytest_skillforge.base import Store, digest
from pytest_skillforge.evaluate import swebench
from pytest_skillforge.evaluate.environments import Environments
from pytest_skillforge.evaluate.harness import instance_of
from pytest_skillforge.evaluate.metrics import arm_figures, compare
from pytest_skillforge.evaluate.plan import EvalPlan, Folders
from pytest_skillforge.evaluate.practice import ArmSkills
from pytest_skillforge.evaluate.records import EVALUATIONS, ArmFigures, Evaluation
from pytest_skillforge.evaluate.rows import rows_of
from pytest_skillforge.evaluate.tasks import Task
from pytest_skillforge.evaluate.trial import Trial
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.repo import moved_under, prefix_of
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.repair.records import Trajectory

Attempts = Sequence[tuple[Trial, Trajectory]]


@dataclass(frozen=True)
class Design:
    plan: EvalPlan
    tasks: Sequence[Task]
    offers: Mapping[str, ArmSkills]  # by arm
    trials: Sequence[Trial]
    excluded: Mapping[str, str]  # skill id -> why it was kept out of some task
    dropped: Mapping[str, str]  # task id -> why it is not usable


def save_result(design: Design, environments: Environments, store: Store) -> Evaluation | None:
    """Store and return the result, over the tasks that every arm has finished."""
    context = environments.split
    plan, snapshot, model = design.plan, context.snapshot, context.settings.model or ""
    stored = [(trial, trial.stored(store)) for trial in design.trials]
    unfinished = {trial.task.id for trial, trajectory in stored if trajectory is None}
    attempts = [(trial, it) for trial, it in stored if it and trial.task.id not in unfinished]
    if not attempts:
        return None
    outcomes = [trial.outcome(trajectory, snapshot) for trial, trajectory in attempts]
    arms = []
    for arm in plan.arms:
        skills = max(len(trial.skills) for trial, _ in attempts if trial.arm == arm)
        arms.append(arm_figures(arm.name, outcomes, skills, design.offers[arm.name].practice))
    main_store = Store.of(snapshot.root)
    excluded = Counter(design.excluded.values())
    if own := SkillLibrary(main_store, snapshot.root).skills():
        excluded["in the repository's own skills/"] = len(own)
    tasks = {trial.task.id: trial.task for trial, _ in attempts}
    evaluation = Evaluation(
        id=digest(model, plan.source, *(trial.job for trial in design.trials)),
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
        source=plan.source,
        model=model,
        split=snapshot.commit,
        tasks=tuple(tasks),
        planned_tasks=len(design.tasks),
        repeats=plan.repeats,
        arms=tuple(arms),
        comparisons=tuple(compare(arms, outcomes)),
        excluded_skills=dict(excluded),
        caveats=tuple(_caveats(design, attempts, arms, context)),
        outcomes=tuple(outcomes),
        dropped=design.dropped,
    )
    folder = Folders(snapshot.root).results(evaluation.id)
    prefix = prefix_of(snapshot.root)
    instances = (instance_of(task, environments.of(task.python)) for task in tasks.values())
    swebench.write_instances(folder / "tasks.jsonl", instances)
    swebench.write_lines(folder / "attempts.jsonl", rows_of(evaluation))
    _write_predictions(folder, model, attempts, prefix)
    main_store.records(EVALUATIONS).put(evaluation.id, evaluation)
    return evaluation


def _caveats(
    design: Design, attempts: Attempts, arms: Sequence[ArmFigures], context: Context
) -> Iterator[str]:
    finished = len({trial.task.id for trial, _ in attempts})
    if finished < len(design.tasks):
        yield (
            f"Only {finished} of {len(design.tasks)} tasks are finished in every arm. "
            "Run the same command again for the rest."
        )
    if any(task.bug_patch for task in design.tasks):
        yield (
            "Weaker evidence: the tasks are practice issues, made like those that the skills "
            "came from, and the agent can see their tests."
        )
    if design.plan.base:
        yield f"Every task started from {design.plan.base}, not from its own base_commit."
    if design.plan.trace_only:
        yield "The trace, and so practice and `check`, covered only a part of the suite."
    if any(trajectory.networked for _, trajectory in attempts):
        yield "The agent had the network, so it could have downloaded a published fix."
    if any(trajectory.outside_agent for _, trajectory in attempts):
        yield "An outside agent's steps and cost are known only as far as it reported them."
    if context.settings.sandbox == "local":
        yield "With --sandbox local, nothing kept the agent from the checkout and its history."
    if unprobed := max(offer.unprobed for offer in design.offers.values()):
        yield f"Functions left unprobed by --max-minutes, and so with thin skills: {unprobed:,}."
    for arm, figures in zip(design.plan.arms, arms, strict=True):
        skills = design.offers[arm.name].skills
        if arm.origins and not figures.skills_shown:
            pointed = arm.gets_pointers(context.settings.measured)
            cause = "due to pointers or to chance" if pointed else "chance"
            yield f"No skill was shown in the arm {arm.name}, so any difference is {cause}."
        elif arm.needs_practice and not any(skill.practised for skill in skills):
            yield f"The arm {arm.name} had no learned skill, only measured ones."
        if not arm.probe_issues and context.settings.probe_issues:
            yield f"The arm {arm.name} is charged for practice on probe-made issues too."
    if arms[0].resolved == arms[0].attempts:
        yield "The model resolved every task unaided, so only harder ones can show a higher rate."


def _write_predictions(folder: Path, model: str, attempts: Attempts, prefix: str) -> None:
    """Write a file for each arm and repeat, since the harness takes one prediction a task."""
    patches: dict[str, dict[str, str]] = {}
    for trial, trajectory in attempts:
        name = re.sub(r"[^\w.-]+", "-", f"{trial.arm.name}.{trial.repeat + 1}")
        patch = moved_under(prefix, trajectory.exact_patch or trajectory.patch)
        patches.setdefault(name, {})[trial.task.id] = patch
    for name, by_task in patches.items():
        swebench.write_predictions(folder / f"predictions.{name}.jsonl", f"{model}.{name}", by_task)
