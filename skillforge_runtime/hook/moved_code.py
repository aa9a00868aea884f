"""Code with skills that may have moved into a file. A scan: it is asked of any file."""

import os

_MOST_ARRIVALS = 8
_LARGEST_FILE = 2_000_000


def names_defined(root: str, path: str) -> set[str]:
    """Every word after `def` or `class`, and so now and then a word of a comment."""
    if not path.endswith((".py", ".pyi")):
        return set()
    try:
        with open(os.path.join(root, path), encoding="utf-8", errors="replace") as file:
            source = file.read(_LARGEST_FILE)
    except OSError:
        return set()
    pieces = source.split("def ")[1:] + source.split("class ")[1:]
    return {
        piece[:200].partition("(")[0].partition(":")[0].partition("[")[0].strip()
        for piece in pieces
    }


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
