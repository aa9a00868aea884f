"""The measure stage: probe what is new or changed, then write the measured skills."""

import time
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from importlib.metadata import version

from pytest_skillforge.base import Format, digest, run_all
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.repo import source_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.claims import Claim, ClaimRules, twin_claim
from pytest_skillforge.stages.measure.plan import ProbePlan, ProbeRun, Target, make_plan
from pytest_skillforge.stages.measure.prober import Prober
from pytest_skillforge.stages.measure.publish import (
    is_settled,
    measured_skills,
    publish,
    retire_filler,
)
from pytest_skillforge.stages.measure.records import MEASUREMENTS, STAGE, Finding, Measurement
from pytest_skillforge.stages.measure.refresh_scope import changed_functions
from pytest_skillforge.stages.measure.shared_state import SharedState
from pytest_skillforge.stages.measure.twins import find_twins
from pytest_skillforge.stages.measure.unguarded import confirm_unguarded, unguarded_lines
from pytest_skillforge.stages.measure.validity import FindingValidity
from skillforge_runtime.base import EntityId, TestId

# The stability of tests is checked for many functions at once, since each check starts processes.
# A batch ends when its tests take this long, so that a short run does not check the whole suite.
_BATCH_SECONDS = 10.0
_BATCH_SECONDS_PER_MINUTE = 2.0


@dataclass
class _Work:
    target: Target
    findings: dict[str, Finding]

    def trials_left(self) -> list[ProbeRun]:
        return [trial for trial in self.target.trials if trial.probe.key not in self.findings]

    def measurement(self) -> Measurement:
        order = {trial.probe.key: at for at, trial in enumerate(self.target.trials)}
        findings = sorted(self.findings.values(), key=lambda it: order.get(it.key, len(order)))
        return Measurement(self.target.entity, self.target.fingerprint, tuple(findings))

    def save(self, context: Context) -> None:
        context.store.records(MEASUREMENTS).put(self.target.entity, self.measurement())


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
        is_finished = _update(context, library, changed, promising, changed_only)
        state = _state(context, library) if is_finished and not changed_only else ""
        records.put("latest", _Finished(state, len(context.trace.reach), context.snapshot.commit))
    context.funnel.count(STAGE, "measured skills", len(measured_skills(library)))


def _state(context: Context, library: SkillLibrary) -> str:
    settings = context.settings
    return digest(
        version("pytest-skillforge"),
        context.lab.conditions,
        repr((settings.pytest_args, settings.exclude, sorted(context.trace.passing))),
        *(skill.id + skill.text + skill.evidence for skill in measured_skills(library)),
    )


def _update(
    context: Context,
    library: SkillLibrary,
    changed: Set[EntityId] | None,
    promising: Set[EntityId],
    changed_only: bool,
) -> bool:
    """Returns whether nothing is left to probe."""
    funnel, snapshot = context.funnel, context.snapshot
    deadline = time.monotonic() + 60 * context.settings.max_minutes
    skills = [it for it in measured_skills(library) if not it.curated]
    touched = {it.entity for it in skills if changed is None or not changed.isdisjoint(it.related)}
    doubtful = touched | {it.entity for it in skills if not is_settled(context, it)}
    scope = {*changed, *doubtful, *promising} if changed_only and changed is not None else None
    state = SharedState(snapshot, context.trace)
    # Outside the scope nothing is probed, but a new test must still take a line off the report.
    listed = (it.entity for it in unguarded_lines(context.store, snapshot))
    plan = make_plan(snapshot, context.trace, state, None if scope is None else {*scope, *listed})
    funnel.drop(STAGE, "files that do not parse", *plan.unparsed, count=len(plan.unparsed))
    validity = FindingValidity(context, plan)
    prober = Prober(context, validity)
    works = _resume(context, plan, validity, again=touched)
    works = [it for it in works if scope is None or it.target.entity in scope]
    works.sort(key=lambda work: work.target.entity not in doubtful | promising)
    postponed = _probe_until(deadline, context, prober, [it for it in works if it.trials_left()])
    if postponed:
        funnel.unprobed += len(postponed)
        funnel.drop(STAGE, "functions not probed yet (--max-minutes)", *postponed)
        funnel.note(
            f"Probing stopped at --max-minutes {context.settings.max_minutes:g}, most valuable "
            "functions first. To carry on, run the same command again; in `eval`, raise the limit."
        )

    rules = ClaimRules(context, state, context.store.records(MEASUREMENTS).all())
    probed = [work for work in works if work.target.entity not in postponed]
    found = run_all(
        "Looking for skills in what the probes showed",
        lambda work: _claims_of(context, prober, rules, work),
        probed,
        context.settings.jobs,
    )
    claims = {work.target.entity: it for work, it in zip(probed, found, strict=True)}
    # Finding a twin takes no probe, but a skill is not given up for want of time.
    kept = {it.entity for it in skills} - (doubtful - postponed)
    looked_at = (plan.functions if scope is None else plan.functions & scope) - kept
    sources = (source_in(snapshot, path) for path in context.trace.source_paths)
    twins = find_twins(sources) if looked_at else {}
    every_claim = {
        entity: [
            *claims.get(entity, ()),
            *([twin_claim(entity, twins[entity])] if entity in twins else ()),
        ]
        for entity in looked_at
    }
    publish(context, library, every_claim, plan)
    is_checked = _check_unnoticed(context, probed, deadline)
    unusable = (test for work in works for trial in work.trials_left() for test in trial.tests)
    return is_checked and not (plan.unparsed or postponed or context.baseline.may_recover(unusable))


def _claims_of(context: Context, prober: Prober, rules: ClaimRules, work: _Work) -> list[Claim]:
    """Those that hold up when their finding is tried again, the most valuable first."""
    claims, before = [], work.measurement()
    for rule in (rules.of_failure, rules.of_state, rules.of_caller):
        for trial in work.target.trials:
            probe, finding = trial.probe, work.findings.get(trial.probe.key)
            if finding is None or finding.effect != "broke":
                continue
            if finding.callers is None and rules.may_serve_a_caller(probe, finding):
                finding = replace(finding, callers=prober.callers(trial))
            if finding.confirmed is None and rule(probe, finding):
                finding = prober.confirm(probe, finding)
                if not finding.confirmed:
                    context.funnel.drop(STAGE, "failures that did not come again", probe.entity)
            work.findings[probe.key] = finding
            if finding.confirmed and (claim := rule(probe, finding)):
                claims.append(claim)
    if work.measurement() != before:
        work.save(context)
    return claims


def _check_unnoticed(context: Context, works: list[_Work], deadline: float) -> bool:
    """Returns whether there was time for all."""
    waiting = [
        (work, trial)
        for work in works
        for trial in work.target.trials
        if (it := work.findings.get(trial.probe.key))
        and it.effect == "unnoticed"
        and it.confirmed is None
        and not trial.probe.sorts
    ]
    known = confirm_unguarded(context, [trial for _, trial in waiting], deadline)
    for work, trial in waiting:
        if (probe := trial.probe) in known:
            work.findings[probe.key] = replace(work.findings[probe.key], confirmed=known[probe])
            work.save(context)
    if unguarded := sum(known.values()):
        context.funnel.count(STAGE, "lines that no test guards (see `report`)", unguarded)
    return len(known) == len(waiting)


def _resume(
    context: Context, plan: ProbePlan, validity: FindingValidity, again: Set[EntityId]
) -> list[_Work]:
    records = context.store.records(MEASUREMENTS)
    stored = {measurement.entity: measurement for measurement in records.all()}
    for entity in stored:
        if plan.has_lost(entity):
            records.remove(entity)
    works = []
    for target in plan.targets:
        before = stored.get(target.entity)
        findings = before.findings if before and before.fingerprint == target.fingerprint else ()
        trials = {trial.probe.key: trial for trial in target.trials}
        reaching = set(context.trace.tests_reaching(target.entity) if findings else ())
        kept = {it.key: it for it in findings if validity.holds(it, trials.get(it.key), reaching)}
        if target.entity in again:  # what it relies on has changed
            kept = {key: it for key, it in kept.items() if it.effect != "broke"}
        works.append(_Work(target, kept))
        if before and len(kept) < len(before.findings):
            works[-1].save(context)
    return works


def _probe_until(
    deadline: float, context: Context, prober: Prober, works: list[_Work]
) -> set[EntityId]:
    """Returns the functions for which there was no time."""
    funnel = context.funnel
    postponed = {work.target.entity for work in works}
    batches = _Batches(context, works)

    def probe_function(work: _Work) -> None:
        entity = work.target.entity
        if time.monotonic() >= deadline:
            return
        batches.check_tests_of(work)
        for tried, trial in enumerate(work.trials_left()):
            if tried and time.monotonic() >= deadline:
                return
            finding = prober.try_probe(trial)
            if finding is None:
                funnel.drop(STAGE, "probes that no stable test reaches", entity)
                continue
            work.findings[finding.key] = finding
            work.save(context)
            funnel.count(STAGE, "probes run")
            if finding.effect == "inconclusive":
                funnel.drop(STAGE, f"inconclusive probes ({finding.reason})", entity)
            elif finding.effect == "broke":
                funnel.count(STAGE, "probes that broke tests")
        postponed.discard(entity)

    run_all("Probing functions", probe_function, works, context.settings.jobs)
    return postponed


class _Batches:
    def __init__(self, context: Context, works: list[_Work]) -> None:
        self._context = context
        self._tests = dict(self._divide(works))

    def check_tests_of(self, work: _Work) -> None:
        self._context.baseline.stable(self._tests[work.target.entity])

    def _divide(self, works: list[_Work]) -> Iterator[tuple[str, list[TestId]]]:
        limit = min(_BATCH_SECONDS, _BATCH_SECONDS_PER_MINUTE * self._context.settings.max_minutes)
        seen: set[str] = set()
        batch: list[TestId] = []
        seconds = 0.0
        for work in works:
            if seconds > limit:
                batch, seconds = [], 0.0
            for test in (test for trial in work.trials_left() for test in trial.tests):
                if test not in seen:
                    seen.add(test)
                    batch.append(test)
                    seconds += self._context.trace.passing[test]
            yield work.target.entity, batch
