"""The synth stage. A pilot of a few features decides how the rest are practised."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import replace

from pytest_skillforge.models.protocol import BudgetSpent, Model, RequestFailed
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.create import file_issue
from pytest_skillforge.stages.paid_work import run_paid
from pytest_skillforge.stages.synth.agenda import Agenda, make_agenda, probe_bugs
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.context_levels import ALL_UNITS, NEARBY_UNITS, practise_feature
from pytest_skillforge.stages.synth.features import assign_helpers
from pytest_skillforge.stages.synth.records import PRACTICES, Feature, Practice
from pytest_skillforge.stages.synth.selection import select

PILOT = 8
_MOSTLY = 0.75


def try_model(context: Context, codebase: Codebase, model: Model) -> None:
    """Send the first request that is needed anyway, so that a bad key stops a run at once."""
    just_one = replace(context, settings=replace(context.settings, tests=1))
    for feature in make_agenda(just_one, codebase, model.name).waiting:
        with contextlib.suppress(BudgetSpent, RequestFailed):  # the stage meets and counts them
            select(context, model, feature, codebase.units(feature.candidates, feature.test))


def synthesise(context: Context, codebase: Codebase, model: Model, agenda: Agenda) -> None:
    context.funnel.count("synth", "features", len(agenda.features))
    if len(agenda.features) < context.settings.tests and not context.settings.is_aimed:
        context.funnel.note(
            f"The tested code gave {len(agenda.features)} distinct features, fewer than --tests."
        )
    done = dict(agenda.done)
    helpers = assign_helpers(context, codebase, agenda.features) if agenda.waiting else {}

    def practise(features: Sequence[Feature], last_level: int) -> list[Practice]:
        work = functools.partial(
            practise_feature, context, codebase, model, last_level=last_level, helpers=helpers
        )
        waiting = {it.test: it for it in features if it.id not in done}
        for practice in run_paid(context, "synth", "Rewriting blind", work, waiting):
            done[practice.feature.id] = practice
        return [done[feature.id] for feature in features if feature.id in done]

    widest = NEARBY_UNITS if context.settings.task is None else ALL_UNITS
    pilot = practise(agenda.features[:PILOT], last_level=widest)
    rest = list(agenda.features[PILOT:])
    known = _already_known(pilot, [it for it in rest if it.id not in done])
    if known and not context.settings.is_aimed:
        reason = f"skipped: {model.name} already knows the code"
        context.funnel.drop("synth", reason, *(it.test for it in known))
        rest = [it for it in rest if it not in known]
    nearby = [it.result for it in pilot if it.results[-1].level == NEARBY_UNITS]
    is_futile = 2 * len(nearby) >= PILOT and "broke" not in nearby
    practices = pilot + practise(rest, last_level=ALL_UNITS if is_futile else widest)
    _count(context, model, _with_probe_issues(context, model, practices, agenda))


def _already_known(pilot: Sequence[Practice], rest: Sequence[Feature]) -> list[Feature]:
    """The features in files that the model wrote from memory, or all when it mostly did."""
    recalled = [it for it in pilot if it.result == "recalled"]
    files = {it.selection.entities[0].path for it in recalled}
    files -= {it.selection.entities[0].path for it in pilot if it.result == "broke"}
    knows_all = len(recalled) >= _MOSTLY * PILOT
    return [it for it in rest if knows_all or it.candidates[0].path in files]


def _with_probe_issues(
    context: Context, model: Model, practices: Sequence[Practice], agenda: Agenda
) -> list[Practice]:
    by_feature = {practice.feature.id: practice for practice in practices}
    bugs = {bug.entities[0]: bug for bug in probe_bugs(context, practices, agenda)}
    work = functools.partial(file_issue, context, model)
    for issue in run_paid(context, "synth", "Making issues from probes", work, bugs):
        if issue is None:
            context.funnel.drop("synth", "probes not confirmed by a new process")
            continue
        by_feature[issue.feature] = replace(by_feature[issue.feature], issue=issue.instance_id)
        context.store.records(PRACTICES).put(issue.feature, by_feature[issue.feature])
    return list(by_feature.values())


def _count(context: Context, model: Model, practices: Sequence[Practice]) -> None:
    funnel = context.funnel
    results = [attempt for practice in practices for attempt in practice.results]
    for level in sorted({attempt.level for attempt in results}):
        tried = [attempt for attempt in results if attempt.level == level]
        broke = sum(attempt.result == "broke" for attempt in tried)
        tokens = sum(attempt.tokens for attempt in tried)
        label = f"rewrites at context level {level}: {broke} broke tests, {tokens:,} tokens"
        funnel.count("synth", label, len(tried))
    reasons = {
        "passed": "features rewritten correctly, the wording of messages aside",
        "recalled": "features written from memory",
        "unusable": "features with no usable rewrite",
    }
    for practice in practices:
        if not practice.selection.by_model:
            funnel.drop("synth", "unusable selections (the ranking decided)", practice.feature.test)
        for attempt in practice.results:
            for reason in attempt.unusable:
                funnel.drop("synth", f"unusable attempts: {reason}", practice.selection.entities[0])
        if practice.result in reasons:
            funnel.drop("synth", reasons[practice.result], practice.selection.entities[0])
    made = [practice.result == "broke" for practice in practices if practice.issue]
    funnel.count("synth", "practice issues from the model's own mistakes", sum(made))
    if not all(made):
        funnel.count("synth", "practice issues from probes", made.count(False))
    if any(practice.result == "recalled" for practice in practices):
        funnel.note(
            f"{model.name} already knows some of this code: it wrote the original from memory, so "
            "no more rewrites were asked for there. --focus practises a part all the same."
        )
