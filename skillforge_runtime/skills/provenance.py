"""What only this machine knows of a skill: its commit, its symptom words and its file.

The first two would make `skills/` change when the code has not, and the third spares a search.
"""

import os
import re
from typing import NamedTuple

from skillforge_runtime.base.fast_json import read_json
from skillforge_runtime.skills.skill import Skill
from skillforge_runtime.skills.validation import checksum

PROVENANCE_FORMAT = 1


class Provenance(NamedTuple):
    source: str = ""  # the source path whose skill file holds the block
    text_checksum: str = ""
    commit: str = ""
    terms: str = ""

    def added_to(self, skill: Skill) -> Skill:
        """On another branch the same id may have another text, from another commit."""
        if not skill.edited and self.text_checksum != checksum(skill.text):
            return skill
        return skill._replace(
            commit=skill.commit or self.commit or None, terms=skill.terms or self.terms
        )


def provenance_path(skills_folder: str | os.PathLike[str], id: str) -> str:
    name = id if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", id) else f"_{checksum(id)}"
    return os.path.join(os.path.dirname(skills_folder), "provenance", f"{name}.json")


def read_provenance(skills_folder: str | os.PathLike[str], id: str) -> Provenance:
    """Empty in a fresh clone, or if the record is damaged."""
    try:
        record = read_json(provenance_path(skills_folder, id))["record"]
        return Provenance(*(str(record[field]) for field in Provenance._fields))
    except (OSError, ValueError, KeyError, TypeError):
        return Provenance()
