import math
import random

import pytest

from pytest_skillforge.evaluate import statistics
from pytest_skillforge.evaluate.metrics import arm_figures, break_even, compare
from pytest_skillforge.evaluate.records import Cost, Outcome

FREE = Cost(0, 0.0)


def outcomes_of(arm, results, cost=FREE):
    """`results` holds, for each task, whether each attempt resolved it."""
    return [
        Outcome(f"task-{task}", arm, repeat, "", bool(resolved), 3, 1, 0, 1, 0, 0, cost)
        for task, attempts in enumerate(results)
        for repeat, resolved in enumerate(attempts)
    ]


def comparisons_of(control, *others):
    outcomes = [it for arm, rows in enumerate((control, *others)) for it in outcomes_of(arm, rows)]
    arms = [arm_figures(arm, outcomes, 0, FREE) for arm in range(len(others) + 1)]
    return compare(arms, outcomes)


@pytest.mark.parametrize("tasks", [1, 10, 37, 500])
def test_the_rate_interval_is_scipys_wilson_interval(tasks):
    stats = pytest.importorskip("scipy.stats")
    for resolved in {0, 1, tasks // 3, tasks}:
        ours = statistics.rate_interval([1] * resolved + [0] * (tasks - resolved))
        theirs = stats.binomtest(resolved, tasks).proportion_ci(method="wilson")
        assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=1e-12)


@pytest.mark.parametrize(("better", "worse"), [(1, 0), (6, 0), (3, 3), (2, 9), (130, 95)])
def test_one_attempt_each_is_scipys_exact_binomial_test(better, worse):
    stats = pytest.importorskip("scipy.stats")
    ours = statistics.exact_p_value([1] * better + [-1] * worse + [0] * 7)
    assert ours == pytest.approx(stats.binomtest(better, better + worse).pvalue)


@pytest.mark.parametrize("seed", range(4))
def test_repeats_are_scipys_exhaustive_permutation_test(seed):
    stats = pytest.importorskip("scipy.stats")
    margins = random.Random(seed).choices(range(-2, 4), k=10)
    theirs = stats.permutation_test(
        (margins,), lambda it, axis: it.sum(axis), permutation_type="samples", n_resamples=2**10
    )
    assert statistics.exact_p_value(margins) == pytest.approx(theirs.pvalue)


@pytest.mark.parametrize("tasks", [10, 30])
@pytest.mark.parametrize(("wins", "losses"), [(0.1, 0.1), (0.3, 0.05), (0.08, 0.02)])
def test_the_difference_interval_covers_the_truth(tasks, wins, losses):
    stats = pytest.importorskip("scipy.stats")
    covering = []
    for better in range(tasks + 1):
        for worse in range(tasks + 1 - better):
            same = tasks - better - worse
            found = statistics.difference_interval([1] * better + [-1] * worse + [0] * same)
            if found.low <= wins - losses <= found.high:
                covering.append((better, worse, same))
    assert stats.multinomial.pmf(covering, tasks, [wins, losses, 1 - wins - losses]).sum() > 0.94


@pytest.mark.parametrize(("better", "worse", "same"), [(3, 1, 6), (4, 0, 6), (9, 6, 45)])
def test_the_tasks_needed_give_the_exact_test_its_power(better, worse, same):
    stats = pytest.importorskip("scipy.stats")
    seen = better + worse + same
    effect, disagreement = (better - worse) / seen, (better + worse + 2) / (seen + 2)
    needed = statistics.tasks_needed([1] * better + [-1] * worse + [0] * same, effect)
    pairs = range(1, needed + 1)
    too_few_losses = stats.binom.ppf(0.025, pairs, 0.5) - 1
    detected = stats.binom.cdf(too_few_losses, pairs, (1 - effect / disagreement) / 2)
    assert 0.77 < (stats.binom.pmf(pairs, needed, disagreement) * detected).sum() < 0.86


def test_holm_adjusts_in_order_and_never_decreases():
    assert statistics.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize(("repeats", "arms"), [(1, 1), (4, 1), (1, 5)])
def test_identical_arms_are_told_apart_less_than_one_time_in_twenty(repeats, arms):
    chance, false_alarms, trials = random.Random(0), 0, 200
    for _ in range(trials):
        ease = [chance.random() for _ in range(20)]
        drawn = [
            [[chance.random() < task for _ in range(repeats)] for task in ease]
            for _ in range(arms + 1)
        ]
        false_alarms += any(it.finding != "inconclusive" for it in comparisons_of(*drawn))
    assert false_alarms <= trials * 0.05


def test_a_clear_difference_is_found_in_either_direction():
    worse, better = [[0]] * 8 + [[1]] * 2, [[1]] * 10
    [helps], [hurts] = comparisons_of(worse, better), comparisons_of(better, worse)
    assert (helps.finding, helps.better, helps.worse, helps.tasks_needed) == ("helps", 8, 0, None)
    assert (hurts.finding, hurts.difference.value) == ("hurts", -0.8)


def test_repeating_two_tasks_is_not_twenty_tasks():
    [comparison] = comparisons_of([[0] * 10] * 2, [[1] * 10] * 2)
    assert (comparison.finding, comparison.p_value) == ("inconclusive", 0.5)
    assert comparison.tasks_needed >= 6


def test_arms_that_never_disagree_still_get_an_interval_and_a_sample_size():
    [comparison] = comparisons_of([[1]] * 10, [[1]] * 10)
    assert comparison.difference.low < -0.2 and comparison.difference.high > 0.2
    assert comparison.detectable == 0.05 and comparison.tasks_needed > 500


@pytest.mark.parametrize(
    ("results", "cost", "issues"),
    [
        ([1, 1, 0, 0], Cost(900, 0.75), 40),  # as good, and cheaper
        ([1, 1, 0, 0], Cost(750, None), 200),  # no price: in tokens
        ([1, 1, 1, 1], Cost(1500, 1.5), 20),  # dearer, but each success is cheaper
        ([1, 1, 0, 0], Cost(1100, 1.1), None),
        ([1, 0, 0, 0], Cost(600, 0.6), None),  # cheaper because it gives up
        ([0, 0, 0, 0], Cost(1, 0.01), None),
    ],
)
def test_practice_pays_for_itself_only_when_a_resolved_issue_gets_cheaper(results, cost, issues):
    outcomes = outcomes_of("none", [[1], [1], [0], [0]], Cost(1000, 1.0))
    outcomes += outcomes_of("full", [[it] for it in results], cost)
    arm = arm_figures("full", outcomes, 9, Cost(50_000, 10.0))
    assert break_even(arm, arm_figures("none", outcomes, 0, FREE)) == issues
    assert arm.cost_with_practice.tokens == cost.tokens + 12_500


@pytest.mark.parametrize("tasks", [2, 3, 20, 500])
def test_the_ratio_interval_is_scipys_t_interval_of_the_logarithms(tasks):
    stats = pytest.importorskip("scipy.stats")
    draw = random.Random(tasks).uniform
    pairs = [(draw(1e3, 1e5), draw(1e3, 1e5)) for _ in range(tasks)]
    ours = statistics.ratio_interval(pairs)
    theirs = stats.ttest_1samp([math.log(a / b) for a, b in pairs], 0).confidence_interval()
    assert (math.log(ours.low), math.log(ours.high)) == pytest.approx(tuple(theirs), rel=1e-4)


@pytest.mark.parametrize("pairs", [[(1, 2)], [(1, 2), (0, 3)]])
def test_one_task_or_an_unknown_amount_gives_no_ratio(pairs):
    assert statistics.ratio_interval(pairs) is None
