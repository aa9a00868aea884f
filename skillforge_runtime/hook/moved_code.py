"""Code with skills that may have moved into a file. A scan: it is asked of any file."""

import os

from skillforge_runtime.syntax import syntax_of

_MOST_ARRIVALS = 8
_LARGEST_FILE = 2_000_000


def names_defined(root: str, path: str) -> set[str]:
    try:
        with open(os.path.join(root, path), "rb") as file:
            return syntax_of(path).scan_names(file.read(_LARGEST_FILE))
    except OSError:
        return set()


def arrivals(
    root: str, path: str, names: set[str], homes: dict[str, list[str]]
) -> list[tuple[str, str]]:
    """Those of a file's names that have left the file their skills know, each with that file."""
    namesakes = [
        (name, home)
        for name in sorted(names & homes.keys())
        if path not in homes[name]
        for home in homes[name]
    ]
    namesakes.sort(key=lambda namesake: len(homes[namesake[0]]))
    return [
        (name, home)
        for name, home in namesakes[:_MOST_ARRIVALS]
        if name not in names_defined(root, home)
    ]
