"""Asking a model for skills, checking them, and merging them with near-duplicates."""

import itertools
import re
from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from pytest_skillforge.library.exchange.research_format import global_text
from pytest_skillforge.library.new_skill import make_skill
from pytest_skillforge.models.protocol import ContextOverflow, Message, Model, Request
from pytest_skillforge.models.structured import ask_for
from pytest_skillforge.prompts import render
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.distill.evidence import code_of, evidence_for
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.repair.records import Trajectory
from pytest_skillforge.stages.synth.rewrite import TOO_LONG
from skillforge_runtime.base import EntityId, same_model
from skillforge_runtime.search import read_terms, words_of, write_terms
from skillforge_runtime.skills import Kind, Skill

LESSON_WORDS = 90
_LONGEST_TEXT = 1200
_MOST_GLOBAL = 2
_MOST_RELATED = 3
# Shorter lines, such as `return None`, turn up in a sentence without being quoted.
_SHORTEST_QUOTED_LINE = 16
_NAMED_ENTITY = re.compile(r"[\w./-]+\.\w+::\w+(?:\.\w+)*")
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
    when: str
    lesson: str


class _Skills(BaseModel):
    global_skills: list[_Global]
    local_skills: list[_Local]


class NoAnswer(Exception):
    """Why a model said nothing usable about an issue."""


def distil(
    context: Context, model: Model, issue: PracticeIssue, trajectory: Trajectory
) -> tuple[list[Skill], list[str]]:
    """The skills that an issue gave, and why any others were refused."""
    snapshot = context.snapshot
    prompt = render("distill", **evidence_for(context, issue, trajectory), words=LESSON_WORDS)
    request = Request("distill", f"distill-{issue.instance_id}", (Message("user", prompt),))
    replies: list[_Skills] = []

    def check(reply: _Skills) -> str | None:
        replies.append(reply)
        problems = [
            f"The {kind} skill for {entity} {problem}."
            for kind, entity, text, _ in _drafts(snapshot, reply)
            if (problem := problem_with(snapshot, kind, entity, text))
        ]
        return " ".join(problems) or None

    try:
        ask_for(model, request, _Skills, check)
    except ContextOverflow:
        raise NoAnswer(TOO_LONG) from None
    if not replies:
        raise NoAnswer("reply was cut off or did not fit the schema")
    skills, refused = {}, []
    for kind, entity, text, related in _drafts(snapshot, replies[-1]):
        if problem := problem_with(snapshot, kind, entity, text):
            refused.append(f"skill {problem}")
            continue
        skills[kind, entity] = make_skill(
            snapshot,
            kind=kind,
            entity=entity,
            text=text,
            origin="history" if issue.past_fix else "learned",
            model=model.name,
            key=issue.instance_id,
            issues=[issue.instance_id],
            related=related,
            symptoms="\n".join([issue.problem_statement, *issue.symptoms]),
        )
    return list(skills.values()), refused


def problem_with(snapshot: Snapshot, kind: Kind, entity: EntityId, text: str) -> str | None:
    code = code_of(snapshot, entity)
    if code is None or any(code_of(snapshot, it) is None for it in _NAMED_ENTITY.findall(text)):
        return "names an entity that does not exist"
    if not re.search(r"\w", text):
        return "says nothing"
    if len(text) > _LONGEST_TEXT:
        return "is too long"
    if kind == "local" and _lines_quoted(code, text) > 1:
        return "quotes more than one line of the body"
    return None


def local_text(when: str, lesson: str) -> str:
    when = re.sub(r"^when\s+", "", when.strip().rstrip(".:"), flags=re.IGNORECASE)
    return f"When {when}: {lesson.strip()}" if when and lesson.strip() else lesson.strip()


def _drafts(
    snapshot: Snapshot, reply: _Skills
) -> Iterator[tuple[Kind, EntityId, str, list[EntityId]]]:
    for skill in reply.global_skills[:_MOST_GLOBAL]:
        related = [it for it in skill.related if code_of(snapshot, it.entity) is not None]
        related = [it for it in related if it.entity != skill.entity][:_MOST_RELATED]
        text = global_text(skill.role, skill.playbook, [(it.entity, it.why) for it in related])
        yield "global", EntityId(skill.entity), text, [EntityId(it.entity) for it in related]
    for lesson in reply.local_skills:
        yield "local", EntityId(lesson.entity), local_text(lesson.when, lesson.lesson), []


def _lines_quoted(code: str, text: str) -> int:
    """How many lines of code the text quotes. A lesson may repeat docstrings and comments."""
    bare = re.sub(r'(?s)""".*?"""', "", code)
    squeezed = (" ".join(line.split()) for line in bare.split("\n"))
    lines = [line for line in squeezed if line and not line.startswith(("#", "def ", "@"))]
    said = " ".join(text.split())

    def is_quoted(code: str) -> bool:
        return len(code.rstrip(":,")) >= _SHORTEST_QUOTED_LINE and code.rstrip(":,") in said

    # Short lines count where they follow each other as in the body. One statement, wrapped
    # after a bracket or a comma, is one line to a reader.
    in_a_row = any(
        is_quoted(f"{first}{gap}{second}")
        for first, second in itertools.pairwise(lines)
        for gap in (" ", "; ")
        if first[-1] not in "([{," and second[0] not in ")]}"
    )
    return max(sum(map(is_quoted, set(lines))), 2 * in_a_row)


def merged(new: Skill, known: Iterable[Skill]) -> Skill:
    """The skill to save: `new`, or its near-duplicate with the evidence of both."""
    words = set(words_of(new.text))

    def overlap(old: Skill) -> float:
        return len(words & set(words_of(old.text))) / max(len(words), 1)

    alike = [
        old
        for old in known
        if (old.kind, old.entity, old.origin) == (new.kind, new.entity, new.origin)
        and same_model(old.model or "", new.model or "")
        and overlap(old) >= _SAYS_THE_SAME
    ]
    if not alike:
        return new
    old = max(alike, key=lambda old: (old.id == new.id, overlap(old), old.id))
    if set(new.issues) <= set(old.issues):  # the same issue, distilled again after a kill
        return old
    if old.fingerprint != new.fingerprint:
        # Learned again from the present code: the new wording is the one known to hold.
        old, new = new._replace(id=old.id), old
    (code, symptoms), (_, more) = read_terms(old.terms), read_terms(new.terms)
    return old._replace(
        issues=tuple(sorted({*old.issues, *new.issues})),
        terms=write_terms(code, [*symptoms, *(word for word in more if word not in symptoms)]),
    )
