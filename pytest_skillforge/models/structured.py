"""Asking for a JSON reply that fits a schema, with one chance to correct it."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from pytest_skillforge.models.backend import encodable
from pytest_skillforge.models.protocol import ContextOverflow, Message, Model, Reply, Request
from pytest_skillforge.prompts import render

Shape = TypeVar("Shape", bound=BaseModel)

_OBJECT_START = re.compile(r'\{\s*["}]')
_MOST_OBJECTS_TRIED = 50
_MOST_PROBLEMS_NAMED = 5
_LONGEST_ECHO_OF_CUT_REPLY = 1000


class UnusableReply(Exception):
    """What is wrong with a reply, in words for the model."""


def ask_for(
    model: Model,
    request: Request,
    schema: type[Shape],
    check: Callable[[Shape], str | None] | None = None,
) -> Shape | None:
    """Ask for a `schema` object; None after two unusable replies. `check` may name a problem."""
    request = dataclasses.replace(request, schema=schema.model_json_schema())
    reply = model.ask(request)
    try:
        return read_reply(reply, schema, check)
    except UnusableReply as problem:
        correction = render("correction", problem=str(problem))
    echo = reply.text[:_LONGEST_ECHO_OF_CUT_REPLY] if reply.cut_off else reply.text
    turns = (Message("assistant", echo.strip() or "(empty)"), Message("user", correction))
    again = dataclasses.replace(request, messages=request.messages + turns, turn=request.turn + 1)
    try:
        return read_reply(model.ask(again), schema, check)
    except (UnusableReply, ContextOverflow):
        return None


def read_reply(
    reply: Reply, schema: type[Shape], check: Callable[[Shape], str | None] | None = None
) -> Shape:
    """The last JSON object that fits, since a draft or an echoed example comes first."""
    if reply.cut_off:
        raise UnusableReply("It was cut off at the length limit, so write less.")
    if not reply.text.strip():
        raise UnusableReply("It was empty.")
    problems = []
    for candidate in reversed(list(_objects_in(reply.text))):
        try:
            instance = schema.model_validate_json(candidate)
        except ValidationError as error:
            problems.append(_described(error))
            continue
        if check and (problem := check(instance)):
            raise UnusableReply(problem)
        return instance
    raise UnusableReply(problems[0] if problems else "It held no valid JSON object.")


def _objects_in(text: str) -> Iterator[str]:
    """Yield outermost JSON objects only: part of a broken one could fit by accident."""
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_OBJECTS_TRIED):
        start = _OBJECT_START.search(text, position)
        if start is None:
            return
        try:
            found, position = decoder.raw_decode(text, start.start())
            yield encodable(json.dumps(found, ensure_ascii=False))
        except json.JSONDecodeError as error:
            position = _end_of_braces(text, start.start()) or max(error.pos, start.end())
        except (ValueError, RecursionError):
            return


def _end_of_braces(text: str, start: int) -> int | None:
    depth = 0
    for brace in re.finditer("[{}]", text[start:]):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return start + brace.end()
    return None


def _described(error: ValidationError) -> str:
    return " ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'The object'}: {problem['msg']}."
        for problem in error.errors()[:_MOST_PROBLEMS_NAMED]
    )
