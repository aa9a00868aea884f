"""The measure stage: probe what is new or changed, then write the measured skills."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version

from pytest_skillforge.base import Format, digest, run_all
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.plan import ProbePlan, ProbeRun, Target, make_plan
from pytest_skillforge.stages.measure.prober import Prober
from pytest_skillforge.stages.measure.publish import measured_skills, publish
from pytest_skillforge.stages.measure.records import MEASUREMENTS, STAGE, Finding, Measurement
from pytest_skillforge.stages.measure.validity import FindingValidity
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.skills import Skill

# The stability of tests is checked for many functions at once, since each check starts processes.
# A batch ends when its tests take this long, so that a short run does not check the whole suite.
_BATCH_SECONDS = 10.0
_BATCH_SECONDS_PER_MINUTE = 2.0

_REACHED = "functions that tests reach"
_UNCHANGED = "functions unchanged since the last run"
_LABELS = {
    "broke": "probes that broke tests",
    "unnoticed": "probes that no test noticed",
    "survived": "probes that a sample of tests survived",
}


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


@dataclass(frozen=True)
class _Finished:
    """Left by a run with nothing more to probe, so that an identical run need not even plan."""

    state: str
    functions: int


_FINISHED = Format("probes/finished", _Finished)


def measure(context: Context, library: SkillLibrary) -> None:
    if not context.settings.measured:
        return
    skills = measured_skills(library)
    finished = context.store.records(_FINISHED).get("latest")
    if finished and finished.state == _state(context, skills):
        context.funnel.count(STAGE, _REACHED, finished.functions)
        context.funnel.count(STAGE, _UNCHANGED, finished.functions)
    else:
        skills = _update(context, library)
    for kind in ("global", "local"):
        count = sum(skill.kind == kind for skill in skills)
        context.funnel.count(STAGE, f"measured {kind} skills", count)


def _state(context: Context, skills: list[Skill]) -> str:
    settings = context.settings
    return digest(
        version("pytest-skillforge"),
        context.lab.conditions,
        repr((settings.pytest_args, settings.exclude, sorted(context.trace.passing))),
        *(skill.id + skill.text for skill in skills),
    )


def _update(context: Context, library: SkillLibrary) -> list[Skill]:
    funnel = context.funnel
    plan = make_plan(context.snapshot, context.trace)
    evidence = FindingValidity(context, plan)
    works = _resume(context, plan, evidence)
    funnel.count(STAGE, _REACHED, len(works))
    funnel.drop(STAGE, "files that do not parse", *plan.unparsed, count=len(plan.unparsed))
    pending = [work for work in works if work.trials_left()]
    if known := sum(1 for work in works if work.findings and not work.trials_left()):
        funnel.count(STAGE, _UNCHANGED, known)
    at_import = [work.target.entity for work in works if not work.target.trials]
    funnel.drop(
        STAGE,
        "functions not probed (run at import, nothing to switch off)",
        *at_import,
        count=len(at_import),
    )
    deadline = time.monotonic() + 60 * context.settings.max_minutes
    postponed = _probe_until(deadline, context, Prober(context, evidence), pending)
    if postponed:
        funnel.unprobed += len(postponed)
        funnel.drop(STAGE, "functions not probed yet (--max-minutes)", *postponed)
        funnel.note(
            f"Probing stopped at --max-minutes {context.settings.max_minutes:g}, most valuable "
            "functions first. To carry on, run the same command again; in `eval`, raise the limit."
        )
    skills = publish(context, library, plan, [work.measurement() for work in works], postponed)
    unusable = (test for work in works for trial in work.trials_left() for test in trial.tests)
    if not (plan.unparsed or postponed or context.baseline.may_recover(unusable)):
        context.store.records(_FINISHED).put(
            "latest", _Finished(_state(context, skills), len(works))
        )
    return skills


def _resume(context: Context, plan: ProbePlan, evidence: FindingValidity) -> list[_Work]:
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
        kept = {it.key: it for it in findings if evidence.holds(it, trials.get(it.key), reaching)}
        kept |= {key: it.about(trials[key].probe) for key, it in kept.items() if key in trials}
        works.append(_Work(target, kept))
        if before and len(kept) < len(before.findings):
            records.put(target.entity, works[-1].measurement())
    return works


def _probe_until(
    deadline: float, context: Context, prober: Prober, works: list[_Work]
) -> set[EntityId]:
    """Returns the functions for which there was no time."""
    records, funnel = context.store.records(MEASUREMENTS), context.funnel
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
            records.put(entity, work.measurement())
            _count(context, entity, finding)
        postponed.discard(entity)

    run_all("Probing functions", probe_function, works, context.settings.jobs)
    return postponed


def _count(context: Context, entity: EntityId, finding: Finding) -> None:
    context.funnel.count(STAGE, "probes run")
    if finding.effect == "inconclusive":
        context.funnel.drop(STAGE, f"inconclusive probes ({finding.reason})", entity)
    elif finding.kind != "tripwire":
        context.funnel.count(STAGE, _LABELS[finding.effect])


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
