"""A new skill, tied to the code as it is in a snapshot."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pytest_skillforge.library.ids import skill_id
from pytest_skillforge.library.secrets import Redactor
from pytest_skillforge.library.terms import search_terms
from skillforge_runtime._entities import split_name
from skillforge_runtime._fingerprint import fingerprint_of
from skillforge_runtime._skill import Kind, Origin, Skill

if TYPE_CHECKING:
    from pytest_skillforge.snapshot import Snapshot
    from pytest_skillforge.trace.map import TraceMap


def make_skill(
    snapshot: Snapshot,
    trace: TraceMap,
    *,
    kind: Kind,
    entity: str,
    text: str,
    origin: Origin,
    model: str | None = None,
    key: str = "",
    issues: Iterable[str] = (),
    related: Iterable[str] = (),
    symptoms: str = "",
) -> Skill:
    """`key` tells apart skills that agree in kind, entity, origin and model."""
    source = snapshot.read(split_name(entity)[0])
    fingerprint = None if source is None else fingerprint_of(entity, source)
    return Skill(
        id=skill_id(kind, entity, origin, model, key),
        kind=kind,
        entity=entity,
        text=text,
        origin=origin,
        model=model,
        commit=snapshot.commit,
        fingerprint=fingerprint or "",
        issues=tuple(issues),
        related=tuple(related),
        # Once split into terms, a secret can no longer be recognised.
        terms=search_terms(snapshot, trace, entity, symptoms and Redactor()(symptoms)),
    )
