"""Bringing the library's measured skills in line with the measurements."""

from collections.abc import Collection, Sequence

from pytest_skillforge.context import Context
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.making import make_skill
from pytest_skillforge.measure.planning import Plan
from pytest_skillforge.measure.results import STAGE, Measurement
from pytest_skillforge.measure.wording import Draft, global_skill, local_skill
from skillforge_runtime._skill import Kind, Skill


def publish(
    context: Context,
    library: SkillLibrary,
    plan: Plan,
    measurements: Sequence[Measurement],
    unfinished: Collection[str],
) -> None:
    before = {(it.entity, it.kind): it for it in library.skills() if it.origin == "measured"}
    retired = [skill.id for skill in before.values() if plan.has_lost(skill.entity)]
    skills: list[Skill] = []
    for measurement in measurements:
        entity = measurement.entity
        # Skills from a fresh clone, or from before an edit, say more than the trace alone could.
        if entity in unfinished and (entity, "global") in before:
            continue
        drafts: dict[Kind, Draft | None] = {
            "global": global_skill(measurement, context.trace.tests_reaching(entity)),
            "local": local_skill(measurement),
        }
        for kind, draft in drafts.items():
            if draft is not None:
                skills.append(_skill_of(context, kind, entity, draft))
            elif old := before.get((entity, kind)):
                retired.append(old.id)
    library.save(skills, retire=retired)
    after = [skill for skill in library.skills() if skill.origin == "measured"]
    for kind in ("global", "local"):
        count = sum(skill.kind == kind for skill in after)
        context.funnel.count(STAGE, f"measured {kind} skills", count)
    if gone := len(set(retired) - {skill.id for skill in after}):
        context.funnel.count(STAGE, "measured skills retired", gone)


def _skill_of(context: Context, kind: Kind, entity: str, draft: Draft) -> Skill:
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
