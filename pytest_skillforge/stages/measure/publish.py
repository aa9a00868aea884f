"""Bringing the library's measured skills in line with the measurements."""

from collections import defaultdict
from collections.abc import Collection

from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.new_skill import make_skill
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.call_graph import CallGraph
from pytest_skillforge.stages.measure.dependents import reliances_of
from pytest_skillforge.stages.measure.partial_runs import StoredSkillCheck
from pytest_skillforge.stages.measure.plan import ProbePlan
from pytest_skillforge.stages.measure.records import STAGE, Measurement
from pytest_skillforge.stages.measure.skill_text import SkillText, global_skill, local_skill
from pytest_skillforge.stages.measure.symptoms import outlets_among
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import Kind, Skill

_QUICK_FILE_SECONDS = 10.0


def measured_skills(library: SkillLibrary) -> list[Skill]:
    return [skill for skill in library.skills() if skill.origin == "measured"]


def publish(
    context: Context,
    library: SkillLibrary,
    plan: ProbePlan,
    measurements: Collection[Measurement],
    unfinished: Collection[str],
) -> list[Skill]:
    """Returns the measured skills that the library now holds."""
    before = {(skill.entity, skill.kind): skill for skill in measured_skills(library)}
    standing = StoredSkillCheck(context, plan)

    def stored(entity: EntityId) -> list[Skill]:
        return list(filter(None, (before.get((entity, "global")), before.get((entity, "local")))))

    retired = {
        skill.id
        for (entity, _), skill in before.items()
        if plan.has_lost(entity)
        or (entity not in context.trace.reach and standing.has_lost_a_test(stored(entity)))
    }
    sound_files = _sound_files(context.trace)
    outlets = outlets_among(measurements)
    links = CallGraph(context.snapshot, context.trace, plan.functions)
    targets = {target.entity: target for target in plan.targets}
    skills: list[Skill] = []
    for measurement in sorted(measurements, key=lambda it: it.entity):  # one parse for each file
        entity = measurement.entity
        # Skills from a fresh clone, or from before an edit, say more than the trace alone could.
        if entity in unfinished and (entity, "global") in before:
            continue
        if standing.knows_more(stored(entity), measurement):
            continue
        a_test = context.trace.tests_reaching(entity)[0]
        callers, callees = links.callers_of(entity), links.callees_of(entity)
        reliances = reliances_of(targets[entity], measurement, context.trace, links)
        drafts: dict[Kind, SkillText | None] = {
            "global": global_skill(
                measurement, a_test, context.runner, sound_files, outlets, callers, callees
            ),
            "local": local_skill(measurement, outlets, reliances),
        }
        for kind, draft in drafts.items():
            old = before.get((entity, kind))
            if draft is None:
                retired.update([old.id] if old else [])
            elif not old or (old.text, old.fingerprint) != (draft.text, measurement.fingerprint):
                skills.append(_skill_of(context, kind, entity, draft))
    library.save(skills, retire=retired)
    after = measured_skills(library)
    if gone := retired - {skill.id for skill in after}:
        context.funnel.count(STAGE, "measured skills retired", len(gone))
    return after


def _sound_files(trace: TraceMap) -> set[str]:
    """Test files that an agent can be told to run whole."""
    seconds: dict[str, float] = defaultdict(float)
    troubled = set()
    for test in trace.tests.values():
        file = test.id.path
        seconds[file] += test.seconds
        if test.flaky or test.outcome in ("failed", "error", "crashed"):
            troubled.add(file)
    return {file for file in seconds if seconds[file] <= _QUICK_FILE_SECONDS} - troubled


def _skill_of(context: Context, kind: Kind, entity: EntityId, draft: SkillText) -> Skill:
    return make_skill(
        context.snapshot,
        context.trace,
        kind=kind,
        entity=entity,
        text=draft.text,
        origin="measured",
        related=draft.related,
        symptoms=draft.symptoms,
    )
