"""Skills for an evaluation: made from the clean split snapshot, in a store of their own."""

import contextlib
from collections.abc import Callable, Iterator, Set
from contextlib import nullcontext
from dataclasses import dataclass, replace

from pytest_skillforge.base import Format, SkillForgeError, Store, digest
from pytest_skillforge.evaluate.arms import Arm
from pytest_skillforge.evaluate.plan import EvalPlan, Folders
from pytest_skillforge.evaluate.records import Cost
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.models.cache_keys import settings_key
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.models.legacy_cache_keys import PRACTICE_SETTINGS
from pytest_skillforge.models.paid import PaidModel
from pytest_skillforge.models.prices import cost_of
from pytest_skillforge.models.spending import Spending, StageCost, spending_in
from pytest_skillforge.pipeline import practise
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.practice import MeasureSettings, PracticeSettings
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import ISSUES, PracticeIssue
from skillforge_runtime.skills import Skill

FREE = Cost(0, 0.0)


@dataclass(frozen=True)
class HeldOut:
    value: bool


@dataclass(frozen=True)
class Finish:
    unprobed: int  # functions for which --max-minutes left no time


# Practice that ran to its end is not taken further, or a resumed arm would get other skills.
FINISHED = Format("finished", Finish)
# By practice issue: whether it is kept for the evaluation.
HELD_OUT = Format("held-out", HeldOut)


@dataclass(frozen=True)
class ArmSkills:
    """The skills of one arm, and what they cost to make."""

    skills: tuple[Skill, ...] = ()
    practice: Cost = FREE
    unprobed: int = 0


class SplitPractice:
    """One model's practice on the split; without an author, the measured skills alone."""

    def __init__(self, context: Context, plan: EvalPlan, author: str | None) -> None:
        settings = replace(context.settings, model=author, model_command=None)
        self._is_other_model = author not in (None, context.settings.model)
        if self._is_other_model:
            settings = replace(
                settings,
                price_input=None,
                price_output=None,
                price_cached=None,
                price_cache_write=None,
            )
        elif author:
            settings = context.settings
        self.author, self._plan = author, plan
        self._holds_out = plan.source == "held-out" and author is not None
        snapshot = context.snapshot
        store = Folders(snapshot.root).practice(snapshot.commit, author, held_out=self._holds_out)
        self.context = replace(context, store=store, settings=settings)
        chosen = settings_key(settings, PRACTICE_SETTINGS, PracticeSettings, MeasureSettings)
        self._key = digest(snapshot.digest, chosen)
        if self._is_other_model and not self.is_finished:
            _check_can_practise(context.settings, author)

    @property
    def store(self) -> Store:
        return self.context.store

    @property
    def is_finished(self) -> bool:
        return self.store.records(FINISHED).get(self._key) is not None

    def finish(self, budget: "SharedBudget", task_ids: Set[str]) -> None:
        """Run the practice. It stays unfinished if the budget or a failed request leaves work."""
        if self.is_finished:
            return
        earlier = self.context.funnel.unprobed  # several practices share the funnel
        with budget.model(self.context, self.store) if self.author else nullcontext() as model:
            is_complete = practise(self.context, model, held_out=self._is_held_out(task_ids))
        if is_complete:
            unprobed = self.context.funnel.unprobed - earlier
            self.store.records(FINISHED).put(self._key, Finish(unprobed))

    def held_out_issues(self) -> list[PracticeIssue]:
        marks = self.store.records(HELD_OUT)
        issues = self.store.records(ISSUES).all()
        return [issue for issue in issues if marks.get(issue.instance_id) == HeldOut(True)]

    def offer(self, arm: Arm) -> ArmSkills:
        skills = SkillLibrary(self.store, self.context.snapshot.tree).skills()
        if not self.context.settings.replay:  # an earlier evaluation may have made some
            skills = [skill for skill in skills if skill.origin != "history"]
        made = {it.instance_id for it in self.store.records(ISSUES).all() if it.origin == "probe"}
        spent = spending_in(self.store, self.context.settings).total
        return ArmSkills(
            tuple(skill for skill in skills if arm.offers(skill, made)),
            Cost(spent.usage.tokens, spent.cost) if arm.needs_practice else FREE,
            finish.unprobed if (finish := self.store.records(FINISHED).get(self._key)) else 0,
        )

    def _is_held_out(self, task_ids: Set[str]) -> Callable[[PracticeIssue], bool]:
        """A predicate that holds out every other issue, and stores each decision for good."""
        marks = self.store.records(HELD_OUT)

        def decide(issue: PracticeIssue) -> bool:
            if not self._holds_out or self._is_other_model:
                return issue.instance_id in task_ids
            mark = marks.get(issue.instance_id)
            if mark is None:
                earlier = [it.value for it in marks.all()]
                held = sum(earlier)
                mark = HeldOut(2 * held <= len(earlier) and held != self._plan.max_tasks)
                marks.put(issue.instance_id, mark)
            return mark.value

        return decide


def practices_for(context: Context, plan: EvalPlan) -> dict[str, SplitPractice]:
    """The practice of each arm that has skills. The evaluated model's own comes first."""
    own = [arm for arm in plan.arms if arm.author is None]
    practises = plan.source == "held-out" or any(arm.needs_practice for arm in own)
    author = context.settings.model if practises else None
    shared = SplitPractice(context, plan, author)
    found = {arm.name: shared for arm in own if arm.origins or plan.source == "held-out"}
    return found | {
        arm.name: shared if arm.author == author else SplitPractice(context, plan, arm.author)
        for arm in plan.arms
        if arm.author
    }


def _check_can_practise(settings: Settings, author: str | None) -> None:
    if settings.model_command or settings.agent_command or settings.budget_usd is not None:
        raise SkillForgeError(
            f"{author} has not practised on this split, and the command or the prices given "
            f"are those of {settings.model}.",
            f"Evaluate {author} on the same tasks first; its practice is then reused.",
        )


class SharedBudget:
    """One budget for the several stores and models that an evaluation uses in turn."""

    def __init__(self) -> None:
        self.spent = Spending()

    @contextlib.contextmanager
    def model(self, context: Context, store: Store) -> Iterator[PaidModel]:
        """The context's model, with what is left of the budget."""
        settings, timed_out = context.settings, self.spent.timed_out
        used = self.spent.total + StageCost(usage=timed_out, cost=cost_of(timed_out, settings) or 0)
        if settings.budget_usd is not None:
            settings = replace(settings, budget_usd=max(0, settings.budget_usd - (used.cost or 0)))
        if settings.budget_tokens is not None:
            left = max(0, settings.budget_tokens - used.usage.tokens)
            settings = replace(settings, budget_tokens=left)
        with open_model(settings, store, hide=[context.snapshot.tree]) as model:
            try:
                yield model
            finally:
                self.spent += model.spending()
