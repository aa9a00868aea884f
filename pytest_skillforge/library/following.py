"""Filing skills under the names that their code has now."""

from pathlib import Path

from pytest_skillforge.library.draft import Draft
from skillforge_runtime._freshness import FreshnessJudge
from skillforge_runtime._sources import Sources


def follow(draft: Draft, root: Path) -> dict[str, str]:
    """Old name -> new name, for the entities whose skills moved."""
    judge, sources = FreshnessJudge(root, thorough=True), Sources(root)
    moves = {}
    for skill in list(draft.skills.values()):
        entity = judge.judge(skill)[1]
        # The old fingerprint stays, or small edits would add up to a rewrite unnoticed.
        fingerprint = skill.fingerprint or sources.fingerprint(entity) or ""
        followed = skill._replace(entity=entity, fingerprint=fingerprint)
        if draft.can_change(followed):
            draft.skills[skill.id] = followed
            if entity != skill.entity:
                moves[skill.entity] = entity
    for skill in list(draft.skills.values()):
        if draft.can_change(skill):
            related = tuple(moves.get(name, name) for name in skill.related)
            draft.skills[skill.id] = skill._replace(related=related)
    for id, entry in draft.deleted.items():
        entity = moves.get(entry.entity) or judge.judge_entity(entry.entity, entry.code_digest)[1]
        draft.deleted[id] = entry._replace(entity=entity)
    return moves
