"""The distill stage: write skills, merge them one at a time, then verify the local lessons."""

from collections.abc import Mapping

from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.retirement import back_up_learned
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.repo import fingerprint_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.distill.lessons import Lessons, NoAnswer, distil, merged
from pytest_skillforge.stages.distill.records import DISTILLATIONS, Distillation, Site
from pytest_skillforge.stages.distill.verification import LessonTrial, exercise_for
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.paid_work import run_paid
from pytest_skillforge.stages.repair.stage import trajectory_of
from pytest_skillforge.stages.synth.codebase import Codebase
from skillforge_runtime.base import same_model
from skillforge_runtime.skills import Skill


def distil_issues(
    context: Context,
    codebase: Codebase,
    model: Model,
    library: SkillLibrary,
    issues: list[PracticeIssue],
) -> None:
    records, funnel = context.store.records(DISTILLATIONS), context.funnel
    repaired = {
        issue.instance_id: (issue, trajectory)
        for issue in issues
        if not issue.rejected and (trajectory := trajectory_of(context.store, issue))
    }
    keys = {name: issue.lesson_key for name, (issue, _) in repaired.items()}
    funnel.count("distill", "trajectories", len(repaired))

    def work(name: str) -> tuple[str, Lessons] | None:
        try:
            return name, distil(context, codebase.project, model, *repaired[name])
        except NoAnswer as reason:  # not stored, so that a run with higher limits asks again
            funnel.drop("distill", f"refused: {reason}", name)
            return None

    waiting = {name: name for name in repaired if not records.get(keys[name])}
    answers = run_paid(context, "distill", "Distilling", work, waiting)
    for name, lessons in filter(None, answers):
        known, skills = library.skills(), lessons.skills
        kept = [merged(skill, known) for skill in skills]
        library.save(kept)
        duplicates = sum(new.id != old.id for new, old in zip(skills, kept, strict=True))
        sites = {
            saved.id: lessons.sites[new.id]
            for new, saved in zip(skills, kept, strict=True)
            if new.id in lessons.sites and saved.text == new.text
        }
        records.put(
            keys[name], Distillation(name, len(skills), duplicates, tuple(lessons.refused), sites)
        )
    sites = {}
    for record in filter(None, map(records.get, keys.values())):
        sites |= record.sites
        for reason in record.refused:
            funnel.drop("distill", f"refused: {reason}", record.issue)
        if not record.written and not record.refused:
            funnel.drop("distill", "taught nothing worth keeping", record.issue)
        funnel.drop("distill", "merged into a near-duplicate", count=record.merged)

    def learned() -> list[Skill]:
        own = (it for it in library.skills() if same_model(it.model or "", model.name))
        return [skill for skill in own if repaired.keys() & skill.issues]

    _verify(context, codebase, model, library, learned(), sites)
    skills = learned()
    back_up_learned(context.store, skills)
    _count(context, skills)


def _verify(
    context: Context,
    codebase: Codebase,
    model: Model,
    library: SkillLibrary,
    skills: list[Skill],
    sites: Mapping[str, Site],
) -> None:
    trials = {
        skill.id: LessonTrial(context, codebase, model, skill, exercise)
        for skill in skills
        if skill.kind == "local"
        and not (skill.edited or skill.disabled)
        and skill.proof.pairs < context.settings.verify_pairs
        and skill.fingerprint == fingerprint_in(context.snapshot, skill.entity)
        and (exercise := exercise_for(context, codebase, skill, sites.get(skill.id)))
    }
    title = "Verifying lessons"
    run_paid(context, "distill", title, lambda trial: library.save([trial.verify()]), trials)


def _count(context: Context, skills: list[Skill]) -> None:
    lessons = [skill for skill in skills if skill.kind == "local"]
    context.funnel.count("distill", "learned global skills", len(skills) - len(lessons))
    context.funnel.count("distill", "learned local skills", len(lessons))
    if lessons:
        context.funnel.count("distill", "of those, verified", sum(it.verified for it in lessons))
    if families := [skill for skill in lessons if skill.members]:
        reached = len({member for skill in families for member in skill.members})
        label = f"of those, for a family ({reached} more functions)"
        context.funnel.count("distill", label, len(families))
    for skill in lessons:
        if skill.verified:
            continue
        if not skill.proof.pairs:
            reason = "not tried"
        elif skill.proof.passes_with:
            reason = "the control did not fail"
        else:
            reason = "the rewrite failed with the lesson too"
        context.funnel.drop("distill", f"kept unverified: {reason}", skill.entity)
