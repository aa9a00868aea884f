"""Choosing features where later work is likeliest to land, with no function in two of them."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pytest_skillforge.base import digest
from pytest_skillforge.languages.units import Unit
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.synth.chances import chances_of, reached_functions
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.companions import companions_of
from pytest_skillforge.stages.synth.focus import Focus
from pytest_skillforge.stages.synth.records import Feature
from pytest_skillforge.stages.synth.selection import MOST_UNITS
from skillforge_runtime.base import EntityId, TestId

# A function costs its share of the prompts and the repair, counted in lines, and the lines written.
_SHARED_COST = 100
_MOST_WRITTEN = 50
_SHORTLIST = 40  # companions come from this many of the best functions that are still free
_TESTS_COMPARED = 30  # the most specific ones, and as many from among the rest
_TESTS_TRIED = 3
_CANDIDATES = 7  # for a model to pick from

Offers = Iterator[tuple[TestId, Sequence[EntityId]]]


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
        self._functions = reached_functions(context.snapshot, context.trace)
        self._worth = self._worth_of_each()
        self._ranked = sorted(self._worth, key=lambda it: (-self._worth[it], it))
        self._taken = list(taken)
        self._unstable: set[TestId] = set()
        self._setbacks: Counter[EntityId] = Counter()  # by centre
        self._claims = Claims(entity for it in taken for entity in it.candidates)

    def features(self, count: int) -> list[Feature]:
        """New features, best first; fewer where the code runs out."""
        first = len(self._taken)
        while missing := first + count - len(self._taken):
            drafts = (self._draft(it, self._focus.tests_for(it)) for it in self._free())
            if not (batch := list(itertools.islice(filter(None, drafts), missing))):
                break
            self._drop_unstable(batch)
        return sorted(self._taken[first:], key=lambda it: self._ranked.index(it.candidates[0]))

    def around(self, centre: EntityId, tests: Sequence[TestId]) -> Feature | None:
        """The feature of the best of these tests that is stable and not yet used."""
        while feature := self._draft(centre, tests):
            if not self._drop_unstable([feature]):
                return feature
        return None

    def _draft(self, centre: EntityId, tests: Sequence[TestId]) -> Feature | None:
        """Take a feature whose test is yet to be checked: many cost little more than one."""
        used = self._unstable.union(it.test for it in self._taken)
        unused = [test for test in tests if test not in used]
        is_whole = centre not in self._context.settings.focus
        offers = self._richest(centre, unused) if is_whole else self._nearest(centre, unused)
        for test, entities in itertools.islice(offers, _TESTS_TRIED - self._setbacks[centre]):
            units = self._units(entities, test, MOST_UNITS if is_whole else _CANDIDATES)
            if units and units[0].entity == centre:
                code = ("\n".join(unit.lines) for unit in units)
                identity = digest(self._model, test, centre, *code)
                candidates = tuple(unit.entity for unit in units)
                self._taken.append(Feature(f"feature-{identity}", test, candidates, is_whole))
                for entity in candidates:
                    self._claims.add(entity)
                return self._taken[-1]
        return None

    def _drop_unstable(self, drafts: Sequence[Feature]) -> list[Feature]:
        stable = self._context.baseline.stable([it.test for it in drafts])
        dropped = [it for it in drafts if it.test not in stable]
        self._unstable.update(it.test for it in dropped)
        self._setbacks.update(it.candidates[0] for it in dropped)
        self._taken = [it for it in self._taken if it not in dropped]
        self._claims = Claims(entity for it in self._taken for entity in it.candidates)
        return dropped

    def _richest(self, centre: EntityId, tests: Sequence[TestId]) -> Offers:
        """The tests that run most of `centre` and of other good functions; of equals, the first."""
        specific, rest = tests[:_TESTS_COMPARED], tests[_TESTS_COMPARED:]
        shortlist = list(itertools.islice((it for it in self._free() if it != centre), _SHORTLIST))
        worth = {
            test: self._worth_in(test, centre, shortlist)
            for test in (*specific, *rest[:: len(rest) // _TESTS_COMPARED + 1])
        }
        for test in sorted(worth, key=lambda it: -sum(list(worth[it].values())[:MOST_UNITS])):
            yield test, list(worth[test])

    def _nearest(self, centre: EntityId, tests: Sequence[TestId]) -> Offers:
        """For a function named alone: each test with the code around it, for a model to pick."""
        for test in tests:
            unit = self._codebase.unit(centre, test)
            near = companions_of(unit, test, self._context.trace, self._codebase) if unit else ()
            yield test, [centre, *filter(self._claims.is_free, near)]

    def _worth_of_each(self) -> dict[EntityId, float]:
        """For each function in focus, its chance of later work over the cost of practising it."""
        if self._focus.of_task:
            return {entity: 1 / place for place, entity in enumerate(self._focus.of_task, 1)}
        trace, worth = self._context.trace, {}
        for entity, chance in chances_of(self._context.snapshot, self._functions).items():
            cost = _SHARED_COST + min(self._functions[entity].lines, _MOST_WRITTEN)
            if self._focus.is_named(entity):
                worth[entity] = chance / cost
            elif named := self._focus.tests_for(entity):
                worth[entity] = chance / cost * len(named) / trace.reach[entity]
        return worth

    def _free(self) -> Iterator[EntityId]:
        """Best first. A single statement counts only in a focus, or where there is nothing else."""
        takes_all = not self._focus.is_everything or not any(map(self._has_body, self._ranked))
        for entity in self._ranked:
            if self._claims.is_free(entity) and (takes_all or self._has_body(entity)):
                yield entity

    def _has_body(self, entity: EntityId) -> bool:
        return entity in self._codebase.habit_scores(entity.path)

    def _worth_in(
        self, test: TestId, centre: EntityId, others: Sequence[EntityId]
    ) -> dict[EntityId, float]:
        """What each function is worth in this test, by the share that it runs; `centre` first."""
        lines = self._context.trace.lines_of(test)
        worth = {}
        for entity in (centre, *others):
            tested = self._functions[entity].tested
            if ran := tested.intersection(lines.get(entity.path, ())):
                worth[entity] = self._worth.get(entity, 1) * len(ran) / len(tested)
        return dict(sorted(worth.items(), key=lambda it: (it[0] != centre, -it[1])))

    def _units(self, entities: Iterable[EntityId], test: TestId, most: int) -> list[Unit]:
        units: list[Unit] = []
        for entity in entities:
            unit = self._codebase.unit(entity, test)
            if unit and not any(unit.overlaps(chosen) for chosen in units):
                units.append(unit)
            if len(units) == most:
                break
        return units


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
