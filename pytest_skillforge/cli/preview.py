"""What a run would send and cost, for `--dry-run` and `refresh`."""

from pytest_skillforge.models.factory import describe_endpoint
from pytest_skillforge.models.prices import cost_of, format_cost
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.distill.records import DISTILLATIONS
from pytest_skillforge.stages.issues.records import issues_of
from pytest_skillforge.stages.replay.estimate import ReplayPlan, plan_replay
from pytest_skillforge.stages.synth.agenda import Agenda, make_agenda
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.estimate import CostEstimate, cost_of_new_issues, estimate
from skillforge_runtime.base import printable

_NO_FEATURES = Agenda((), {}, grows=False)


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
    codebase = Codebase(context)
    agenda, replays = _NO_FEATURES, ReplayPlan()
    if settings.rewrite:
        agenda = make_agenda(context, codebase, settings.model, grow=not changed_only)
    if settings.replay and not changed_only:
        replays = plan_replay(context, settings.model)
    unfinished = sum(
        not (issue.rejected or context.store.records(DISTILLATIONS).get(issue.lesson_key))
        for issue in issues_of(context.store, settings.model)
        if issue.is_wanted(settings) and issue.changes(context.snapshot) is not None
    )
    expected = _with_replays(context, estimate(context, codebase, agenda, unfinished), replays)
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
    low, high = (cost_of(usage, settings) for usage in (expected.low, expected.high))
    cost = "unknown: set --price-input and --price-output"
    if low is not None:
        cost = f"{format_cost(low)} to {format_cost(high)}"
    lines += [
        f"\nEstimate: {expected.low.tokens:,} tokens if no rewrite fails, {expected.high.tokens:,} "
        "if each gives an issue; hidden reasoning comes on top.",
        f"Cost:     {cost}\n",
    ]
    return printable("\n".join(lines))


def _with_replays(context: Context, rewrites: CostEstimate, replays: ReplayPlan) -> CostEstimate:
    certain = cost_of_new_issues(context, len(replays.issues))
    possible = replays.asking + cost_of_new_issues(context, replays.most_new)
    files = tuple(sorted({*rewrites.files, *replays.files}))
    return CostEstimate(files, rewrites.low + certain, rewrites.high + certain + possible)
