"""A new skill, tied to the code as it is in a snapshot."""

from collections.abc import Iterable

from pytest_skillforge.library.ids import skill_id
from pytest_skillforge.library.moves import tied_to
from pytest_skillforge.library.terms import search_terms
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import Kind, Origin, Skill


def make_skill(
    snapshot: Snapshot,
    trace: TraceMap,
    *,
    kind: Kind,
    entity: EntityId,
    text: str,
    origin: Origin,
    model: str | None = None,
    key: str = "",
    issues: Iterable[str] = (),
    related: Iterable[EntityId] = (),
    symptoms: str = "",
) -> Skill:
    """Build a skill. `key` tells apart those with the same kind, entity, origin and model."""
    skill = Skill(
        id=skill_id(kind, entity, origin, model, key),
        kind=kind,
        entity=entity,
        text=text,
        origin=origin,
        model=model,
        commit=snapshot.commit,
        issues=tuple(issues),
        related=tuple(related),
        terms=search_terms(snapshot, trace, entity, symptoms),
    )
    return tied_to(snapshot.read(entity.path), skill)
