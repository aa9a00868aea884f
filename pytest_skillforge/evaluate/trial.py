"""One attempt at one task in one arm, and what is counted about it."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_skillforge.base import Store, digest
from pytest_skillforge.evaluate.arms import Arm
from pytest_skillforge.evaluate.records import Cost, Outcome
from pytest_skillforge.evaluate.tasks import Task
from pytest_skillforge.models.cache_keys import settings_key
from pytest_skillforge.models.legacy_cache_keys import REPAIR_SETTINGS
from pytest_skillforge.models.prices import cost_of
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.repo import Overlay, Snapshot, source_in
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.repair import RepairSettings
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.repair.attempt import attempt
from pytest_skillforge.stages.repair.mirror import open_mirror
from pytest_skillforge.stages.repair.records import TRAJECTORIES, Trajectory, trajectory_id
from skillforge_runtime.base import EntityId
from skillforge_runtime.codemap import CodeMap
from skillforge_runtime.hook import InMemoryHook
from skillforge_runtime.search import SkillIndex
from skillforge_runtime.skills import FreshnessChecker, Skill

_RUNS_TESTS = re.compile(
    r"(^|[;&|(]|\s-m|\brun|\benv|\btimeout\s+\S+)\s*(\w+=\S*\s+)*(\S*/)?"
    r"(pytest|py\.test|unittest|tox|nox|(make|django|django-admin)\s+test"
    r"|(python[\d.]*\s+(\S*/)?)?(manage\.py\s+test|runtests\.py))(?=$|[\s;&|)])",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Trial:
    task: Task
    arm: Arm
    repeat: int
    skills: tuple[Skill, ...]
    settings: Settings

    @property
    def label(self) -> str:
        return f"{self.task.id} ({self.arm.name}, {self.repeat + 1})"

    @cached_property
    def job(self) -> str:
        """A key of all that could change the result. It does not tell the model its arm."""
        task, settings = self.task, self.settings
        sampling = (settings.temperature, settings.reasoning_effort, settings.reply_tokens)
        isolation = (settings.sandbox == "local", settings.allow_network)
        return "eval-" + digest(
            repr(isolation),
            *(task.content_id, task.statement, *task.fail_to_pass, *task.pass_to_pass),
            *(self.arm.name, str(self.repeat), repr(sampling)),
            settings_key(settings, REPAIR_SETTINGS, RepairSettings),
            *(part for it in self.skills for part in (it.id, it.text, it.terms, str(it.disabled))),
        )

    @property
    def _gets_pointers(self) -> bool:
        return self.arm.gets_pointers(self.settings.measured)

    def stored(self, store: Store) -> Trajectory | None:
        key = trajectory_id(self.task.id, self.job, self.settings.model or "")
        return store.records(TRAJECTORIES).get(key)

    def run(self, context: Context, model: Model, store: Store) -> None:
        snapshot = context.snapshot
        with self._known_code(snapshot) as tree, self._code_map(snapshot) as code_map:
            author = self.arm.author or model.name
            hook = None
            if self.skills or code_map:
                index = SkillIndex.of(self.skills, tree)
                hook = InMemoryHook(
                    tree,
                    index,
                    model=author,
                    k=self.arm.k,
                    code_map=code_map,
                    pointers=self._gets_pointers,
                )
            attempt(
                self.task.for_repair(context),
                job=self.job,
                lab=context.lab,
                model=model,
                store=store,
                settings=self.settings,
                hook=hook,
            )

    def outcome(self, trajectory: Trajectory, snapshot: Snapshot) -> Outcome:
        usd = trajectory.reported_cost
        if usd is None and (trajectory.usage.tokens or not trajectory.outside_agent):
            usd = cost_of(trajectory.usage, self.settings)
        return Outcome(
            task=self.task.id,
            arm=self.arm.name,
            repeat=self.repeat,
            trajectory=trajectory.id,
            resolved=trajectory.resolved,
            steps=len(trajectory.steps),
            files_changed=len(trajectory.changed_paths),
            unrelated_edits=unrelated_edits(self.task, trajectory.edited, snapshot),
            test_runs=sum(count_test_runs(step.command) for step in trajectory.steps),
            skills_shown=len(set(trajectory.skills_shown)),
            misled=self._times_misled(trajectory, snapshot),
            cost=Cost(trajectory.usage.tokens, usd),
        )

    def _times_misled(self, trajectory: Trajectory, snapshot: Snapshot) -> int:
        if trajectory.resolved or not trajectory.skills_shown:
            return 0
        with self._known_code(snapshot) as tree:
            return times_misled(trajectory, self.skills, FreshnessChecker(tree))

    @contextlib.contextmanager
    def _code_map(self, snapshot: Snapshot) -> Iterator[CodeMap | None]:
        """Of the task's starting code. An evaluation begun with measured global skills has none."""
        origins = {it.origin for it in self.skills if it.kind == "global"}
        if "measured" in origins or not (origins or self._gets_pointers):
            yield None
            return
        with open_mirror(snapshot, self.task.start) as mirror:
            yield CodeMap(str(mirror.folder), None)

    @contextlib.contextmanager
    def _known_code(self, snapshot: Snapshot) -> Iterator[Path]:
        """The code to judge freshness by: without a planted bug, which "drifted" would reveal."""
        task = self.task
        changes = {**task.start, **task.fix} if task.bug_patch else task.start
        with open_mirror(snapshot, changes) as mirror:
            yield mirror.folder


def count_test_runs(command: str) -> int:
    return len(_RUNS_TESTS.findall(command))


def unrelated_edits(task: Task, edited: Sequence[EntityId], snapshot: Snapshot) -> int:
    """Count the edited functions, classes and files that the true fix left alone."""
    start = Overlay(snapshot, task.start)
    # An import or a new helper beside the fix is another way to write it.
    return sum(
        entity.name in source_in(start, entity.path).names or entity.path not in task.fix
        for entity in set(edited) - task.fixed_entities(snapshot)
    )


def times_misled(trajectory: Trajectory, skills: Sequence[Skill], checker: FreshnessChecker) -> int:
    """Count outdated skills that were shown, and whose entity the agent edited later."""
    steps = trajectory.steps
    first_step_after = dict.fromkeys(trajectory.task_skills, 0)
    for position, step in enumerate(steps, 1):
        first_step_after = dict.fromkeys(step.skills, position) | first_step_after
    misled = 0
    for skill in (it for it in skills if it.id in first_step_after):
        freshness, entity = checker.check(skill)
        edited = (name for step in steps[first_step_after[skill.id] :] for name in step.edited)
        misled += freshness != "fresh" and any(it.is_within(entity) for it in edited)
    return misled
