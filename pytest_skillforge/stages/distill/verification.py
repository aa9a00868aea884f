"""Verifying a lesson: blind rewrites with it, each paired with a control without it."""

from dataclasses import dataclass, replace

from pydantic import BaseModel

from pytest_skillforge.base import digest, excerpt
from pytest_skillforge.models.protocol import ContextOverflow, Message, Model, Request
from pytest_skillforge.models.structured import ask_for
from pytest_skillforge.prompts import render
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.distill.evidence import code_of
from pytest_skillforge.stages.distill.lessons import LESSON_WORDS, local_text, problem_with
from pytest_skillforge.stages.issues.records import ISSUES
from pytest_skillforge.stages.issues.statement import distinct_failures
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.context_levels import exercise_on
from pytest_skillforge.stages.synth.prompt import Exercise, rewrite_messages
from pytest_skillforge.stages.synth.records import PRACTICES, Selection
from pytest_skillforge.stages.synth.rewrite import Rewrite, rewrite
from skillforge_runtime.skills import Proof, Skill

_LEVEL_FOR_PROBES = 2


class _Revision(BaseModel):
    when: str
    lesson: str


def exercise_for(context: Context, codebase: Codebase, skill: Skill) -> Exercise | None:
    """The exercise that gave the lesson. None if it is not stored, or its entity is no unit."""
    issues = (context.store.records(ISSUES).get(instance_id) for instance_id in skill.issues)
    issue = next(filter(None, issues), None)
    if issue and issue.past_fix:  # no rewrite gave it, so the function is rewritten alone
        unit = codebase.unit(skill.entity, issue.fail_to_pass[0])
        selection = Selection((skill.entity,), "", {}, by_model=False)
        return exercise_on(1, [unit], selection) if unit else None
    practice = context.store.records(PRACTICES).get(issue.feature) if issue else None
    if issue is None or practice is None:
        return None
    unit = codebase.unit(skill.entity, practice.feature.test)
    if unit is None:
        return None
    others = codebase.units(practice.selection.entities, practice.feature.test)
    masked = [unit, *(other for other in others if not other.overlaps(unit))]
    exercise = exercise_on(issue.level or _LEVEL_FOR_PROBES, masked, practice.selection)
    return replace(exercise, gaps=[unit])


@dataclass(frozen=True)
class LessonTrial:
    """A lesson, and the exercise in which its mistake was made."""

    context: Context
    codebase: Codebase
    model: Model
    skill: Skill
    exercise: Exercise

    def verify(self) -> Skill:
        """The skill with its counts. On its first trial, a lesson that fails is revised once."""
        skill = self.skill
        pairs = range(skill.proof.pairs, self.context.settings.verify_pairs)
        taught = [self._rewrite(pair, skill.text) for pair in pairs]
        failed = [attempt for attempt in taught if not _passed(attempt)]
        is_first_failure = not skill.proof.pairs and 2 * len(failed) >= len(taught)
        if is_first_failure and (text := self._revised(skill, failed[0])):
            skill = skill._replace(text=text)
            taught = [self._rewrite(pair, text) for pair in pairs]
        controls = [self._rewrite(pair, "") for pair in pairs]
        proof = Proof(
            pairs.stop,
            skill.proof.passed_with + sum(map(_passed, taught)),
            # A control that gave no usable code is no evidence that the lesson was needed.
            skill.proof.passed_without + sum(_passed(it) or not it.verdict for it in controls),
        )
        return skill._replace(proof=proof)

    def _rewrite(self, pair: int, lesson: str) -> Rewrite:
        exercise = replace(self.exercise, lesson=lesson)
        job = f"verify-{digest(self.skill.id, str(pair), lesson)}"
        request = Request("verify", job, rewrite_messages(self.codebase, exercise))
        return rewrite(self.context, self.model, request, exercise.gaps)

    def _revised(self, skill: Skill, attempt: Rewrite) -> str | None:
        if attempt.verdict is None:
            return None
        snapshot = self.context.snapshot
        edits = [edit for its in attempt.edits.values() for edit in its]
        failures = distinct_failures(attempt.verdict.failures)
        prompt = render(
            "revise",
            language=self.exercise.language.name,
            skill=skill,
            code=excerpt(code_of(snapshot, skill.entity) or "", 6000),
            written="\n".join(line for edit in edits for line in edit.lines),
            symptoms=[excerpt(failure.symptom, 500) for failure in failures],
            words=LESSON_WORDS,
        )

        def check(reply: _Revision) -> str | None:
            text = local_text(reply.when, reply.lesson)
            problem = problem_with(snapshot, "local", skill.entity, text)
            return problem and f"The lesson {problem}."

        request = Request("distill", f"revise-{skill.id}", (Message("user", prompt),))
        try:
            reply = ask_for(self.model, request, _Revision, check)
        except ContextOverflow:
            return None
        text = local_text(reply.when, reply.lesson) if reply else skill.text
        return None if text == skill.text else text


def _passed(attempt: Rewrite) -> bool:
    return attempt.verdict is not None and attempt.verdict.outcome == "passed"
