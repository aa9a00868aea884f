"""Choosing features and their helpers, spread over the code, with no function in two of them."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rank_bm25 import BM25Plus

from pytest_skillforge.base import digest
from pytest_skillforge.languages.units import Unit
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.records import breaking_probes
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.focus import Focus
from pytest_skillforge.stages.synth.records import Feature
from pytest_skillforge.stages.synth.selection import MOST_UNITS
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.search import words_of

_CANDIDATES = 7
_TESTS_TRIED = 3
# A companion may be reached by this many times more tests than the function at the centre.
_LESS_SPECIFIC = 4
_ALWAYS_SPECIFIC_ENOUGH = 12
# Only the best-looking functions are worth reading the probe results for.
_SHORTLIST = 300
# The score of a function with little to get wrong, where it is named or nothing else is there.
_ONE_STATEMENT = 0.01


class FeatureChooser:
    def __init__(
        self,
        context: Context,
        codebase: Codebase,
        focus: Focus,
        model: str,
        taken: Sequence[Feature],
    ) -> None:
        self._context = context
        self._codebase = codebase
        self._focus = focus
        self._model = model
        self._habits: dict[EntityId, float] = {}
        for path in sorted({entity.path for entity in context.trace.reach}):
            self._habits |= codebase.habit_scores(path)
        self._tests: set[str] = set()
        self._claims = Claims()
        self._per_file: Counter[str] = Counter()
        for feature in taken:
            self._claim(feature)

    def features(self) -> Iterator[Feature]:
        """New features, best first, until the code runs out."""
        scores = self._scores()
        while scores := {it: value for it, value in scores.items() if self._claims.is_free(it)}:
            centre = max(scores, key=lambda it: scores[it] / (1 + self._per_file[it.path]))
            del scores[centre]
            if feature := self.around(centre, self._focus.tests_for(centre)):
                yield feature

    def around(self, centre: EntityId, tests: Sequence[TestId]) -> Feature | None:
        """The feature of the first of these tests that is stable and not yet used."""
        unused = (test for test in tests if test not in self._tests)
        for test in itertools.islice(unused, _TESTS_TRIED):
            unit = self._codebase.unit(centre, test)
            if unit and self._context.baseline.stable([test]):
                units = self._with_companions(unit, test)
                code = ("\n".join(unit.lines) for unit in units)
                identity = digest(self._model, test, centre, *code)
                feature = Feature(f"feature-{identity}", test, tuple(it.entity for it in units))
                self._claim(feature)
                return feature
        return None

    def _claim(self, feature: Feature) -> None:
        self._tests.add(feature.test)
        for entity in feature.candidates:
            self._claims.add(entity)
        self._per_file[feature.candidates[0].path] += 1

    def _scores(self) -> dict[EntityId, float]:
        context, scores = self._context, {}
        habits = self._habits
        if context.settings.focus or habits.keys().isdisjoint(context.trace.reach):
            habits = dict.fromkeys(context.trace.reach, _ONE_STATEMENT) | habits
        for entity, reach in sorted(context.trace.reach.items()):
            if entity not in habits or not reach:
                continue
            if self._focus.is_named(entity):
                # More tests judge a rewrite better, up to a point.
                scores[entity] = habits[entity] * math.log2(2 + min(reach, 6))
            elif named := self._focus.tests_for(entity):
                scores[entity] = habits[entity] * len(named) / reach
        for entity in sorted(scores, key=scores.__getitem__, reverse=True)[:_SHORTLIST]:
            broke = len(breaking_probes(context.store, context.snapshot, entity))
            scores[entity] *= 1 + min(broke, 4) / 4
        return scores

    def _with_companions(self, centre: Unit, test: TestId) -> list[Unit]:
        trace = self._context.trace
        widest = max(_ALWAYS_SPECIFIC_ENOUGH, _LESS_SPECIFIC * trace.reach[centre.entity])
        others = [
            entity
            for entity in trace.entities_of(test)
            if entity in self._habits
            and self._claims.is_free(entity)
            and 0 < trace.reach.get(entity, 0) <= widest
        ]
        units = [centre]
        for entity in self._ranked(others, test, centre):
            unit = self._codebase.unit(entity, test)
            if unit and not any(unit.overlaps(chosen) for chosen in units):
                units.append(unit)
            if len(units) == _CANDIDATES:
                break
        return units

    def _ranked(self, entities: Sequence[EntityId], test: TestId, centre: Unit) -> list[EntityId]:
        """Sort by how few tests reach them, their habit scores, and words shared with the test."""
        if not entities:
            return []
        trace = self._context.trace
        query = words_of("\n".join([trace.runner.source_of(test), *centre.lines]))
        names = BM25Plus([words_of(entity) or [entity] for entity in entities], delta=0)
        shared = names.get_scores(sorted(set(query)))
        most_shared = max(*shared, 1e-9)
        score = {
            entity: math.log1p(len(trace.passing) / trace.reach[entity])
            * self._habits[entity]
            * (1 + words / most_shared)
            for entity, words in zip(entities, shared, strict=True)
        }
        return sorted(entities, key=lambda entity: (-score[entity], entity))


class Claims:
    """The functions that features have taken. Nested ones share lines, so a claim covers both."""

    def __init__(self, entities: Iterable[EntityId] = ()) -> None:
        self._claimed: set[str] = set()
        self._enclosing: set[str] = set()
        for entity in entities:
            self.add(entity)

    def add(self, entity: EntityId) -> None:
        self._claimed.add(entity)
        self._enclosing.update(entity.lineage[:-1])

    def is_free(self, entity: EntityId) -> bool:
        return entity not in self._enclosing and self._claimed.isdisjoint(entity.lineage[:-1])


def assign_helpers(
    context: Context, codebase: Codebase, features: Sequence[Feature]
) -> dict[str, list[EntityId]]:
    """For each feature id, the nearby functions for its last context level, none shared."""
    claims = Claims(entity for feature in features for entity in feature.candidates)
    waiting = {feature.id: _nearby(context, codebase, feature) for feature in features}
    shares: dict[str, list[EntityId]] = {feature.id: [] for feature in features}
    for _ in range(MOST_UNITS):  # in turns, so that the first features do not take them all
        for id, ranked in waiting.items():
            if helper := next((it for it in ranked if claims.is_free(it)), None):
                shares[id].append(helper)
                claims.add(helper)
    return shares


def _nearby(context: Context, codebase: Codebase, feature: Feature) -> list[EntityId]:
    """Functions that the units call, then others that the test runs, then others in their files."""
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
        habits, key=lambda it: (it not in run, it.short_name not in used, -habits[it], it)
    )
