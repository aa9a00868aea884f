"""From the outcomes of attempts to the figures of each arm and of each comparison."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

from pytest_skillforge.evaluate import statistics
from pytest_skillforge.evaluate.records import (
    ArmFigures,
    Comparison,
    Cost,
    Estimate,
    Finding,
    Outcome,
)

# The size of the published effect, and the least that a sample size is worked out for.
_SMALLEST_EFFECT = 0.05


def arm_figures(arm: str, outcomes: Sequence[Outcome], skills: int, practice: Cost) -> ArmFigures:
    """Summarise one arm. `outcomes` has the same number of attempts for every task and arm."""
    own = [outcome for outcome in outcomes if outcome.arm == arm]
    resolved = _resolved_by_task(arm, outcomes)
    repeats = len(own) // len(resolved)
    prices = [outcome.cost.usd for outcome in own if outcome.cost.usd is not None]
    cost = Cost(fmean(it.cost.tokens for it in own), fmean(prices) if prices else None)
    tasks, usd = len(resolved), None
    if cost.usd is not None and practice.usd is not None:
        usd = cost.usd + practice.usd / tasks
    openings = [it.first_opened for it in own if it.first_opened]
    return ArmFigures(
        arm=arm,
        skills=skills,
        attempts=len(own),
        resolved=resolved.total(),
        resolve_rate=statistics.rate_interval([count / repeats for count in resolved.values()]),
        steps=fmean(it.steps for it in own),
        files_changed=fmean(it.files_changed for it in own),
        unrelated_edits=fmean(it.unrelated_edits for it in own),
        test_runs=fmean(it.test_runs for it in own),
        skills_shown=fmean(it.skills_shown for it in own),
        misled=sum(it.misled for it in own),
        cost=cost,
        practice=practice,
        cost_with_practice=Cost(cost.tokens + practice.tokens / tasks, usd),
        first_opened=fmean(openings) if openings else None,
        test_seconds=fmean(it.test_seconds for it in own),
        checks=fmean(it.checks for it in own),
        advice_chars=fmean(it.advice_chars for it in own),
        never_opened=len(own) - len(openings),
        regressed=sum(bool(it.regressions) for it in own),
        pointed_at_fix=sum(it.pointed_at_fix for it in own),
        skills_on_fix=sum(it.skills_on_fix for it in own),
        skills_acted_on=sum(it.skills_acted_on for it in own),
    )


def compare(arms: Sequence[ArmFigures], outcomes: Sequence[Outcome]) -> list[Comparison]:
    """Compare every other arm with the first."""
    control, *others = arms
    baseline = _resolved_by_task(control.arm, outcomes)
    repeats = control.attempts // len(baseline)
    margins_of = [
        [count - baseline[task] for task, count in _resolved_by_task(arm.arm, outcomes).items()]
        for arm in others
    ]
    p_values = statistics.holm([statistics.exact_p_value(margins) for margins in margins_of])
    comparisons = []
    for arm, margins, p_value in zip(others, margins_of, p_values, strict=True):
        differences = [margin / repeats for margin in margins]
        difference = statistics.difference_interval(differences)
        finding: Finding = "helps" if difference.value > 0 else "hurts"
        effect = needed = None
        if p_value >= statistics.SIGNIFICANCE:
            finding, effect = "inconclusive", max(abs(difference.value), _SMALLEST_EFFECT)
            needed = statistics.tasks_needed(differences, effect, len(others))
        comparisons.append(
            Comparison(
                arm=arm.arm,
                control=control.arm,
                difference=difference,
                better=sum(margin > 0 for margin in margins),
                worse=sum(margin < 0 for margin in margins),
                p_value=p_value,
                finding=finding,
                tasks_needed=needed,
                detectable=effect,
                break_even=break_even(arm, control),
                token_ratio=_ratio(arm, control, outcomes, lambda it: it.cost.tokens),
                step_ratio=_ratio(arm, control, outcomes, lambda it: it.steps),
            )
        )
    return comparisons


def break_even(arm: ArmFigures, control: ArmFigures) -> int | None:
    """Issues after which a resolved issue has cost no more than in the control, practice included.

    Counting resolved issues keeps an arm that gives up early from looking like a saving.
    """
    if not arm.resolved:
        return None
    if not control.resolved:
        return math.ceil(arm.attempts / arm.resolved)
    costs = (arm.practice, arm.cost, control.cost)
    dollars = [cost.usd for cost in costs if cost.usd is not None]
    priced = len(dollars) == len(costs) and any(dollars)
    practice, own, usual = dollars if priced else [cost.tokens for cost in costs]
    saving = usual * arm.resolved / control.resolved - own
    return math.ceil(practice / saving) if saving > 0 else None


def _ratio(
    arm: ArmFigures,
    control: ArmFigures,
    outcomes: Sequence[Outcome],
    amount: Callable[[Outcome], float],
) -> Estimate | None:
    totals: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for outcome in outcomes:
        totals[outcome.task][outcome.arm] += amount(outcome)
    return statistics.ratio_interval([(it[arm.arm], it[control.arm]) for it in totals.values()])


def _resolved_by_task(arm: str, outcomes: Sequence[Outcome]) -> Counter[str]:
    resolved: Counter[str] = Counter()
    for outcome in outcomes:
        if outcome.arm == arm:
            resolved[outcome.task] += outcome.resolved
    return resolved
