"""A buffer of the lines that ran. It calls no builtin by name, since a test may mock one."""

from __future__ import annotations

import builtins
from _thread import _count as other_threads
from collections.abc import Mapping
from itertools import compress

Lines = dict[str, tuple[int, ...]]  # by file name; each line once, in no order
# For the globals of a module that runs inside tests.
UNMOCKED_BUILTINS = {"__builtins__": dict(vars(builtins))}


def take(hits: Mapping[str, set[int]]) -> Lines:
    """Empties the sets in place, for running frames hold them."""
    taken = {}
    for filename in [*compress(hits, hits.values())]:  # in one step: a thread may add files
        lines = hits[filename]
        taken[filename] = copy = (*lines,)
        if other_threads():  # they may have added to it just now
            lines.difference_update(copy)
        else:
            lines.clear()
    return taken


def include(lines: Lines, filename: str, numbers: tuple[int, ...]) -> None:
    known = lines.get(filename)
    lines[filename] = (*{*known, *numbers},) if known else numbers
