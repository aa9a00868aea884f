"""Functions with the same code in two places, where a fix to one easily misses the other."""

import difflib
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_skillforge.base import Format, digest
from pytest_skillforge.base.deadline import check_deadline
from pytest_skillforge.languages.registry import is_constructor
from pytest_skillforge.repo import source_in
from pytest_skillforge.stages.context import Context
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


@dataclass
class TwinCache:
    """What took long to work out, so that a later search reads only the files that changed."""

    # By the digest of a file's path and content: the fingerprints of the functions that count.
    files: dict[str, dict[EntityId, str]] = field(default_factory=dict)
    alike: dict[str, bool] = field(default_factory=dict)  # by the digest of two fingerprints


_CACHES = Format("twins", TwinCache)  # one record, under the key "latest"


def twins_in(
    context: Context, only: Container[EntityId] | None, deadline: float
) -> dict[EntityId, list[EntityId]]:
    files = {path: source_in(context.snapshot, path) for path in context.trace.source_paths}
    records = context.store.records(_CACHES)
    known = records.get("latest") or TwinCache()
    try:
        return find_twins(files, known, only, deadline)
    finally:
        records.put("latest", known)


def find_twins(
    files: Mapping[str, SourceFile],
    known: TwinCache,
    only: Container[EntityId] | None = None,
    deadline: float = math.inf,
) -> dict[EntityId, list[EntityId]]:
    """The twins of the functions in `only`, or of all. Brings `known` up to date as it goes."""
    keys = {digest(path, file.content, length=16): file for path, file in files.items()}
    known.files = {key: known.files[key] for key in keys if key in known.files}
    for key, file in keys.items():
        if key not in known.files:
            check_deadline(deadline)
            known.files[key] = {it.id: it.fingerprint for it in _functions_in(file)}
    fingerprints = {id: it for key in keys for id, it in known.files[key].items()}
    pairs = {it: digest(*map(fingerprints.__getitem__, it)) for it in _near(fingerprints, only)}
    unknown = [pair for pair, key in pairs.items() if key not in known.alike]
    functions = _read(files, {id for pair in unknown for id in pair}, deadline)
    for one, other in unknown:
        check_deadline(deadline)
        words = functions[one].words, functions[other].words
        known.alike[pairs[one, other]] = _are_alike(*words, _ALIKE_WORDS)
    if only is None:
        known.alike = {key: known.alike[key] for key in pairs.values()}
    copies: dict[EntityId, list[EntityId]] = defaultdict(list)
    for one, other in (pair for pair, key in pairs.items() if known.alike[key]):
        copies[one].append(other)
        copies[other].append(one)
    few = [id for id in copies if len(copies[id]) <= _MOST_COPIES and (only is None or id in only)]
    named = {it for id in few for it in (id, *copies[id])}
    functions |= _read(files, named - functions.keys(), deadline)
    return {
        id: copies[id]
        for id in few
        if all(_is_news(functions[id], functions[it]) for it in copies[id])
    }


def _read(
    files: Mapping[str, SourceFile], ids: set[EntityId], deadline: float
) -> dict[EntityId, _Function]:
    functions = {}
    for id in sorted(ids):  # file by file, to parse each once
        check_deadline(deadline)
        functions[id] = next(_functions_in(files[id.path], id))
    return functions


def _near(
    fingerprints: Mapping[EntityId, str], only: Container[EntityId] | None
) -> Iterator[tuple[EntityId, EntityId]]:
    """Only functions that share a hash of their fingerprints are compared."""
    ids, sketches = list(fingerprints), list(map(sketch_of, fingerprints.values()))
    wanted = [only is None or id in only for id in ids]
    holders: dict[int, list[int]] = defaultdict(list)
    for position, sketch in enumerate(sketches):
        for value in sketch:
            holders[value].append(position)
    pairs = set()
    for one in itertools.compress(range(len(ids)), wanted):
        groups = (holders[it] for it in sketches[one] if len(holders[it]) <= _COMMON)
        for other in set[int]().union(*groups) - {one}:
            # With fewer hashes in common, `similarity` cannot be high enough.
            fewest = _ALIKE_SKETCHES**2 * min(len(sketches[one]), len(sketches[other]))
            if len(sketches[one] & sketches[other]) >= fewest:
                pairs.add((min(one, other), max(one, other)))
    for first, second in sorted(pairs):
        if similarity(fingerprints[ids[first]], fingerprints[ids[second]]) >= _ALIKE_SKETCHES:
            yield ids[first], ids[second]


def _are_alike(one: Sequence[str], other: Sequence[str], least: float) -> bool:
    matcher = difflib.SequenceMatcher(None, one, other, autojunk=False)
    return one == other or (matcher.quick_ratio() >= least and matcher.ratio() >= least)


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
        and _are_alike(own.terms, other.terms, _ALIKE_TERMS_IN_ONE_FILE)
    )


def _functions_in(file: SourceFile, only: EntityId | None = None) -> Iterator[_Function]:
    by_id = {it.id: it for it in file.entities}
    counts = Counter(it.id for it in file.entities)
    for id in [only] if only else file.functions:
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
