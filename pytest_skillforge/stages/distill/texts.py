"""What the text of a lesson must be: short, about code that exists, and no copy of it."""

import itertools
import re

from pydantic import BaseModel

from pytest_skillforge.base import digest
from pytest_skillforge.languages.idioms import Idioms
from pytest_skillforge.languages.registry import main_language
from pytest_skillforge.models.protocol import Message, Model, Request
from pytest_skillforge.models.structured import ask_for
from pytest_skillforge.prompts import render
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.stages.distill.evidence import code_of
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import Kind

# Models count words far better than characters.
WORDS: dict[Kind, int] = {"local": 28, "global": 45}
CHARACTERS: dict[Kind, int] = {"local": 200, "global": 400}
# As multiples of those. Shortening costs a request, which a few words are not worth.
_WORTH_SHORTENING = 1.35
_TOO_LONG = 2
# Shorter lines, such as `return None`, turn up in a sentence without being quoted.
_SHORTEST_QUOTED_LINE = 16
_NAMED_ENTITY = re.compile(r"[\w./-]+\.\w+::[\w$]+(?:\.#?[\w$]+)*")
_HEAD = re.compile(r"@|def |func (\(\w+ .*\) )?\w+[(\[]|(export )?(async )?function \w+[(<]")


class _Shorter(BaseModel):
    text: str


def fits(kind: Kind, text: str) -> bool:
    return len(text) <= _WORTH_SHORTENING * CHARACTERS[kind]


def shortened(model: Model, kind: Kind, text: str) -> str:
    """The text, shortened if need be by a request that holds nothing else."""
    if fits(kind, text):
        return text
    prompt = render("shorten", text=text, words=WORDS[kind])
    request = Request("distill", f"shorten-{digest(text)}", (Message("user", prompt),))
    reply = ask_for(model, request, _Shorter)
    return min(text, reply.text.strip() or text, key=len) if reply else text


def problem_with(snapshot: Snapshot, kind: Kind, entity: EntityId, text: str) -> str | None:
    """What is wrong with a text, apart from its length."""
    code = code_of(snapshot, entity)
    if code is None or any(code_of(snapshot, it) is None for it in _NAMED_ENTITY.findall(text)):
        return "names an entity that does not exist"
    if not re.search(r"\w", text):
        return "says nothing"
    if kind == "local" and _lines_quoted(code, text, main_language([entity.path]).idioms) > 1:
        return "quotes more than one line of the body"
    return None


def why_refused(snapshot: Snapshot, kind: Kind, entity: EntityId, text: str) -> str | None:
    is_too_long = len(text) > _TOO_LONG * CHARACTERS[kind]
    return problem_with(snapshot, kind, entity, text) or ("is too long" if is_too_long else None)


def local_text(when: str, lesson: str) -> str:
    """Only replies to an earlier prompt say when a lesson applies."""
    when = re.sub(r"^when\s+", "", when.strip().rstrip(".:"), flags=re.IGNORECASE)
    return f"When {when}: {lesson.strip()}" if when and lesson.strip() else lesson.strip()


def _lines_quoted(code: str, text: str, idioms: Idioms) -> int:
    """How many lines of code the text quotes. A lesson may repeat docstrings and comments."""
    bare = re.sub(r'(?s)""".*?"""', "", code)
    squeezed = (" ".join(line.split()) for line in bare.split("\n"))
    lines = [
        line.removesuffix(";")
        for line in squeezed
        if line.strip(";") and not (idioms.comment_line.match(line) or _HEAD.match(line))
    ]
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
