"""The functions around a feature's units, which the last context level practises."""

import re
from collections.abc import Sequence

from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.synth.claims import Claims
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.records import Feature
from pytest_skillforge.stages.synth.selection import MOST_UNITS
from skillforge_runtime.base import EntityId


def share_out_helpers(
    context: Context, codebase: Codebase, features: Sequence[Feature]
) -> dict[str, list[EntityId]]:
    """For each feature id, functions near its units. None goes to two features."""
    claims = Claims(entity for feature in features for entity in feature.candidates)
    waiting = {feature.id: _ranked(context, codebase, feature) for feature in features}
    shares: dict[str, list[EntityId]] = {feature.id: [] for feature in features}
    for _ in range(MOST_UNITS):  # in turns, so that the first features do not take them all
        for id, ranked in waiting.items():
            if helper := next((it for it in ranked if claims.is_free(it)), None):
                shares[id].append(helper)
                claims.add(helper)
    return shares


def _ranked(context: Context, codebase: Codebase, feature: Feature) -> list[EntityId]:
    """Those that the units call, then others that the test runs, then the rest of their files."""
    if feature.test not in context.trace.tests:
        return []
    run = set(context.trace.entities_of(feature.test))
    own_files = {entity.path for entity in feature.candidates}
    habits = {
        entity: score
        for path in {entity.path for entity in run}
        for entity, score in codebase.habit_scores(path).items()
        if entity in run or (path in own_files and context.trace.reach.get(entity))
    }
    units = codebase.units(feature.candidates, feature.test)
    used = set(re.findall(r"\w+", "\n".join(line for unit in units for line in unit.lines)))
    return sorted(
        habits,
        key=lambda it: (it not in run, it.short_name not in used, -habits[it], it),
    )
