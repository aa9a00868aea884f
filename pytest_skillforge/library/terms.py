"""The words by which a skill is found, beyond its own text."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from pytest_skillforge.library.redaction import Redactor
from pytest_skillforge.repo import source_in
from skillforge_runtime.base import EntityId
from skillforge_runtime.search import words_of, write_terms

if TYPE_CHECKING:
    from pytest_skillforge.repo import Tree
    from pytest_skillforge.trace.map import TraceMap

_TESTS = 3
_LINES_OF_A_FILE = 200


def search_terms(snapshot: Tree, trace: TraceMap, entity: EntityId, symptoms: str) -> str:
    """One line of words from an entity's code, its symptoms and its most specific tests."""
    tests = list(dict.fromkeys(test.without_parameters for test in trace.tests_reaching(entity)))
    behaviour = [symptoms, *(trace.runner.source_of(test) for test in tests[:_TESTS])]
    return write_terms(
        _words(_source_of(snapshot, entity)), (word for text in behaviour for word in _words(text))
    )


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[str, ...]:
    # Once split into words, a secret can no longer be recognised.
    return tuple(words_of(Redactor()(text)))


def _source_of(snapshot: Tree, entity: EntityId) -> str:
    file = source_in(snapshot, entity.path)
    return file.code_of(entity.name) if entity.name else "\n".join(file.lines[:_LINES_OF_A_FILE])
