"""What a search finds: skills first, then pointers."""

import os
from pathlib import Path
from typing import Any

from pytest_skillforge.base import Store, digest
from pytest_skillforge.library.display import json_of
from skillforge_runtime.base import NEAR_A_TASK, EntityId
from skillforge_runtime.codemap import CodeMap, Pointer
from skillforge_runtime.hook import beside_skills, entities_near
from skillforge_runtime.search import Audience, Match, search_skills
from skillforge_runtime.skills import Kind, Skill


def search(
    root: Path, text: str, audience: Audience, limit: int, kind: Kind | None = None
) -> tuple[list[Match], list[Pointer]]:
    """Builds or updates the map first, however long that takes."""
    code_map = CodeMap(os.path.realpath(root), str(Store.of(root).folder))
    pointers = code_map.pointers(text, max(limit, NEAR_A_TASK), "keywords")
    matches = search_skills(
        root,
        text,
        model=audience.model,
        every_model=audience.every_model,
        kind=kind,
        limit=limit,
        near=entities_near(pointers),
    )
    if kind == "local":
        return matches, []
    return matches, beside_skills(pointers, [it.entity for it in matches], limit)


def json_of_pointer(pointer: Pointer) -> dict[str, Any]:
    """With every key of a skill, for programs that read both."""
    entity = EntityId(pointer.entity)
    skill = Skill(f"map-{digest(entity)[:12]}", "global", entity, pointer.describe(), "measured")
    return json_of(Match(skill, "fresh", entity)) | {
        "origin": "map",
        "score": round(pointer.score, 3),
        "line": pointer.line,
        "test": next(iter(pointer.commands), None),
    }
