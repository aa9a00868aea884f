"""The model says which units carry a test's behaviour, and how. It is shown no body."""

from collections.abc import Sequence

from pydantic import BaseModel

from pytest_skillforge.base import excerpt
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.languages.units import Unit
from pytest_skillforge.models.protocol import ContextOverflow, Message, Model, Request
from pytest_skillforge.models.structured import ask_for
from pytest_skillforge.prompts import render
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.synth.records import Feature, Selection
from skillforge_runtime.base import EntityId

MOST_UNITS = 5
_TEST_CHARACTERS = 2500
_HEADER_CHARACTERS = 700
_SENTENCE_CHARACTERS = 400


class _Pick(BaseModel):
    entity: str
    role: str = ""


class _Picks(BaseModel):
    purpose: str = ""
    units: list[_Pick]


def selection_request(context: Context, feature: Feature, units: Sequence[Unit]) -> Request:
    prompt = render(
        "select",
        language=language_for(feature.candidates[0].path).name,
        test=excerpt(feature.test, _SENTENCE_CHARACTERS),
        source=excerpt(context.runner.source_of(feature.test), _TEST_CHARACTERS),
        candidates=[(unit.entity, excerpt(unit.header, _HEADER_CHARACTERS)) for unit in units],
        most=MOST_UNITS,
        is_whole=feature.is_whole,
    )
    return Request("select", feature.id, (Message("user", prompt),))


def select(context: Context, model: Model, feature: Feature, units: Sequence[Unit]) -> Selection:
    try:
        reply = ask_for(model, selection_request(context, feature, units), _Picks)
    except ContextOverflow:
        reply = None
    offered = {unit.entity for unit in units}
    roles = {
        EntityId(pick.entity): excerpt(pick.role, _SENTENCE_CHARACTERS)
        for pick in (reply.units if reply else [])
        if pick.entity in offered
    }
    ranked = by_ranking(feature, units)
    if reply is None or not roles:
        return ranked
    purpose = excerpt(reply.purpose, _SENTENCE_CHARACTERS) or ranked.purpose
    entities = tuple(dict.fromkeys((*roles, *ranked.entities) if feature.is_whole else roles))
    return Selection(entities[:MOST_UNITS], purpose, roles, by_model=True)


def by_ranking(feature: Feature, units: Sequence[Unit]) -> Selection:
    name = feature.test.short_name
    purpose = name.removeprefix("test").replace("_", " ").strip()
    return Selection(tuple(unit.entity for unit in units[:MOST_UNITS]), purpose, {}, by_model=False)
