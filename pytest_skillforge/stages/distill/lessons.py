"""Asking a model for skills, checking them, and merging them with near-duplicates."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import BaseModel
from pydantic.json_schema import SkipJsonSchema

from pytest_skillforge.base import excerpt
from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.library.exchange.research_format import global_text
from pytest_skillforge.library.new_skill import make_skill
from pytest_skillforge.models.protocol import ContextOverflow, Message, Model, Request
from pytest_skillforge.models.structured import ask_for
from pytest_skillforge.prompts import render
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.distill.evidence import code_of, evidence_for
from pytest_skillforge.stages.distill.records import Site
from pytest_skillforge.stages.distill.texts import (
    WORDS,
    fits,
    local_text,
    problem_with,
    shortened,
    why_refused,
)
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.repair.records import Trajectory
from pytest_skillforge.stages.synth.rewrite import TOO_LONG
from skillforge_runtime.base import EntityId, same_model
from skillforge_runtime.search import read_terms, words_of, write_terms
from skillforge_runtime.skills import Kind, Skill

_MOST_GLOBAL = 2
_MOST_FOR_AN_ENTITY: dict[Kind, int] = {"local": 2, "global": 1}
_MOST_RELATED = 3
_TASK_CHARACTERS = 400
# The share of the new skill's words that the old one already has.
_SAYS_THE_SAME = 0.7


class _Related(BaseModel):
    entity: str
    why: str


class _Global(BaseModel):
    entity: str
    role: str
    playbook: str
    related: list[_Related] = []


class _Local(BaseModel):
    entity: str
    lesson: str
    lines: list[int] = []
    task: str = ""
    shared: str = ""
    when: SkipJsonSchema[str] = ""


class _Skills(BaseModel):
    global_skills: list[_Global]
    local_skills: list[_Local]


class _Draft(NamedTuple):
    kind: Kind
    entity: EntityId
    text: str
    related: tuple[EntityId, ...] = ()
    site: Site | None = None
    shared: str = ""


@dataclass
class Lessons:
    """What one issue taught."""

    skills: list[Skill] = field(default_factory=list)
    sites: dict[str, Site] = field(default_factory=dict)  # by the skill's id
    refused: list[str] = field(default_factory=list)  # why any others were


class NoAnswer(Exception):
    """Why a model said nothing usable about an issue."""


def distil(
    context: Context, project: Project, model: Model, issue: PracticeIssue, trajectory: Trajectory
) -> Lessons:
    snapshot, lessons = context.snapshot, Lessons()
    evidence = evidence_for(context, project, issue, trajectory)
    prompt = render("distill", **evidence, words=WORDS["local"], global_words=WORDS["global"])
    request = Request("distill", f"distill-{issue.instance_id}", (Message("user", prompt),))
    written: Counter[tuple[Kind, EntityId]] = Counter()
    for kind, entity, text, related, site, shared in _ask(snapshot, model, request):
        if (earlier := written[kind, entity]) == _MOST_FOR_AN_ENTITY[kind]:
            continue
        if not problem_with(snapshot, kind, entity, text):
            text = shortened(model, kind, text)
        if problem := why_refused(snapshot, kind, entity, text):
            lessons.refused.append(f"skill {problem}")
            continue
        written[kind, entity] += 1
        skill = make_skill(
            snapshot,
            kind=kind,
            entity=entity,
            text=text,
            origin="history" if issue.past_fix else "learned",
            model=model.name,
            key=issue.instance_id + "+" * earlier,
            issues=[issue.instance_id],
            related=related,
            symptoms="\n".join([issue.problem_statement, *issue.symptoms]),
        )
        for habit in evidence["habits"].get(entity, ()):
            if habit.name == shared:
                skill = skill._replace(shared=shared, members=habit.members)
        lessons.skills.append(skill)
        lessons.sites |= {skill.id: site} if site else {}
    return lessons


def _ask(snapshot: Snapshot, model: Model, request: Request) -> list[_Draft]:
    """A correction sends the whole prompt again, so it is asked for only if nothing is usable."""
    replies: list[list[_Draft]] = []

    def check(reply: _Skills) -> str | None:
        replies.append(list(_drafts(snapshot, reply)))
        problems = [
            f"The {kind} skill for {entity} {problem}."
            for kind, entity, text, *_ in replies[-1]
            if (problem := problem_with(snapshot, kind, entity, text))
        ]
        return " ".join(problems) if len(problems) == len(replies[-1]) else None

    try:
        ask_for(model, request, _Skills, check)
    except ContextOverflow:
        raise NoAnswer(TOO_LONG) from None
    if not replies:
        raise NoAnswer("reply was cut off or did not fit the schema")
    return replies[-1]


def _drafts(snapshot: Snapshot, reply: _Skills) -> Iterator[_Draft]:
    for skill in reply.global_skills[:_MOST_GLOBAL]:
        related = [
            (EntityId(it.entity), it.why)
            for it in skill.related
            if it.entity != skill.entity and code_of(snapshot, it.entity) is not None
        ][:_MOST_RELATED]
        while related and not fits("global", global_text(skill.role, skill.playbook, related)):
            related.pop()
        text = global_text(skill.role, skill.playbook, related)
        yield _Draft("global", EntityId(skill.entity), text, tuple(it for it, _ in related))
    for lesson in reply.local_skills:
        task = excerpt(lesson.task, _TASK_CHARACTERS)
        site = Site(min(lesson.lines), max(lesson.lines), task) if lesson.lines else None
        text = local_text(lesson.when, lesson.lesson)
        yield _Draft("local", EntityId(lesson.entity), text, (), site, lesson.shared.strip("` "))


def merged(new: Skill, known: Iterable[Skill]) -> Skill:
    """The skill to save: `new`, or its near-duplicate with the evidence of both."""
    words = set(words_of(new.text))

    def overlap(old: Skill) -> float:
        return len(words & set(words_of(old.text))) / max(len(words), 1)

    def says_the_same(old: Skill) -> bool:
        if new.entity != old.entity and new.entity not in old.members:
            return False
        return overlap(old) >= _SAYS_THE_SAME or (bool(new.shared) and new.shared == old.shared)

    alike = [
        old
        for old in known
        if (old.kind, old.origin) == (new.kind, new.origin)
        and same_model(old.model or "", new.model or "")
        and says_the_same(old)
    ]
    if not alike:
        return new
    old = max(alike, key=lambda old: (old.id == new.id, overlap(old), old.id))
    if set(new.issues) <= set(old.issues):  # the same issue, distilled again after a kill
        return old
    if old.entity == new.entity and old.fingerprint != new.fingerprint:
        # Learned again from the present code: the new wording is the one known to hold.
        old, new = new._replace(id=old.id), old
    (code, symptoms), (_, more) = read_terms(old.terms), read_terms(new.terms)
    return old._replace(
        issues=tuple(sorted({*old.issues, *new.issues})),
        terms=write_terms(code, [*symptoms, *(word for word in more if word not in symptoms)]),
    )
