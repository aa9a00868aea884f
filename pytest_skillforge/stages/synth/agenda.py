"""What is left to practise: new and changed features, and probes that serve as issues."""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_skillforge.base import progress
from pytest_skillforge.repo import fingerprint_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.create import Bug
from pytest_skillforge.stages.issues.records import ISSUES
from pytest_skillforge.stages.measure.records import breaking_probes
from pytest_skillforge.stages.measure.stage import probe_in_full
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.features import FeatureChooser
from pytest_skillforge.stages.synth.focus import Focus
from pytest_skillforge.stages.synth.records import PLANS, PRACTICES, Feature, FeaturePlan, Practice
from pytest_skillforge.stages.synth.rewrite import TOO_LONG
from skillforge_runtime.base import same_model
from skillforge_runtime.skills import FreshnessChecker

# Each issue costs a repair, so probes only top the issues up to this share of the features.
_FEATURES_FOR_ONE_ISSUE = 4
_PROBES_TRIED = 2


@dataclass(frozen=True)
class Agenda:
    features: tuple[Feature, ...]
    done: dict[str, Practice]  # by feature id
    grows: bool  # else only what changed may cost anything

    @property
    def waiting(self) -> list[Feature]:
        return [feature for feature in self.features if feature.id not in self.done]


def make_agenda(context: Context, codebase: Codebase, model: str, *, grow: bool = True) -> Agenda:
    """The stored plan with changed features replaced and, with `grow`, new ones up to `--tests`."""
    plans, practices = context.store.records(PLANS), context.store.records(PRACTICES)
    plan = next((it for it in plans.all() if same_model(it.model, model)), FeaturePlan(model, ()))
    focus = Focus(context)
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
        with progress("Choosing features, and checking that their tests are stable"):
            kept += chooser.features(max(missing, 0))
        plans.put(plan.model, FeaturePlan(plan.model, tuple(kept)))
    features = in_focus(kept)[: context.settings.tests if grow else None]
    return Agenda(tuple(features), done, grow)


def _is_current(context: Context, checker: FreshnessChecker, practice: Practice) -> bool:
    """Whether its code is unchanged, apart from a move or a new name."""
    watched = practice.watched.items()
    return all(
        fingerprint_in(context.snapshot, checker.locate(entity, was)) == was
        for entity, was in watched
    )


def _may_go_further(context: Context, practice: Practice) -> bool:
    """Whether to replay it: a limit stopped it that may be higher now, or its issue is lost."""
    return _can_run(context, practice.feature) and (
        (practice.cut_off_at is not None and practice.cut_off_at < context.settings.reply_tokens)
        or TOO_LONG in practice.results[-1].unusable
        or (practice.issue is not None and not context.store.records(ISSUES).get(practice.issue))
    )


def _can_run(context: Context, feature: Feature) -> bool:
    return feature.test in context.trace.passing and (
        feature.candidates[0] in context.trace.entities_of(feature.test)
    )


def probe_bugs(context: Context, practices: Sequence[Practice], agenda: Agenda) -> list[Bug]:
    """Where a model made no mistake, probes that broke tests."""
    if not context.settings.probe_issues:
        return []
    enough = -(-len(agenda.features) // _FEATURES_FOR_ONE_ISSUE)
    wanted = enough - sum(bool(it.issue) for it in practices)
    unbroken = [
        it
        for it in practices
        if not it.issue
        and it.result in ("passed", "recalled")
        and (agenda.grows or it.feature.id not in agenda.done)
    ]
    bugs: list[Bug] = []
    for practice in sorted(unbroken, key=lambda it: it.result == "recalled"):
        if len(bugs) >= wanted:
            break
        probe_in_full(context, practice.selection.entities)
        possible = [
            Bug(practice.feature.id, probe.changes(context.snapshot), [entity], None)
            for entity in practice.selection.entities
            for probe in breaking_probes(context.store, context.snapshot, entity)[:_PROBES_TRIED]
        ]
        bugs += sorted(possible, key=lambda bug: _leaves_a_pass(context, bug))[:1]
    return bugs


def _leaves_a_pass(context: Context, bug: Bug) -> bool:
    """Whether the bug empties a block, which shows an agent where it is and so teaches less."""
    return any(
        (content or b"").count(b"pass") > (context.snapshot.read(path) or b"").count(b"pass")
        for path, content in bug.changes.items()
    )
