"""Functions with the same code in two places, where a fix to one easily misses the other."""

import difflib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pytest_skillforge.languages.registry import is_constructor
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile, similarity, sketch_of

_FEWEST_STATEMENTS = 6
_ALIKE_SKETCHES = 0.65
_ALIKE_WORDS = 0.88
_MOST_COPIES = 2  # more of them are a pattern that the repository repeats on purpose
_COMMON = 30  # functions; a hash that more of them hold tells nothing
_FAR_LINES = 100


class Twin(NamedTuple):
    entity: EntityId
    is_exact: bool


class _Function(NamedTuple):
    id: EntityId
    line: int
    fingerprint: str
    words: list[str]  # of the body


def find_twins(files: Iterable[SourceFile]) -> dict[EntityId, list[Twin]]:
    functions = [function for file in files for function in _functions_in(file)]
    holders: dict[int, list[int]] = defaultdict(list)
    for position, function in enumerate(functions):
        for value in sketch_of(function.fingerprint):
            holders[value].append(position)
    pairs = {
        pair
        for it in holders.values()
        if len(it) <= _COMMON
        for pair in itertools.combinations(it, 2)
    }
    copies: dict[EntityId, list[Twin]] = defaultdict(list)
    in_sight: set[EntityId] = set()
    for one, other in ((functions[a], functions[b]) for a, b in sorted(pairs)):
        if similarity(one.fingerprint, other.fingerprint) < _ALIKE_SKETCHES:
            continue
        if (
            difflib.SequenceMatcher(None, one.words, other.words, autojunk=False).ratio()
            >= _ALIKE_WORDS
        ):
            copies[one.id].append(Twin(other.id, one.words == other.words))
            copies[other.id].append(Twin(one.id, one.words == other.words))
            if one.id.path == other.id.path and abs(one.line - other.line) < _FAR_LINES:
                in_sight |= {one.id, other.id}
    return {id: it for id, it in copies.items() if len(it) <= _MOST_COPIES and id not in in_sight}


def _functions_in(file: SourceFile) -> Iterator[_Function]:
    for id in file.functions:
        first, *namesakes = file.definitions(id.name)
        is_nested = any(it.kind == "function" for it in file.definitions(id.parent.name))
        if (
            namesakes
            or is_nested
            or is_constructor(id)
            or first.last - first.first < _FEWEST_STATEMENTS
        ):
            continue
        body = list(file.syntax.statements(file.content, id.name) or ())[1:]
        code = [[word for word in it.words if word[:1] != " "] for it in body]
        if sum(map(bool, code)) >= _FEWEST_STATEMENTS:
            words = [word for it in body for word in it.words]
            yield _Function(id, first.first, file.fingerprint(id.name) or "", words)
