"""The words by which a skill is found, beyond its own text."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache
from typing import TYPE_CHECKING

from pytest_skillforge.library.secrets import Redactor
from skillforge_runtime._entities import entities_in, split_name
from skillforge_runtime._text import decode_text
from skillforge_runtime._words import words_of

if TYPE_CHECKING:
    from pytest_skillforge.snapshot import Snapshot
    from pytest_skillforge.trace.map import TraceMap

_TESTS = 3


def search_terms(snapshot: Snapshot, trace: TraceMap, entity: str, symptoms: str) -> str:
    """One line of words from an entity's code, its symptoms and its most specific tests."""
    from pytest_skillforge.trace.test_source import source_of_test

    tests = dict.fromkeys(test.partition("[")[0] for test in trace.tests_reaching(entity))
    texts = [_source_of(snapshot, entity), symptoms]
    texts += [source_of_test(snapshot, test) for test in list(tests)[:_TESTS]]
    counts = Counter(word for text in texts for word in _words(text))
    return " ".join(word for word, count in counts.most_common(150) for _ in range(min(count, 3)))


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[str, ...]:
    # Once split into words, a secret can no longer be recognised.
    return tuple(words_of(Redactor()(text)))


def _source_of(snapshot: Snapshot, entity: str) -> str:
    path, dotted = split_name(entity)
    source = snapshot.read(path) or b""
    lines = decode_text(source).split("\n")
    if not dotted:
        return "\n".join(lines[:200])
    definitions = [it for it in entities_in(path, source) or () if it.name == entity]
    return "\n".join(line for it in definitions for line in lines[it.first - 1 : it.last])
