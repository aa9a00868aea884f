"""What a run would send and cost, for `--dry-run` and `refresh`."""

import dataclasses
from dataclasses import dataclass

from pytest_skillforge.models.factory import describe_endpoint
from pytest_skillforge.models.prices import cost_of, format_cost, prices_of
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.distill.records import DISTILLATIONS
from pytest_skillforge.stages.issues.records import issues_of
from pytest_skillforge.stages.replay.estimate import ReplayPlan, plan_replay
from pytest_skillforge.stages.synth.agenda import Agenda, make_agenda
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.estimate import CostEstimate, cost_of_new_issues, estimate
from skillforge_runtime.base import printable

_NO_FEATURES = Agenda((), {}, grows=False)


@dataclass(frozen=True)
class _Plan:
    agenda: Agenda = _NO_FEATURES
    replays: ReplayPlan = dataclasses.field(default_factory=ReplayPlan)
    unfinished: int = 0  # earlier issues that are not yet repaired or distilled
    expected: CostEstimate = dataclasses.field(default=CostEstimate((), Usage(), Usage()))


def preview(context: Context, *, changed_only: bool) -> str:
    """Describe the run. The features are stored, so that a real run sends what was shown."""
    settings = context.settings
    if not (settings.model or settings.rewrite):
        return "No model is named, so nothing would be sent or spent: replaying only runs tests."
    if not settings.model:
        return (
            "No model is named, so nothing would be sent or spent. A run would probe what is new "
            f"among the {len(context.trace.reach):,} functions that tests reach.\n"
            "Add --model NAME to see what practice would send and cost."
        )
    plan = _plan(context, settings.model, changed_only)
    agenda, replays, unfinished, expected = (
        plan.agenda,
        plan.replays,
        plan.unfinished,
        plan.expected,
    )
    lines = [
        f"Model:    {settings.model}",
        f"Endpoint: {describe_endpoint(settings)}",
        f"\nFeatures to practise: {len(agenda.waiting)}"
        f" ({len(agenda.features) - len(agenda.waiting)} more are done)",
    ]
    for feature in agenda.waiting:
        lines += [f"  {feature.test}", *(f"      {entity}" for entity in feature.candidates)]
    if replays.issues:
        lines.append(f"Past fixes to practise: {len(replays.issues)}")
        lines += (
            f"  {fix.commit[:9]} {fix.subject}" for it in replays.issues if (fix := it.past_fix)
        )
    if replays.questions:
        lines.append(f"Past fixes to undo with the model's help, until {replays.most_new} succeed:")
        lines += (f"  {question.fix.label}" for question in replays.questions)
    if unfinished:
        lines.append(f"Earlier issues not yet repaired or distilled: {unfinished}")
    if expected.files:
        lines += ["\nParts of these files would be sent:", *(f"  {it}" for it in expected.files)]
        lines.append("So would the tests that a mistake breaks, and any file that a repair reads.")
    cost = f"unknown: the table lacks {settings.model}, so set --price-input and --price-output"
    if prices := prices_of(settings):
        cost = (
            f"{format_cost(prices.cost(expected.low))} to {format_cost(prices.cost(expected.high))}"
            f"\nPrices:   ${prices.input:g} in and ${prices.output:g} out for a million tokens, "
            f"from {prices.source}"
        )
    lines += [
        f"\nEstimate: {expected.low.tokens:,} tokens if no rewrite fails, {expected.high.tokens:,} "
        "if each gives an issue; hidden reasoning comes on top.",
        f"Cost:     {cost}\n",
    ]
    return printable("\n".join(lines))


def preview_record(context: Context, *, changed_only: bool) -> dict[str, object]:
    """The same for `--json`."""
    settings = context.settings
    plan = _plan(context, settings.model, changed_only) if settings.model else _Plan()
    prices, replays = prices_of(settings), plan.replays

    def estimated(usage: Usage) -> dict[str, object]:
        return {"tokens": usage.tokens, "usd": cost_of(usage, settings) if settings.model else 0.0}

    return {
        "model": settings.model,
        "endpoint": describe_endpoint(settings) if settings.model else None,
        "features": [{"test": it.test, "entities": it.candidates} for it in plan.agenda.waiting],
        "features_done": len(plan.agenda.features) - len(plan.agenda.waiting),
        "past_fixes": [it.past_fix.commit for it in replays.issues if it.past_fix],
        "past_fixes_to_undo": [question.fix.commit for question in replays.questions],
        "unfinished_issues": plan.unfinished,
        "files": plan.expected.files,
        "low": estimated(plan.expected.low),
        "high": estimated(plan.expected.high),
        "prices": dataclasses.asdict(prices) if prices else None,
    }


def _plan(context: Context, model: str, changed_only: bool) -> _Plan:
    settings, codebase = context.settings, Codebase(context)
    agenda, replays = _NO_FEATURES, ReplayPlan()
    if settings.rewrite:
        agenda = make_agenda(context, codebase, model, grow=not changed_only)
    if settings.replay and not changed_only:
        replays = plan_replay(context, model)
    unfinished = sum(
        not (issue.rejected or context.store.records(DISTILLATIONS).get(issue.lesson_key))
        for issue in issues_of(context.store, model)
        if issue.is_wanted(settings) and issue.changes(context.snapshot) is not None
    )
    expected = _with_replays(context, estimate(context, codebase, agenda, unfinished), replays)
    return _Plan(agenda, replays, unfinished, expected)


def _with_replays(context: Context, rewrites: CostEstimate, replays: ReplayPlan) -> CostEstimate:
    certain = cost_of_new_issues(context, len(replays.issues))
    possible = replays.asking + cost_of_new_issues(context, replays.most_new)
    files = tuple(sorted({*rewrites.files, *replays.files}))
    return CostEstimate(files, rewrites.low + certain, rewrites.high + certain + possible)
