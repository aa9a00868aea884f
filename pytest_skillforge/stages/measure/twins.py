"""Functions with the same code in two places, where a fix to one easily misses the other."""

import difflib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pytest_skillforge.languages.registry import is_constructor
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile, fingerprint_from, similarity, sketch_of

_FEWEST_STATEMENTS = 6
_ALIKE_SKETCHES = 0.65
_ALIKE_WORDS = 0.88
# Short functions look alike by convention, and a file's own siblings are expected.
_FEWEST_WORDS, _FEWEST_WORDS_IN_ONE_FILE = 36, 65
# Siblings such as `tan` and `cot` share a structure, but differ in their names and constants.
_ALIKE_TERMS_IN_ONE_FILE = 0.9
_MOST_COPIES = 2  # more of them are a pattern that the repository repeats on purpose
_COMMON = 30  # functions; a hash that more of them hold tells nothing
_FAR_LINES = 100
_OPENING_LINES = 12  # of a file, class or function, where it would say that it is deprecated


class _Function(NamedTuple):
    id: EntityId
    line: int
    fingerprint: str
    words: list[str]  # of the body
    mentions: frozenset[str]  # the words of its code, docstring and class header
    is_deprecated: bool

    @property
    def terms(self) -> list[str]:
        """Its words, without those that only mark structure."""
        return [word for word in self.words if not word.startswith(" ")]


def find_twins(files: Iterable[SourceFile]) -> dict[EntityId, list[EntityId]]:
    copies: dict[EntityId, list[tuple[_Function, _Function]]] = defaultdict(list)
    for one, other in _alike([function for file in files for function in _functions_in(file)]):
        copies[one.id].append((one, other))
        copies[other.id].append((other, one))
    return {
        id: [other.id for _, other in pairs]
        for id, pairs in copies.items()
        if len(pairs) <= _MOST_COPIES and all(_is_news(*pair) for pair in pairs)
    }


def _alike(functions: Sequence[_Function]) -> Iterator[tuple[_Function, _Function]]:
    """Only functions that share a hash of their fingerprints are compared."""
    holders: dict[int, list[int]] = defaultdict(list)
    for position, function in enumerate(functions):
        for value in sketch_of(function.fingerprint):
            holders[value].append(position)
    groups = (it for it in holders.values() if len(it) <= _COMMON)
    for first, second in sorted({pair for it in groups for pair in itertools.combinations(it, 2)}):
        one, other = functions[first], functions[second]
        is_near = similarity(one.fingerprint, other.fingerprint) >= _ALIKE_SKETCHES
        if is_near and _likeness(one.words, other.words) >= _ALIKE_WORDS:
            yield one, other


def _likeness(one: list[str], other: list[str]) -> float:
    return difflib.SequenceMatcher(None, one, other, autojunk=False).ratio()


def _is_news(own: _Function, other: _Function) -> bool:
    """Not deprecated code, what is named already (a base class), a neighbour or a short idiom."""
    if other.is_deprecated:
        return False
    if other.id.top_name != own.id.top_name and other.id.top_name in own.mentions:
        return False
    if own.id.path != other.id.path:
        return len(own.terms) >= _FEWEST_WORDS
    return (
        len(own.terms) >= _FEWEST_WORDS_IN_ONE_FILE
        and abs(own.line - other.line) >= _FAR_LINES
        and _likeness(own.terms, other.terms) >= _ALIKE_TERMS_IN_ONE_FILE
    )


def _functions_in(file: SourceFile) -> Iterator[_Function]:
    by_id = {it.id: it for it in file.entities}
    counts = Counter(it.id for it in file.entities)
    for id in file.functions:
        own, owner = by_id[id], by_id.get(id.parent)
        is_nested = owner is not None and owner.kind == "function"
        if (
            counts[id] > 1
            or is_nested
            or is_constructor(id)
            or own.last - own.first < _FEWEST_STATEMENTS
        ):
            continue
        statements = list(file.syntax.statements(file.content, id.name) or ())
        body = [it.words for it in statements[1:]]
        if sum(any(not word.startswith(" ") for word in it) for it in body) >= _FEWEST_STATEMENTS:
            header = file.between(owner.first, owner.body_first - 1) if owner else []
            text = "\n".join([*header, *file.between(own.first, own.last)])
            words = [word for it in body for word in it]
            openings = (
                file.between(it.first, it.body_first + _OPENING_LINES) for it in (own, owner) if it
            )
            opening = itertools.chain(file.between(1, _OPENING_LINES), *openings)
            is_deprecated = any("deprecated" in line.lower() for line in opening)
            mentions = frozenset(re.findall(r"\w+", text))
            yield _Function(
                id, own.first, fingerprint_from(statements), words, mentions, is_deprecated
            )
