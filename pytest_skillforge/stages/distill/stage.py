"""The distill stage: write skills, merge them one at a time, then verify the local lessons."""

from dataclasses import dataclass

from pytest_skillforge.base import Format
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.retirement import back_up_learned
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.repo import fingerprint_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.distill.lessons import NoAnswer, distil, merged
from pytest_skillforge.stages.distill.verification import LessonTrial, exercise_for
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.paid_work import run_paid
from pytest_skillforge.stages.repair.stage import trajectory_of
from pytest_skillforge.stages.synth.codebase import Codebase
from skillforge_runtime.base import same_model
from skillforge_runtime.skills import Skill


@dataclass(frozen=True)
class Distillation:
    """An issue whose skills have been saved."""

    issue: str
    written: int
    merged: int
    refused: tuple[str, ...]


DISTILLATIONS = Format("distilled", Distillation)  # under the issue's `lesson_key`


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

    def work(name: str) -> tuple[str, list[Skill], list[str]] | None:
        try:
            return name, *distil(context, model, *repaired[name])
        except NoAnswer as reason:  # not stored, so that a run with higher limits asks again
            funnel.drop("distill", f"refused: {reason}", name)
            return None

    waiting = {name: name for name in repaired if not records.get(keys[name])}
    answers = run_paid(context, "distill", "Distilling", work, waiting)
    for name, skills, refused in filter(None, answers):
        known = library.skills()
        kept = [merged(skill, known) for skill in skills]
        library.save(kept)
        duplicates = sum(new.id != old.id for new, old in zip(skills, kept, strict=True))
        records.put(keys[name], Distillation(name, len(skills), duplicates, tuple(refused)))
    for record in filter(None, map(records.get, keys.values())):
        for reason in record.refused:
            funnel.drop("distill", f"refused: {reason}", record.issue)
        if not record.written and not record.refused:
            funnel.drop("distill", "taught nothing worth keeping", record.issue)
        funnel.drop("distill", "merged into a near-duplicate", count=record.merged)

    def learned() -> list[Skill]:
        own = (it for it in library.skills() if same_model(it.model or "", model.name))
        return [skill for skill in own if repaired.keys() & skill.issues]

    _verify(context, codebase, model, library, learned())
    skills = learned()
    back_up_learned(context.store, skills)
    _count(context, skills)


def _verify(
    context: Context, codebase: Codebase, model: Model, library: SkillLibrary, skills: list[Skill]
) -> None:
    trials = {
        skill.id: LessonTrial(context, codebase, model, skill, exercise)
        for skill in skills
        if skill.kind == "local"
        and not (skill.edited or skill.disabled)
        and skill.proof.pairs < context.settings.verify_pairs
        and skill.fingerprint == fingerprint_in(context.snapshot, skill.entity)
        and (exercise := exercise_for(context, codebase, skill))
    }
    title = "Verifying lessons"
    run_paid(context, "distill", title, lambda trial: library.save([trial.verify()]), trials)


def _count(context: Context, skills: list[Skill]) -> None:
    lessons = [skill for skill in skills if skill.kind == "local"]
    context.funnel.count("distill", "learned global skills", len(skills) - len(lessons))
    context.funnel.count("distill", "learned local skills", len(lessons))
    if lessons:
        context.funnel.count("distill", "of those, verified", sum(it.verified for it in lessons))
    for skill in lessons:
        pairs, passed_with, _ = skill.proof
        if skill.verified:
            continue
        if not pairs:
            reason = "not tried"
        elif 2 * passed_with > pairs:
            reason = "the control did not fail"
        else:
            reason = "the rewrite failed with the lesson too"
        context.funnel.drop("distill", f"kept unverified: {reason}", skill.entity)
