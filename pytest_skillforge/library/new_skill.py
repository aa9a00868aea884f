"""A new skill, tied to the code as it is in a snapshot."""

from collections.abc import Iterable

from pytest_skillforge.library.ids import skill_id
from pytest_skillforge.library.moves import tied_to
from pytest_skillforge.library.redaction import Redactor
from pytest_skillforge.repo import Snapshot, source_in
from skillforge_runtime.base import EntityId
from skillforge_runtime.search import words_of, write_terms
from skillforge_runtime.skills import Kind, Origin, Skill


def make_skill(
    snapshot: Snapshot,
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
        terms=symptom_terms(symptoms, Redactor()),
    )
    return tied_to(source_in(snapshot, entity.path), skill)


def symptom_terms(symptoms: str, redact: Redactor) -> str:
    # Once split into words, a secret can no longer be recognised.
    return write_terms((), words_of(redact(symptoms))) if symptoms else ""
