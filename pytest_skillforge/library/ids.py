"""A skill's id has two parts: one for its entity, one for its place among that entity's skills."""

from pytest_skillforge.base import digest
from skillforge_runtime.base import EntityId, model_key
from skillforge_runtime.skills import Kind, Origin

_ENTITY_PART = 10
_PLACE_PART = 6


def skill_id(kind: Kind, entity: EntityId, origin: Origin, model: str | None, key: str) -> str:
    return id_at(entity, digest(kind, origin, model_key(model or ""), key, length=_PLACE_PART))


def id_at(entity: str, id: str) -> str:
    """The id that the same skill would get if it were made for `entity`, as after a move."""
    return digest(entity, length=_ENTITY_PART) + id[-_PLACE_PART:]
