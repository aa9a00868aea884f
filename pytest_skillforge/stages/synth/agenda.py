"""Which features a model has practised, which have changed since, and which come next."""

import itertools
from dataclasses import dataclass

from pytest_skillforge.repo.tree import fingerprint_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import ISSUES
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.features import FeatureChooser
from pytest_skillforge.stages.synth.focus import Focus
from pytest_skillforge.stages.synth.records import PLANS, PRACTICES, Feature, FeaturePlan, Practice
from pytest_skillforge.stages.synth.rewrite import TOO_LONG
from skillforge_runtime.base import same_model
from skillforge_runtime.skills import FreshnessChecker


@dataclass(frozen=True)
class Agenda:
    features: tuple[Feature, ...]
    done: dict[str, Practice]  # by feature id
    grows: bool  # else only what changed may cost anything

    @property
    def waiting(self) -> list[Feature]:
        return [feature for feature in self.features if feature.id not in self.done]


def make_agenda(context: Context, codebase: Codebase, model: str, *, grow: bool = True) -> Agenda:
    """Changed features are replaced. With `grow`, new ones are added up to `--tests`."""
    plans, practices = context.store.records(PLANS), context.store.records(PRACTICES)
    plan = next(
        (plan for plan in plans.all() if same_model(plan.model, model)), FeaturePlan(model, ())
    )
    focus = Focus(context.settings.focus, context.trace)
    checker = FreshnessChecker(context.snapshot.tree, thorough=True)
    earlier = {it.id: practice for it in plan.features if (practice := practices.get(it.id))}
    current = {id: it for id, it in earlier.items() if _is_current(context, checker, it)}
    done = {id: it for id, it in current.items() if not (grow and _may_go_further(context, it))}
    kept = [
        feature
        for feature in plan.features
        if feature.id in current or (feature.id not in earlier and _can_run(context, feature))
    ]
    changed = [feature for feature in plan.features if feature not in kept]

    def in_focus(features: list[Feature]) -> list[Feature]:
        return [it for it in features if any(focus.includes(it.test, e) for e in it.candidates)]

    missing = context.settings.tests - len(in_focus(kept)) if grow else 0
    if changed or missing > 0:
        chooser = FeatureChooser(context, codebase, focus, plan.model, kept)
        for feature in changed:
            centre = feature.candidates[0]
            if feature.id in earlier and (was := earlier[feature.id].watched.get(centre)):
                centre = checker.locate(centre, was)
            tests = sorted(context.trace.tests_reaching(centre), key=feature.test.__ne__)
            if context.trace.reach.get(centre) and (successor := chooser.around(centre, tests)):
                kept.append(successor)
            else:
                context.funnel.drop("synth", "features whose code or test is gone", centre)
        missing = context.settings.tests - len(in_focus(kept)) if grow else 0
        kept += itertools.islice(chooser.features(), max(missing, 0))
        plans.put(plan.model, FeaturePlan(plan.model, tuple(kept)))
    features = in_focus(kept)[: context.settings.tests if grow else None]
    return Agenda(tuple(features), done, grow)


def _is_current(context: Context, checker: FreshnessChecker, practice: Practice) -> bool:
    """Code that has only moved, or has another name, would teach nothing new."""
    watched = practice.watched.items()
    return all(
        fingerprint_in(context.snapshot, checker.locate(entity, was)) == was
        for entity, was in watched
    )


def _may_go_further(context: Context, practice: Practice) -> bool:
    """A limit stopped it that may be higher now, or its issue is lost. Its replies are replayed."""
    return _can_run(context, practice.feature) and (
        (practice.cut_off_at is not None and practice.cut_off_at < context.settings.reply_tokens)
        or TOO_LONG in practice.results[-1].unusable
        or (practice.issue is not None and not context.store.records(ISSUES).get(practice.issue))
    )


def _can_run(context: Context, feature: Feature) -> bool:
    return feature.test in context.trace.passing and (
        feature.candidates[0] in context.trace.entities_of(feature.test)
    )
