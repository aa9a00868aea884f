"""`skills/written.txt`: every skill that was ever written.

One that is listed here, is not retired and is in no file was deleted by a person. Nothing else
records that, so restoring the block, by hand or with git, restores the skill.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pytest_skillforge.base import SkillForgeError, read_user_text
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import Skill, checksum, is_entity_name

WRITTEN_LIST = "written.txt"
_FORMAT = 1
_HEAD = f"""\
# Kept by SkillForge. A skill that is listed here, is not retired and is in no file was deleted by
# a person, and is not made again. Remove its line to allow that. In a merge, keep both sides.
format = {_FORMAT}

"""
# In place of a checksum. Had the line been removed, a merge could bring it back as a deletion.
_RETIRED = "retired"
_LINE = re.compile(rf"(?m)^[ \t]*(\S+)[ \t]+([0-9a-f]{{8}}|{_RETIRED})[ \t]+(\S+)[ \t]+(.*\S)")


class WrittenSkill(NamedTuple):
    entity: EntityId
    text_checksum: str
    fingerprint: str  # whole, so that a deletion follows code that is both edited and moved

    @classmethod
    def of(cls, skill: Skill) -> "WrittenSkill":
        return cls(skill.entity, checksum(skill.text), "".join(skill.fingerprint.split()))

    @property
    def is_retired(self) -> bool:
        return self.text_checksum == _RETIRED

    def retired(self) -> "WrittenSkill":
        return WrittenSkill(self.entity, _RETIRED, "")


def read_written_list(path: Path) -> dict[str, WrittenSkill]:
    """Entries by id. Other lines, such as the markers of a merge conflict, are passed over."""
    text = read_user_text(path) if path.exists() else ""
    version = re.search(r"(?m)^format *= *(\d+)", text)
    if version and int(version[1]) > _FORMAT:
        raise SkillForgeError(
            f"{path} has format {version[1]}; this SkillForge reads up to {_FORMAT}.",
            "Upgrade SkillForge. The file was left as it is.",
        )
    entries = [
        (id, WrittenSkill(EntityId(entity), text_checksum, "" if code == "-" else code))
        for id, text_checksum, code, entity in _LINE.findall(text)
        if is_entity_name(entity)
    ]
    return dict(sorted(entries, key=lambda it: it[1].is_retired))  # of two, the retired one stays


def written_list_text(entries: Mapping[str, WrittenSkill]) -> str:
    ordered = sorted(entries.items(), key=lambda item: (item[1].entity, item[0]))
    return _HEAD + "".join(
        f"{id} {entry.text_checksum} {entry.fingerprint or '-'} {entry.entity}\n"
        for id, entry in ordered
    )
