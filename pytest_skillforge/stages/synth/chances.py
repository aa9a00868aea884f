"""How likely later work is to land in each function, from the code and history up to now."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pytest_skillforge.repo import Snapshot, source_in
from pytest_skillforge.repo.past_edits import past_edits
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId

# The exponent of each factor, tuned on the later fixes of real repositories.
_OF_CHARACTERS = 0.6
_OF_TESTED_LINES = 0.4
_OF_OWN_EDITS = 0.55
_OF_EDITS_IN_FILE = 0.5
# Edits are compared with those that so many characters get on average.
_USUAL_FUNCTION = 1000
_USUAL_FILE = 3500
_FEWEST_EDITS = 20  # a shorter history says less, and counts as if it had these, spread evenly
_HALF_LIFE = 1000 * 24 * 3600
_WITHOUT_A_TEST = 0.25  # such a commit is seldom a fix
_FUNCTIONS_OF_A_FIX = 2  # a commit that edits more divides its weight among them


class ReachedFunction(NamedTuple):
    lines: int
    characters: int  # without indentation
    tested: frozenset[int]  # the lines of its body that passing tests run


def reached_functions(snapshot: Snapshot, trace: TraceMap) -> dict[EntityId, ReachedFunction]:
    functions = {}
    for path in sorted({entity.path for entity in trace.reach}):
        file, reached = source_in(snapshot, path), trace.lines_reached(path)
        for entity in filter(trace.reach.get, file.functions):
            parts = file.definitions(entity.name)
            lines = [line.strip() for it in parts for line in file.between(it.first, it.last)]
            body = (number for it in parts for number in range(it.body_first, it.last + 1))
            tested = reached.intersection(body)
            functions[entity] = ReachedFunction(len(lines), sum(map(len, lines)), tested)
    return functions


def chances_of(
    snapshot: Snapshot, functions: Mapping[EntityId, ReachedFunction]
) -> dict[EntityId, float]:
    """A number for each function that is in proportion to its chance of a later fix."""
    edits = _recent_edits(snapshot, {entity.path for entity in functions})
    file_edits: dict[str, float] = defaultdict(float)
    file_size: Counter[str] = Counter()
    for entity, function in functions.items():
        file_edits[entity.path] += edits[entity]
        file_size[entity.path] += function.characters
    total, size = sum(file_edits.values()), file_size.total() or 1
    usual, imagined = max(total, _FEWEST_EDITS) / size, max(_FEWEST_EDITS - total, 0) / size
    pace = {
        path: ((file_edits[path] + imagined * own) / usual + _USUAL_FILE) / (own + _USUAL_FILE)
        for path, own in file_size.items()
    }
    return {
        entity: function.characters**_OF_CHARACTERS
        * len(function.tested) ** _OF_TESTED_LINES
        * (1 + edits[entity] / (usual * _USUAL_FUNCTION)) ** _OF_OWN_EDITS
        * pace[entity.path] ** _OF_EDITS_IN_FILE
        for entity, function in functions.items()
    }


def _recent_edits(snapshot: Snapshot, paths: set[str]) -> Mapping[EntityId, float]:
    """For each function, the commits that edited it, weighted by age and likeness to a fix."""
    edits: dict[EntityId, float] = defaultdict(float)
    if snapshot.commit is None or not paths:
        return edits
    owners, is_test = _LineOwners(snapshot, paths), FileRoles(snapshot).is_test_or_config
    suffixes, newest = {posixpath.splitext(path)[1] for path in paths}, 0
    for edit in past_edits(snapshot.root, snapshot.commit, suffixes):
        newest = newest or edit.time
        tests = set(filter(is_test, {hunk.path for hunk in edit.hunks}))
        edited: set[EntityId] = set()
        for path, added, around in edit.hunks:
            if path not in tests:
                nearby = owners.of(path, around)
                edited |= owners.of(path, added) or (nearby if len(nearby) == 1 else set())
        weight = 0.5 ** (max(newest - edit.time, 0) / _HALF_LIFE)
        weight *= 1 if tests else _WITHOUT_A_TEST
        for entity in edited:
            edits[entity] += weight * min(1, _FUNCTIONS_OF_A_FIX / len(edited))
    return edits


class _LineOwners:
    """Finds today's function from the text of a line, which survives moves and renames."""

    def __init__(self, snapshot: Snapshot, paths: Iterable[str]) -> None:
        self._present = set(snapshot.paths)
        # By path, and under "" for all files. None: outside any function, or in several.
        self._owners: dict[str, dict[str, EntityId | None]] = defaultdict(dict)
        for path in paths:
            file = source_in(snapshot, path)
            by_number = {
                number: entity.id
                for entity in file.entities
                if entity.kind == "function"
                for number in range(entity.first, entity.last + 1)
            }
            for number, line in enumerate(map(str.strip, file.lines), 1):
                owner = by_number.get(number)
                for known in (self._owners[path], self._owners[""]):
                    if line and known.setdefault(line, owner) != owner:
                        known[line] = None

    def of(self, path: str, lines: Iterable[str]) -> set[EntityId]:
        known = self._owners[path if path in self._present else ""]
        return {owner for line in lines if (owner := known.get(line.strip()))}
