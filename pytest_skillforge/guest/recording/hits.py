"""The lines that have run since the last look."""

from __future__ import annotations

from _thread import _count as other_threads
from collections.abc import Iterable

Lines = dict[str, frozenset[int]]  # by file name


def take(hits: dict[str, set[int]], filenames: Iterable[str]) -> Lines:
    """Empties the sets in place, for running frames hold them."""
    taken = {}
    for filename in filenames:
        lines = hits[filename]
        if not lines:
            continue
        taken[filename] = copy = frozenset(lines)
        if other_threads():  # they may have added to it just now
            lines -= copy
        else:
            lines.clear()
    return taken
