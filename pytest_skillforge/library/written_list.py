"""`skills/.written/PATH.txt`: the skills that were written for one source file.

One that is listed, is not retired and is in no file was deleted by a person. The list stands apart
from the skill file so that it outlives that file, and restoring a block restores the skill.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pytest_skillforge.base import SkillForgeError, read_user_text
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import FORMAT, Skill, checksum, is_entity_name

WRITTEN_FOLDER = ".written"
_SUFFIX = ".txt"
# In place of a checksum. Had the line been removed, a merge could bring it back as a deletion.
_RETIRED = "retired"
_LINE = re.compile(rf"(?m)^[ \t]*(\S+)[ \t]+([0-9a-f]{{8}}|{_RETIRED})[ \t]+(\S+)[ \t]*(.*)")


class WrittenSkill(NamedTuple):
    entity: EntityId
    text_checksum: str
    fingerprint: (
        str  # so that a deletion follows its code; only the digest while the block is there
    )

    @classmethod
    def of(cls, skill: Skill) -> "WrittenSkill":
        return cls(skill.entity, checksum(skill.text), "".join(skill.fingerprint.split()))

    @property
    def is_retired(self) -> bool:
        return self.text_checksum == _RETIRED

    def retired(self) -> "WrittenSkill":
        return WrittenSkill(self.entity, _RETIRED, "")


def written_list_for(skills_folder: Path, source: str) -> Path:
    return skills_folder / WRITTEN_FOLDER / (source + _SUFFIX)


def listed_sources(skills_folder: Path) -> list[str]:
    top = skills_folder / WRITTEN_FOLDER
    lists = (it for it in top.rglob(f"*{_SUFFIX}") if it.is_file() and it.name[:2] != "._")
    return sorted(it.relative_to(top).as_posix().removesuffix(_SUFFIX) for it in lists)


def read_written_list(path: Path, source: str | None, newest: int) -> dict[str, WrittenSkill]:
    text = read_user_text(path) if path.is_file() else ""
    version = re.search(r"(?m)^format *= *(\d+)", text)
    if version and int(version[1]) > newest:
        raise SkillForgeError(
            f"{path} has format {version[1]}; this SkillForge reads up to {newest}.",
            "Upgrade SkillForge. The file was left as it is.",
        )
    return entries_in(text, source)


def entries_in(text: str, source: str | None) -> dict[str, WrittenSkill]:
    """Entries by id. Other lines, such as the markers of a merge conflict, are passed over.

    Without a `source`, each line names its entity in full.
    """
    entries = []
    for id, text_checksum, code, name in _LINE.findall(text):
        entity = EntityId.of(source, name.strip()) if source else EntityId(name.strip())
        if is_entity_name(entity):
            entries.append((id, WrittenSkill(entity, text_checksum, "" if code == "-" else code)))
    return dict(sorted(entries, key=lambda it: it[1].is_retired))  # of two, the retired one stays


def written_list_text(entries: Mapping[str, WrittenSkill]) -> str:
    ordered = sorted(entries.items(), key=lambda item: (item[1].entity, item[0]))
    lines = (
        f"{id} {it.text_checksum} {it.fingerprint or '-'} {it.entity.name}" for id, it in ordered
    )
    return f"format = {FORMAT}\n" + "".join(f"{line.rstrip()}\n" for line in lines)
