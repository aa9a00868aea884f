"""The measure stage: twins, then the probes that could give a skill, then unguarded lines."""

import contextlib
import math
import time
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from importlib.metadata import version

from pytest_skillforge.base import Format, digest
from pytest_skillforge.base.deadline import OutOfTime
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.claims import Claim, ClaimRules, twin_claim
from pytest_skillforge.stages.measure.plan import ProbePlan, make_plan
from pytest_skillforge.stages.measure.prober import Prober
from pytest_skillforge.stages.measure.prospects import Prospects
from pytest_skillforge.stages.measure.publish import (
    Publisher,
    is_settled,
    measured_skills,
    retire_filler,
)
from pytest_skillforge.stages.measure.records import MEASUREMENTS, STAGE, Measurement
from pytest_skillforge.stages.measure.refresh_scope import changed_functions
from pytest_skillforge.stages.measure.search import Search
from pytest_skillforge.stages.measure.twins import twins_in
from pytest_skillforge.stages.measure.unguarded import find_unguarded
from pytest_skillforge.stages.measure.validity import FindingValidity
from pytest_skillforge.stages.measure.work import resume
from pytest_skillforge.stages.time_limit import TimeLimit
from skillforge_runtime.base import EntityId

_NOT_PROBED = "functions not probed yet (--max-minutes)"


@dataclass(frozen=True)
class _Finished:
    """The last run. With nothing left to probe it has a `state`, so an identical run can stop."""

    state: str
    functions: int
    commit: str | None = None


_FINISHED = Format("probes/finished", _Finished)


def measure(context: Context, library: SkillLibrary, *, changed_only: bool = False) -> None:
    if not context.settings.measured:
        return
    promising = retire_filler(context, library)
    records = context.store.records(_FINISHED)
    last = records.get("latest")
    context.funnel.count(STAGE, "functions that tests reach", len(context.trace.reach))
    if last is None or last.state != _state(context, library):
        changed = changed_functions(context.snapshot, last.commit if last else None)
        one = _Pass(context, library, changed, promising, changed_only)
        is_finished = one.run()
        state = _state(context, library) if is_finished and not changed_only else ""
        # A `refresh` that was cut short must look at the same functions again.
        commit = last.commit if last and changed_only and one.is_cut else context.snapshot.commit
        records.put("latest", _Finished(state, len(context.trace.reach), commit))
    context.funnel.count(STAGE, "measured skills", len(measured_skills(library)))


def probe_in_full(context: Context, entities: Collection[EntityId]) -> None:
    """Try every probe of these functions, also those of which no skill can come."""
    if not (entities and context.settings.measured and context.settings.max_minutes):
        return
    prospects = Prospects(context.snapshot, context.trace)
    plan = make_plan(context.snapshot, context.trace, prospects, entities)
    validity, records = FindingValidity(context, plan), context.store.records(MEASUREMENTS)
    stored = {it.entity: it for it in map(records.get, entities) if it}
    search = Search(context, Prober(context, validity, plan), ClaimRules(prospects, ()), {})
    works = resume(context, plan, validity, stored)
    trials = [(work, it) for work in works for it in work.trials_left()]
    search.try_all("Probing the practised functions", trials, math.inf)


def _state(context: Context, library: SkillLibrary) -> str:
    settings = context.settings
    return digest(
        version("pytest-skillforge"),
        context.lab.conditions,
        repr((settings.pytest_args, settings.exclude, sorted(context.trace.passing))),
        *(skill.id + skill.text + skill.evidence for skill in measured_skills(library)),
    )


class _Pass:
    """One run's work, the cheapest first. Each step stores what it found before the next starts."""

    def __init__(
        self,
        context: Context,
        library: SkillLibrary,
        changed: Set[EntityId] | None,
        promising: Set[EntityId],
        changed_only: bool,
    ) -> None:
        self._context, self._changed_only = context, changed_only
        self._limit = context.limit or TimeLimit(context.settings, time.monotonic())
        self._deadline = self._limit.for_probing(sum(context.trace.passing.values()))
        self._publisher = Publisher(context, library)
        self._skills = skills = {it.entity: it for it in measured_skills(library) if not it.curated}
        self._touched = {
            it for it in skills if changed is None or not changed.isdisjoint(skills[it].related)
        }
        self._doubtful = self._touched | {
            it for it in skills if not is_settled(context, skills[it])
        }
        self._first = self._doubtful | promising
        self._scope = {*changed, *self._first} if changed_only and changed is not None else None
        self.is_cut = False

    def run(self) -> bool:
        """Returns whether nothing is left to do."""
        context, limit = self._context, self._limit
        try:
            twins = twins_in(context, self._scope, limit.for_reading)
            claims = {entity: [twin_claim(entity, it)] for entity, it in twins.items()}
            self._publisher.add({it: claims[it] for it in claims.keys() - self._skills.keys()})
            if context.funnel.trace_is_cut_off:  # which tests run a line is not known yet
                raise OutOfTime
            stored = {it.entity: it for it in context.store.records(MEASUREMENTS).all()}
            prospects = Prospects(context.snapshot, context.trace)
            # Outside the scope nothing is probed, but a new test must take a line off the report.
            listed = (it.entity for it in stored.values() if it.unguarded)
            wanted = None if self._scope is None else {*self._scope, *listed}
            plan = make_plan(context.snapshot, context.trace, prospects, wanted, limit.for_reading)
        except OutOfTime:
            self._postpone([it for it in context.trace.reach if self._is_in_scope(it)], None)
            return False
        return self._probe(plan, prospects, stored, claims)

    def _probe(
        self,
        plan: ProbePlan,
        prospects: Prospects,
        stored: dict[EntityId, Measurement],
        twins: Mapping[EntityId, Sequence[Claim]],
    ) -> bool:
        context, funnel = self._context.until(self._deadline), self._context.funnel
        funnel.drop(STAGE, "files that do not parse", *plan.unparsed, count=len(plan.unparsed))
        for entity in list(filter(plan.has_lost, stored)):
            context.store.records(MEASUREMENTS).remove(stored.pop(entity).entity)
        validity = FindingValidity(context, plan)
        works = resume(context, plan, validity, stored, again=self._touched)
        works = [it for it in works if self._is_in_scope(it.entity)]
        works.sort(key=lambda work: work.entity not in self._first)
        earlier = {entity: it for entity, it in self._skills.items() if it.evidence != "twin"}
        rules = ClaimRules(prospects, stored.values())
        search = Search(context, Prober(context, validity, plan), rules, earlier)
        # A function gets one skill. One that still holds is not replaced, and a twin is one too.
        served = (self._skills.keys() - self._doubtful) | (twins.keys() - earlier.keys())
        searched = [it for it in works if it.entity not in served]
        hopeless = sum(not any(it.odds for it in work.target.trials) for work in searched)
        funnel.drop(STAGE, "functions where no probe can give a skill", count=hopeless)
        costs, started = sum(map(search.seconds_for, searched)), time.monotonic()
        with contextlib.suppress(OutOfTime):
            search.run(searched, self._deadline)
        left = [it for it in searched if not search.is_done(it)]
        postponed = {it.entity for it in left}
        if postponed:
            rest = sum(map(search.seconds_for, left))
            rate = (time.monotonic() - started) / (costs - rest) if costs > rest else None
            self._postpone(postponed, rate and rate * rest)

        # A skill is not given up for want of time.
        kept = self._skills.keys() - (self._doubtful - postponed)
        found = {work.entity: search.claims(work) for work in searched}
        claims = {
            entity: [*found.get(entity, ()), *twins.get(entity, ())]
            for entity in plan.functions - kept
            if self._is_in_scope(entity)
        }
        self._publisher.publish(claims, plan)
        if postponed or self._changed_only:
            return False
        is_checked = find_unguarded(context, search, works, self._deadline)
        unusable = (test for trial in search.untestable for test in trial.tests)
        return is_checked and not (plan.unparsed or context.baseline.may_recover(unusable))

    def _is_in_scope(self, entity: EntityId) -> bool:
        return self._scope is None or entity in self._scope

    def _postpone(self, entities: Collection[EntityId], seconds: float | None) -> None:
        """`seconds` is what they would take at this run's rate."""
        funnel, self.is_cut = self._context.funnel, True
        funnel.unprobed += len(entities)
        funnel.drop(STAGE, _NOT_PROBED, *entities, count=len(entities))
        if funnel.trace_is_cut_off:
            return
        settings = self._context.settings
        when = "after a first pass"
        if settings.has_time_limit:
            when = f"at --max-minutes {settings.max_minutes:g}"
        more = "raise --max-minutes to go deeper in one run"
        if seconds:
            minutes = math.ceil(seconds / 60)
            more = (
                f"add --max-minutes {2 * minutes} to finish: the rest takes about {minutes} min "
                "at this run's rate"
            )
        funnel.note(
            f"Probing stopped {when}, most promising functions first. To carry on, run the same "
            f"command again, or {more}."
        )
