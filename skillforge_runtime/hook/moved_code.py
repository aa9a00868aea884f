"""Finding code with skills that has moved into a file. It never parses: any file is checked."""

import os

from skillforge_runtime.syntax import syntax_of

_MOST_MOVES = 8
_LARGEST_FILE = 2_000_000


def names_defined(root: str, path: str) -> set[str]:
    try:
        with open(os.path.join(root, path), "rb") as file:
            return syntax_of(path).scan_names(file.read(_LARGEST_FILE))
    except OSError:
        return set()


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
