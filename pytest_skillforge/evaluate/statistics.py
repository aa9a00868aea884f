"""Intervals, an exact paired test and sample sizes.

The unit is the task: repeats of one task are alike, so they never count as more tasks.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from statistics import NormalDist, fmean, pvariance, stdev

from pytest_skillforge.evaluate.records import Estimate

SIGNIFICANCE = 0.05
_POWER = 0.8
_SLICES = 5000  # for integrating Student's density
_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)


def rate_interval(shares: Sequence[float]) -> Estimate:
    """Wilson's interval, from each task's share of resolved attempts."""
    rate, widening = fmean(shares), _Z**2 / len(shares)
    centre = (rate + widening / 2) / (1 + widening)
    half = math.sqrt(widening * rate * (1 - rate) + widening**2 / 4) / (1 + widening)
    return Estimate(rate, max(0.0, min(rate, centre - half)), min(1.0, max(rate, centre + half)))


def difference_interval(differences: Sequence[float]) -> Estimate:
    """Bonett and Price's interval for paired shares, from each task's difference."""
    padded = _with_one_win_and_one_loss(differences)
    centre, half = fmean(padded), _Z * math.sqrt(pvariance(padded) / len(padded))
    return Estimate(fmean(differences), max(-1.0, centre - half), min(1.0, centre + half))


def ratio_interval(pairs: Sequence[tuple[float, float]]) -> Estimate | None:
    """The geometric mean of each pair's ratio, with Student's interval for its logarithm.

    None for fewer than two pairs, or where an amount is 0 and so probably unknown.
    """
    if len(pairs) < 2 or not all(map(all, pairs)):
        return None
    logs = [math.log(own / usual) for own, usual in pairs]
    centre, half = fmean(logs), _t_quantile(len(logs) - 1) * stdev(logs) / math.sqrt(len(logs))
    return Estimate(*map(math.exp, (centre, centre - half, centre + half)))


def _t_quantile(freedom: int) -> float:
    """Two-sided. For t = sqrt(freedom) * tan(angle) the density is cos(angle)^(freedom - 1)."""
    width = math.pi / 2 / _SLICES
    areas = list(accumulate(math.cos((it + 0.5) * width) ** (freedom - 1) for it in range(_SLICES)))
    wanted = (1 - SIGNIFICANCE) * areas[-1]
    at = bisect_left(areas, wanted)
    angle = width * (at + (wanted - areas[at - 1]) / (areas[at] - areas[at - 1]))
    return math.sqrt(freedom) * math.tan(angle)


def exact_p_value(margins: Sequence[int]) -> float:
    """The two-sided p-value over every way to swap the arms within tasks.

    A margin is how many more attempts at a task one arm resolved than the other.
    With one attempt each, this is McNemar's exact test.
    """
    ways = Counter({0: 1})
    for margin in filter(None, margins):
        further: Counter[int] = Counter()
        for total, count in ways.items():
            further[total + margin] += count
            further[total - margin] += count
        ways = further
    seen = abs(sum(margins))
    return sum(count for total, count in ways.items() if abs(total) >= seen) / ways.total()


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, so that trying many arms turns up no winner by chance."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, p_values[position] * (len(p_values) - rank)))
        adjusted[position] = floor
    return adjusted


def tasks_needed(differences: Sequence[float], effect: float, comparisons: int = 1) -> int:
    """Tasks for the exact test to detect `effect` four times in five, at the disagreement seen.

    Connor's formula, with a continuity correction because the exact test is conservative.
    """
    square = max(fmean(it**2 for it in _with_one_win_and_one_loss(differences)), effect**2)
    z_level = NormalDist().inv_cdf(1 - SIGNIFICANCE / comparisons / 2)
    noise = z_level * math.sqrt(square)
    noise += NormalDist().inv_cdf(_POWER) * math.sqrt(square - effect**2)
    needed = ((noise + math.sqrt(noise**2 + 4 * effect)) / (2 * effect)) ** 2
    return max(math.ceil(needed), len(differences) + 1)


def _with_one_win_and_one_loss(differences: Sequence[float]) -> list[float]:
    """Pad the sample: arms that never disagree in a small one still could."""
    return [*differences, 1.0, -1.0]
