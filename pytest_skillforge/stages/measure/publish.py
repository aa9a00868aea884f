"""Bringing the library's measured skills in line with the claims, with the smallest diff."""

from collections.abc import Mapping, Sequence

from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.new_skill import make_skill
from pytest_skillforge.repo import fingerprint_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.claims import Claim
from pytest_skillforge.stages.measure.plan import ProbePlan
from pytest_skillforge.stages.measure.records import STAGE
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.skills import Skill


def measured_skills(library: SkillLibrary) -> list[Skill]:
    return [skill for skill in library.skills() if skill.origin == "measured"]


def retire_filler(context: Context, library: SkillLibrary) -> set[EntityId]:
    """Measured skills from format 1. Returns the functions that may deserve a new one."""
    old = [it for it in measured_skills(library) if not (it.evidence or it.curated)]
    if old:
        library.save([], retire=[skill.id for skill in old])
        context.funnel.count(STAGE, "measured skills of format 1 retired", len(old))
        context.funnel.note(
            f"{len(old):,} measured skills of format 1 were retired. Which tests reach a function "
            "is now in the local code map, and a measured skill must say something that reading "
            "would not. Learned, edited, pinned and disabled skills were kept."
        )
    return {skill.entity for skill in old if skill.kind == "local" and skill.related}


def is_settled(context: Context, skill: Skill) -> bool:
    """Whether its function is as it was, and all that it names is still there."""
    snapshot, test = context.snapshot, TestId(skill.test)
    has_test = (
        not test
        or test.short_name.encode() in (snapshot.read(test.path) or b"")
        or any(it.without_parameters == test for it in context.trace.tests)
    )
    return (
        has_test
        and fingerprint_in(snapshot, skill.entity) == skill.fingerprint
        and all(fingerprint_in(snapshot, it) for it in skill.related)
    )


class Publisher:
    def __init__(self, context: Context, library: SkillLibrary) -> None:
        self._context, self._library = context, library
        self._had_skills = bool(self._stored())

    def add(self, claims: Mapping[EntityId, Sequence[Claim]]) -> None:
        """For those of these functions that have no skill yet."""
        new = sorted(claims.keys() - self._stored().keys())
        if new:
            self._save([_skill_of(self._context, it, claims[it][0]) for it in new], set())

    def publish(self, claims: Mapping[EntityId, Sequence[Claim]], plan: ProbePlan) -> None:
        """`claims` has each function that was looked at in full, with its best claim first."""
        context, stored = self._context, self._stored()
        retired = {it.id for it in stored.values() if plan.has_lost(it.entity)}
        passing = {test.without_parameters for test in context.trace.passing}

        def still_holds(old: Skill) -> bool:
            """Another test for the same fact, or a better fact, is not worth a diff."""
            if old.test and old.test not in passing:  # deselected, or failing: nothing was learned
                return True
            return any(it.repeats(old) for it in claims[old.entity])

        skills = []
        for entity in sorted(claims):
            old = stored.get(entity)
            if old and is_settled(context, old) and still_holds(old):
                continue
            if claims[entity]:
                skills.append(_skill_of(context, entity, claims[entity][0]))
            elif old:
                retired.add(old.id)
        self._save(skills, retired)
        left = {skill.id for skill in measured_skills(self._library)}
        gone = [it.entity for it in stored.values() if it.id not in left]
        context.funnel.drop(STAGE, "measured skills retired", *gone, count=len(gone))

    def _stored(self) -> dict[EntityId, Skill]:
        return {it.entity: it for it in measured_skills(self._library) if it.kind == "local"}

    def _save(self, skills: list[Skill], retired: set[str]) -> None:
        written = self._library.save(skills, retire=retired)
        if written and self._had_skills:
            self._context.funnel.count(STAGE, "measured skills added or reworded", len(written))


def _skill_of(context: Context, entity: EntityId, claim: Claim) -> Skill:
    skill = make_skill(
        context.snapshot,
        kind="local",
        entity=entity,
        text=claim.text,
        origin="measured",
        related=claim.related,
    )
    return skill._replace(evidence=claim.evidence, test=claim.test, reads=claim.reads)
