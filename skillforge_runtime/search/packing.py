"""Skills as the index holds them: without their search terms, and quick to read back."""

from collections.abc import Iterable

from skillforge_runtime.base.fast_json import dumps, loads
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.skills.skill import Proof, Skill


def pack(skills: Iterable[Skill]) -> bytes:
    return dumps([skill._replace(terms="") for skill in skills]).encode()


def unpack(packed: bytes) -> list[Skill]:
    skills = [Skill(*fields) for fields in loads(packed.decode())]
    return [
        skill._replace(
            entity=EntityId(skill.entity),
            issues=tuple(skill.issues),
            related=tuple(map(EntityId, skill.related)),
            proof=Proof(*skill.proof),
        )
        for skill in skills
    ]


def author_of(skill: Skill) -> str:
    """The model that a skill is meant for. Empty for a skill that serves every model."""
    return (skill.model or "") if skill.origin == "learned" else ""
