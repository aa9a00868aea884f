"""Would practice have been where the later fixes landed?"""

import bisect
import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.synth.chances import reached_functions
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.features import FeatureChooser
from pytest_skillforge.stages.synth.focus import Focus
from skillforge_runtime.base import EntityId


@dataclass(frozen=True)
class AimResult:
    """Shares of the fixes that touch some functions. All are None when the suite does not run."""

    aimed_at: float | None = None  # the functions of the plan
    baseline_aimed_at: float | None = None  # as many of the largest that tests reach
    baseline_aimed_at_equal_lines: float | None = None  # the largest, to as many lines
    tested: float | None = None  # all that tests reach: the most that a plan could hold
    planned_functions: int | None = None
    planned_lines: int | None = None


def evaluate_aim(context: Context, fixes: Sequence[Collection[EntityId]]) -> AimResult:
    """Score the features that a first run would choose. Nothing is stored."""
    chooser = FeatureChooser(context, Codebase(context), Focus(context), "", ())
    features = chooser.features(context.settings.tests)
    functions = reached_functions(context.snapshot, context.trace)
    planned = {entity for feature in features for entity in feature.candidates}
    return score_plan(planned, {entity: it.lines for entity, it in functions.items()}, fixes)


def score_plan(
    planned: Collection[EntityId],
    lines_of: Mapping[EntityId, int],
    fixes: Sequence[Collection[EntityId]],
) -> AimResult:
    largest = sorted(lines_of, key=lambda entity: (-lines_of[entity], entity))
    lines = sum(lines_of[entity] for entity in planned)
    sums = list(itertools.accumulate((lines_of[entity] for entity in largest), initial=0))
    as_long = largest[: bisect.bisect_left(sums, lines)]  # rounded up, in the baseline's favour
    aimed, as_many, equal_lines, tested = (
        sum(not chosen.isdisjoint(fix) for fix in fixes) / len(fixes)
        for chosen in map(set, (planned, largest[: len(planned)], as_long, largest))
    )
    return AimResult(aimed, as_many, equal_lines, tested, len(planned), lines)
