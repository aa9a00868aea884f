"""Finding code with skills that has moved into a file. Quick, since every file read is checked."""

import os
from _collections_abc import Sequence

from skillforge_runtime.syntax import syntax_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.skills.skill import Skill

_MOST_MOVES = 8
_ALIKE = 0.5
_LARGEST_FILE = 2_000_000


def names_defined(root: str, path: str) -> set[str]:
    try:
        with open(os.path.join(root, path), "rb") as file:
            return syntax_of(path).scan_names(file.read(_LARGEST_FILE))
    except OSError:
        return set()


def may_have_become(root: str, path: str, names: set[str], skills: "Sequence[Skill]") -> bool:
    """Whether this file may be the one, now gone, that these skills are for."""
    if any(skill.entity.movable_name in names for skill in skills):
        return True
    if not (own := [skill.fingerprint for skill in skills if not skill.entity.name]):
        return False
    from skillforge_runtime.syntax import SourceFiles, similarity

    file = SourceFiles(root).file(path)
    return similarity(own[0], (file and file.fingerprint("")) or "") > _ALIKE


def moved_into(
    root: str, path: str, names: set[str], files_by_name: dict[str, list[str]]
) -> list[tuple[str, str]]:
    """The names that have moved here from another file, each with that file."""
    namesakes = [
        (name, old_path)
        for name in sorted(names & files_by_name.keys())
        if path not in files_by_name[name]
        for old_path in files_by_name[name]
    ]
    namesakes.sort(key=lambda namesake: len(files_by_name[namesake[0]]))
    return [
        (name, old_path)
        for name, old_path in namesakes[:_MOST_MOVES]
        if name not in names_defined(root, old_path)
    ]
