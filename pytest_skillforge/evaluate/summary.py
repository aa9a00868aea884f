"""An evaluation's figures as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_skillforge.evaluate.aim import AimResult
from pytest_skillforge.evaluate.records import ArmFigures, Comparison, Cost, Evaluation
from pytest_skillforge.evaluate.retrieval import RetrievalResult
from pytest_skillforge.models.prices import format_cost
from skillforge_runtime.base import printable

_SOURCES = {
    "history": "later fixes",
    "file": "tasks from a file",
    "held-out": "held-out practice issues",
}
_RESULT_COLUMNS = ("arm", "resolved", "rate", "95% interval", "skills", "shown")
_WORK_COLUMNS = ("arm", "steps", "files changed", "unrelated edits", "test runs", "misled (total)")
_TEST_COLUMNS = ("arm", "test time", "checks", "regressed", "opens fix at step", "never opens")
_ADVICE_COLUMNS = ("arm", "characters added", "pointed at fix", "skills on fix", "acted on")
_COST_COLUMNS = ("arm", "for each issue", "with practice", "practice")


def describe(evaluation: Evaluation) -> str:
    split = f", skills from {evaluation.split[:12]}" if evaluation.split else ""
    repeats = f", {evaluation.repeats} attempts each" * (evaluation.repeats > 1)
    excluded = [f"{count:,} {reason}" for reason, count in evaluation.excluded_skills.items()]
    source = _SOURCES[evaluation.source]
    paragraphs = [
        f"{evaluation.model} on {len(evaluation.tasks)} {source}{repeats}{split}",
        describe_arms(evaluation.arms),
        *(
            describe_comparison(it, len(evaluation.comparisons), evaluation.can_weigh_practice(it))
            for it in evaluation.comparisons
        ),
        f"Skills excluded: {'; '.join(excluded) or 0}.",
        *evaluation.caveats,
    ]
    return printable("\n\n".join(paragraphs))


def describe_arms(arms: Sequence[ArmFigures]) -> str:
    rows = {
        _RESULT_COLUMNS: _result_row,
        _WORK_COLUMNS: _work_row,
        _TEST_COLUMNS: _test_row,
        _ADVICE_COLUMNS: _advice_row,
        _COST_COLUMNS: _cost_row,
    }
    return "\n\n".join(_table(columns, *map(row, arms)) for columns, row in rows.items())


def describe_comparison(comparison: Comparison, among: int, weighs_practice: bool) -> str:
    return "\n".join(_comparison_lines(comparison, among, weighs_practice))


def describe_retrieval(result: RetrievalResult) -> str:
    shares = {
        "the code map": result.hit_at_5,
        "BM25 over function source": result.baseline_hit_at_5,
        "(a changed function is in the map)": result.reachable,
        "(nothing was shown)": result.silent,
    }
    title = f"A changed function is among the top 5, for {result.tasks} later fixes:"
    return f"{title}\n{_shares(shares)}"


def describe_aim(result: AimResult) -> str:
    """A paragraph to append, or nothing."""
    if result.aimed_at is None:
        return ""
    size = f"{result.planned_functions:,} functions, {result.planned_lines:,} lines"
    shares = {
        f"the plan for practice ({size})": result.aimed_at,
        "the largest tested functions, as many": result.baseline_aimed_at,
        "the largest, as many lines": result.baseline_aimed_at_equal_lines,
        "(all tested functions)": result.tested,
    }
    return f"\n\nA changed function is in:\n{_shares(shares)}"


def _shares(shares: Mapping[str, float | None]) -> str:
    return _table(*((f"  {name}", f"{share or 0:.0%}") for name, share in shares.items()))


def _result_row(arm: ArmFigures) -> Sequence[str]:
    rate = arm.resolve_rate
    return (
        *(arm.arm, f"{arm.resolved}/{arm.attempts}", f"{rate.value:.0%}"),
        *(f"{rate.low:.0%} to {rate.high:.0%}", f"{arm.skills:,}", f"{arm.skills_shown:.1f}"),
    )


def _work_row(arm: ArmFigures) -> Sequence[str]:
    means = (arm.steps, arm.files_changed, arm.unrelated_edits, arm.test_runs)
    return (arm.arm, *(f"{mean:.1f}" for mean in means), str(arm.misled))


def _test_row(arm: ArmFigures) -> Sequence[str]:
    opened = f"{arm.first_opened:.1f}" if arm.first_opened else "-"
    tests = (f"{arm.test_seconds:.0f} s", f"{arm.checks:.1f}", f"{arm.regressed}/{arm.attempts}")
    return (arm.arm, *tests, opened, f"{arm.never_opened}/{arm.attempts}")


def _advice_row(arm: ArmFigures) -> Sequence[str]:
    shown = round(arm.skills_shown * arm.attempts)
    return (
        *(arm.arm, f"{arm.advice_chars:,.0f}", f"{arm.pointed_at_fix}/{arm.attempts}"),
        *(f"{arm.skills_on_fix}/{shown}", f"{arm.skills_acted_on}/{arm.skills_on_fix}"),
    )


def _cost_row(arm: ArmFigures) -> Sequence[str]:
    each = (arm.cost, arm.cost_with_practice)
    cells = (describe_cost(it) if arm.cost.is_known else "unknown" for it in each)
    return (arm.arm, *cells, describe_cost(arm.practice))


def _comparison_lines(comparison: Comparison, among: int, weighs_practice: bool) -> Iterator[str]:
    difference = comparison.difference
    value, low, high = (100 * it for it in (difference.value, difference.low, difference.high))
    adjusted = f", adjusted for {among} comparisons"
    yield f"{comparison.arm} against {comparison.control}: {comparison.finding}"
    yield f"  Difference: {value:+.0f} points (95% interval {low:+.0f} to {high:+.0f})."
    yield (
        f"  Tasks: {comparison.better} better, {comparison.worse} worse; "
        f"exact p = {comparison.p_value:.2g}{adjusted * (among > 1)}."
    )
    if comparison.tasks_needed and comparison.detectable:
        yield (
            f"  To detect {100 * comparison.detectable:.0f} points would take about "
            f"{comparison.tasks_needed:,} tasks."
        )
    for name, ratio in (("Tokens", comparison.token_ratio), ("Steps", comparison.step_ratio)):
        if ratio:
            interval = f"95% interval {ratio.low:.2f} to {ratio.high:.2f}"
            yield f"  {name}: {ratio.value:.2f}x ({interval})."
    if weighs_practice:
        when = "never pays for itself"
        if comparison.break_even is not None:
            when = f"pays for itself at issue {comparison.break_even:,}"
        yield f"  If these rates and costs hold, practice {when}."


def describe_cost(cost: Cost) -> str:
    tokens = f"{cost.tokens:,.0f} tokens"
    return f"{format_cost(cost.usd)}, {tokens}" if cost.usd else tokens


def _table(*rows: Sequence[str]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in rows
    )
