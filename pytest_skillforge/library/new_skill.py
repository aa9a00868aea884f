"""A new skill, tied to the code as it is in a snapshot."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pytest_skillforge.library.ids import skill_id
from pytest_skillforge.library.moves import tied_to
from pytest_skillforge.library.terms import search_terms
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import Kind, Origin, Skill

if TYPE_CHECKING:
    from pytest_skillforge.repo.snapshot import Snapshot
    from pytest_skillforge.trace.map import TraceMap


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
    """`key` tells apart skills that agree in kind, entity, origin and model."""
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
    path = entity.path
    return tied_to(snapshot.read(path), skill)
