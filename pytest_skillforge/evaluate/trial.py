"""One attempt at one task in one arm."""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_skillforge.base import Store, digest, scratch_folder
from pytest_skillforge.evaluate import counting
from pytest_skillforge.evaluate.arms import Arm
from pytest_skillforge.evaluate.check_command import check_command
from pytest_skillforge.evaluate.hooks import ArmHook, ControlHook
from pytest_skillforge.evaluate.records import Cost, Outcome
from pytest_skillforge.evaluate.tasks import Task
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.models.cache_keys import settings_key
from pytest_skillforge.models.legacy_cache_keys import REPAIR_SETTINGS
from pytest_skillforge.models.prices import cost_of
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.repair import RepairSettings
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.repair.attempt import attempt
from pytest_skillforge.stages.repair.mirror import open_mirror
from pytest_skillforge.stages.repair.records import TRAJECTORIES, Trajectory, trajectory_id
from skillforge_runtime.codemap import CodeMap
from skillforge_runtime.search import SkillIndex
from skillforge_runtime.skills import FreshnessChecker, Skill
from skillforge_runtime.touches import count_checks, count_test_runs


@dataclass(frozen=True)
class Trial:
    task: Task
    arm: Arm
    repeat: int
    skills: tuple[Skill, ...]
    settings: Settings  # with the task's interpreter, and the arguments of the trace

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
            *filter(None, [task.python]),
            *(("check", *settings.pytest_args) if self.arm.checks else ()),
        )

    @property
    def _gets_pointers(self) -> bool:
        return self.arm.gets_pointers(self.settings.measured)

    def stored(self, store: Store) -> Trajectory | None:
        key = trajectory_id(self.task.id, self.job, self.settings.model or "")
        return store.records(TRAJECTORIES).get(key)

    def run(self, context: Context, model: Model, store: Store, traced: Store | None) -> None:
        """`traced` holds the trace and the map of the task's code, where any arm has `check`."""
        snapshot, traced = context.snapshot, traced if self.arm.checks else None
        with contextlib.ExitStack() as stack:
            hook, access = stack.enter_context(self._hook(snapshot, traced)), None
            if traced:
                notes = () if self.arm.unrelated else self.skills
                access = stack.enter_context(check_command(snapshot, self.settings, traced, notes))
            attempt(
                self.task.for_repair(context),
                job=self.job,
                lab=context.lab,
                model=model,
                store=store,
                settings=context.settings,
                hook=hook,
                access=access,
            )

    def outcome(self, trajectory: Trajectory, snapshot: Snapshot) -> Outcome:
        usd = trajectory.reported_cost
        if usd is None and (trajectory.usage.tokens or not trajectory.outside_agent):
            usd = cost_of(trajectory.usage, self.settings)
        steps, places = trajectory.steps, counting.right_places(self.task, snapshot)
        on_fix, acted_on = counting.skills_on_the_fix(trajectory, self.skills, places)
        return Outcome(
            task=self.task.id,
            arm=self.arm.name,
            repeat=self.repeat,
            trajectory=trajectory.id,
            resolved=trajectory.resolved,
            steps=len(steps),
            files_changed=len(trajectory.changed_paths),
            unrelated_edits=counting.unrelated_edits(self.task, trajectory.edited, snapshot),
            test_runs=sum(count_test_runs(it.command) for it in steps),
            skills_shown=len(set(trajectory.skills_shown)),
            misled=self._times_misled(trajectory, snapshot),
            cost=Cost(trajectory.usage.tokens, usd),
            ended=trajectory.ended,
            first_opened=counting.first_opened(trajectory, places),
            test_seconds=round(sum(it.seconds for it in steps if count_test_runs(it.command)), 1),
            checks=sum(count_checks(it.command) for it in steps),
            regressions=len({*trajectory.failing_tests} & {*self.task.pass_to_pass}),
            pointed_at_fix=counting.pointed_at(trajectory, places),
            skills_on_fix=on_fix,
            skills_acted_on=acted_on,
            advice_chars=len(trajectory.task_advice) + sum(len(it.advice) for it in steps),
        )

    def _times_misled(self, trajectory: Trajectory, snapshot: Snapshot) -> int:
        if trajectory.resolved or not trajectory.skills_shown:
            return 0
        with self._known_code(snapshot) as tree:
            return counting.times_misled(trajectory, self.skills, FreshnessChecker(tree))

    @contextlib.contextmanager
    def _hook(self, snapshot: Snapshot, traced: Store | None) -> Iterator[ArmHook | None]:
        origins = {it.origin for it in self.skills if it.kind == "global"}
        # An evaluation begun with measured global skills has no map.
        has_map = traced or ("measured" not in origins and (origins or self._gets_pointers))
        if not (has_map or self.skills):
            yield None
            return
        with (
            self._known_code(snapshot) as tree,
            open_mirror(snapshot, self.task.start) as start,
            scratch_folder() as scratch,
        ):
            folder = None
            if traced:  # a copy, since the map also takes words from the skills
                folder = shutil.copytree(traced.folder, str(scratch / "store"))
                SkillLibrary(Store(Path(folder)), tree).save(self.skills)
            hook = (ControlHook if self.arm.unrelated else ArmHook)(
                tree,
                SkillIndex.of(self.skills, tree),
                model=self.arm.author or self.settings.model,
                k=self.arm.k,
                code_map=CodeMap(str(start.folder), folder) if has_map else None,
                pointers=self._gets_pointers,
                store=folder,
            )
            if isinstance(hook, ControlHook):
                hook.unrelated = [it for it in self.skills if self._is_unrelated(it)]
            yield hook

    def _is_unrelated(self, skill: Skill) -> bool:
        named = (skill.entity, *skill.related, *skill.members)
        return not (skill.disabled or any(it.path in self.task.fix for it in named))

    @contextlib.contextmanager
    def _known_code(self, snapshot: Snapshot) -> Iterator[Path]:
        """The code to judge freshness by: without a planted bug, which "drifted" would reveal."""
        task = self.task
        changes = {**task.start, **task.fix} if task.bug_patch else task.start
        with open_mirror(snapshot, changes) as mirror:
            yield mirror.folder
