"""Verifying a lesson: blind rewrites with it, each paired with a control without it."""

from dataclasses import dataclass, replace

from pydantic import BaseModel
from pydantic.json_schema import SkipJsonSchema

from pytest_skillforge.base import digest, excerpt
from pytest_skillforge.models.protocol import ContextOverflow, Message, Model, Request
from pytest_skillforge.models.structured import ask_for
from pytest_skillforge.prompts import render
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.distill.comparison import first_line_of
from pytest_skillforge.stages.distill.records import Site
from pytest_skillforge.stages.distill.texts import WORDS, local_text, shortened, why_refused
from pytest_skillforge.stages.issues.records import ISSUES
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.prompt import Exercise, rewrite_messages
from pytest_skillforge.stages.synth.records import PRACTICES
from pytest_skillforge.stages.synth.rewrite import Rewrite, rewrite
from skillforge_runtime.skills import Proof, Skill

_SYMPTOM_CHARACTERS = 400


class _Revision(BaseModel):
    lesson: str
    when: SkipJsonSchema[str] = ""


def exercise_for(
    context: Context, codebase: Codebase, skill: Skill, site: Site | None
) -> Exercise | None:
    """Writing the lines that the lesson is about, or else its whole unit, if it has one."""
    issues = (context.store.records(ISSUES).get(instance_id) for instance_id in skill.issues)
    issue = next(filter(None, issues), None)
    if issue is None or not context.trace.tests_reaching(skill.entity):
        return None
    before = first_line_of(context.snapshot, skill.entity) - 1
    if site and (block := codebase.block(skill.entity, (before + site.first, before + site.last))):
        return Exercise([block], [], "", {skill.entity: site.task})
    practice = context.store.records(PRACTICES).get(issue.feature)
    unit = codebase.unit(skill.entity, practice.feature.test if practice else issue.fail_to_pass[0])
    if unit is None or practice is None:
        return Exercise([unit], [], "", {}) if unit else None
    return Exercise([unit], [], practice.selection.purpose, practice.selection.roles)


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
        # A family's lesson is worded for all its members, which one function cannot correct.
        if is_first_failure and not skill.members and (text := self._revised(skill, failed[0])):
            skill = skill._replace(text=text)
            taught = [self._rewrite(pair, text) for pair in pairs]
        passed_with = skill.proof.passed_with + sum(map(_passed, taught))
        proof = Proof(pairs.stop, passed_with)
        if not proof.passes_with:  # no control could verify it
            return skill._replace(proof=proof)
        earlier = skill.proof if skill.proof.passes_with else Proof()
        controls = [self._rewrite(pair, "") for pair in range(earlier.pairs, pairs.stop)]
        # A control that gave no usable code is no evidence that the lesson was needed.
        unneeded = sum(_passed(it) or not it.verdict for it in controls)
        return skill._replace(
            proof=Proof(pairs.stop, passed_with, earlier.passed_without + unneeded)
        )

    def _rewrite(self, pair: int, lesson: str) -> Rewrite:
        exercise = replace(self.exercise, lesson=lesson)
        job = f"verify-{digest(self.skill.id, str(pair), lesson)}"
        request = Request("verify", job, rewrite_messages(self.codebase, exercise))
        return rewrite(self.context, self.model, request, exercise.gaps)

    def _revised(self, skill: Skill, attempt: Rewrite) -> str | None:
        if not attempt.mistakes:
            return None
        edits = [edit for its in attempt.edits.values() for edit in its]
        prompt = render(
            "revise",
            language=self.exercise.language.name,
            skill=skill,
            code="\n".join(self.exercise.gaps[0].lines),
            written="\n".join(line for edit in edits for line in edit.lines),
            symptom=excerpt(attempt.mistakes[0].symptom, _SYMPTOM_CHARACTERS),
            words=WORDS["local"],
        )
        request = Request("distill", f"revise-{skill.id}", (Message("user", prompt),))
        try:
            reply = ask_for(self.model, request, _Revision)
        except ContextOverflow:
            return None
        if reply is None:
            return None
        text = shortened(self.model, "local", local_text(reply.when, reply.lesson))
        is_refused = why_refused(self.context.snapshot, "local", skill.entity, text)
        return None if is_refused or text == skill.text else text


def _passed(attempt: Rewrite) -> bool:
    return attempt.verdict is not None and not attempt.mistakes
