"""The functions that may carry a test's behaviour together with one that a user named."""

import math

from rank_bm25 import BM25Plus

from pytest_skillforge.languages.units import Unit
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.search import words_of

# A companion may be reached by this many times more tests than the function at the centre.
_LESS_SPECIFIC = 4
_ALWAYS_SPECIFIC_ENOUGH = 12


def companions_of(
    centre: Unit, test: TestId, trace: TraceMap, codebase: Codebase
) -> list[EntityId]:
    """Sorted by how few tests reach them, their habit scores, and words shared with the test."""
    widest = max(_ALWAYS_SPECIFIC_ENOUGH, _LESS_SPECIFIC * trace.reach[centre.entity])
    habits = {
        entity: habit
        for entity in trace.entities_of(test)
        if 0 < trace.reach.get(entity, 0) <= widest
        and (habit := codebase.habit_scores(entity.path).get(entity))
    }
    if not habits:
        return []
    query = words_of("\n".join([trace.runner.source_of(test), *centre.lines]))
    names = BM25Plus([words_of(entity) or [entity] for entity in habits], delta=0)
    shared = names.get_scores(sorted(set(query)))
    most_shared = max(*shared, 1e-9)
    score = {
        entity: math.log1p(len(trace.passing) / trace.reach[entity])
        * habits[entity]
        * (1 + words / most_shared)
        for entity, words in zip(habits, shared, strict=True)
    }
    return sorted(habits, key=lambda entity: (-score[entity], entity))
