"""Tying skills to their code, and filing them under the names that it has now."""

import re
from pathlib import Path

from pytest_skillforge.library.draft import LibraryDraft
from pytest_skillforge.library.ids import id_at
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import FreshnessChecker, Skill, lookalikes_in
from skillforge_runtime.syntax import SourceFile, SourceFiles, detail_of


def tied_to(file: SourceFile | None, skill: Skill) -> Skill:
    """The skill as a description of this version of its file, if its entity is there."""
    dotted = skill.entity.name
    if file is None or (fingerprint := file.fingerprint(dotted)) is None:
        return skill
    return skill._replace(fingerprint=fingerprint, lookalikes=lookalikes_in(file, dotted))


def tied_to_checkout(root: Path, skill: Skill) -> Skill:
    return tied_to(SourceFiles(root).file(skill.entity.path), skill)


def follow(draft: LibraryDraft, root: Path) -> dict[EntityId, EntityId]:
    """Old name -> new name, for the entities whose skills moved."""
    checker = FreshnessChecker(root, thorough=True, skills=list(draft.skills.values()))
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

    def place_of(entity: EntityId, fingerprint: str = "") -> EntityId:
        """For code with no skill here. Without a whole fingerprint, its name has to do."""
        found = moves.get(entity) or checker.locate(entity, fingerprint)
        return found if found != entity or detail_of(fingerprint) else checker.locate(entity, "")

    for skill in list(draft.skills.values()):
        if draft.can_change(skill):
            relinked = _relinked(skill, tuple(map(place_of, skill.related)), root)
            places = (checker.check(copy) for copy in skill.for_members())
            members = tuple(it for state, it in places if state != "stale" and it != skill.entity)
            draft.skills[skill.id] = relinked._replace(members=members)
    for id, entry in list(draft.deleted.items()):
        entity = place_of(entry.entity, entry.fingerprint)
        if id_at(entity, id) not in draft.skills:  # else it is a lookalike with its own skill
            draft.deleted[id] = entry._replace(entity=entity)
    return moves


def _relinked(skill: Skill, related: tuple[EntityId, ...], root: Path) -> Skill:
    """The skill with its related entities' present names, and no path that is gone in its text."""
    text = skill.text
    for old, new in zip(skill.related, related, strict=True):
        if old != new and not skill.curated and not (root / old.path).exists():
            whole_path = rf"(?<![\w./-]){re.escape(old.path)}(?!\w)"
            text = new.path.join(re.split(whole_path, text))
    return skill._replace(related=related, text=text)
