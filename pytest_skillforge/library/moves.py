"""Tying skills to their code, and filing them under the names that it has now."""

from pathlib import Path

from pytest_skillforge.library.draft import LibraryDraft
from pytest_skillforge.library.ids import id_at
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import FreshnessChecker, Skill, lookalikes_in
from skillforge_runtime.syntax import SourceFiles, source_file


def tied_to(source: bytes | None, skill: Skill) -> Skill:
    """The skill as a description of this version of its file, if its entity is there."""
    path, dotted = skill.entity.path, skill.entity.name
    file = None if source is None else source_file(path, source)
    if file is None or (fingerprint := file.fingerprint(dotted)) is None:
        return skill
    return skill._replace(fingerprint=fingerprint, lookalikes=lookalikes_in(file, dotted))


def tied_to_checkout(root: Path, skill: Skill) -> Skill:
    file = SourceFiles(root).file(skill.entity.path)
    return tied_to(file.content if file else None, skill)


def follow(draft: LibraryDraft, root: Path) -> dict[EntityId, EntityId]:
    """Old name -> new name, for the entities whose skills moved."""
    checker = FreshnessChecker(root, thorough=True)
    moves = {}
    for skill in list(draft.skills.values()):
        entity = checker.locate(skill.entity, skill.fingerprint, skill.lookalikes)
        followed = skill._replace(entity=entity)
        # A fingerprint is never renewed here, or small edits would add up to a rewrite unnoticed.
        if not skill.fingerprint:
            followed = tied_to_checkout(root, followed)
        if draft.can_change(followed):
            draft.skills[skill.id] = followed
            if entity != skill.entity:
                moves[skill.entity] = entity
    for skill in list(draft.skills.values()):
        if draft.can_change(skill):
            related = tuple(moves.get(name, name) for name in skill.related)
            draft.skills[skill.id] = skill._replace(related=related)
    for id, entry in draft.deleted.items():
        entity = moves.get(entry.entity) or checker.locate(entry.entity, entry.fingerprint)
        if id_at(entity, id) not in draft.skills:  # else it is a lookalike with its own skill
            draft.deleted[id] = entry._replace(entity=entity)
    return moves
