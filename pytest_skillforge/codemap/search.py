"""What a search finds: skills first, then pointers."""

import os
from pathlib import Path
from typing import Any

from pytest_skillforge.base import Store, digest
from pytest_skillforge.library.display import json_of
from skillforge_runtime.base import EntityId
from skillforge_runtime.codemap import CodeMap, Pointer
from skillforge_runtime.hook import beside_skills
from skillforge_runtime.search import Match
from skillforge_runtime.skills import Skill


def pointers_after(matches: list[Match], root: Path, text: str, limit: int) -> list[Pointer]:
    """Builds or updates the map first, however long that takes."""
    if len(matches) >= limit:
        return []
    code_map = CodeMap(os.path.realpath(root), str(Store.of(root).folder))
    pointers = code_map.pointers(text, limit, "keywords")
    return beside_skills(pointers, [it.entity for it in matches], limit)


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
