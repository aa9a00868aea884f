"""The words by which a skill is found, beyond its own text."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from pytest_skillforge.languages.python.nodes import definitions_text
from pytest_skillforge.library.redaction import Redactor
from pytest_skillforge.runners.pytest.source_lookup import source_of_test
from skillforge_runtime.base.text import decode_text
from skillforge_runtime.search.terms import write_terms
from skillforge_runtime.search.words import words_of
from skillforge_runtime.syntax.python.parsing import split_name

if TYPE_CHECKING:
    from pytest_skillforge.repo.tree import Tree
    from pytest_skillforge.trace.map import TraceMap

_TESTS = 3
_LINES_OF_A_FILE = 200


def search_terms(snapshot: Tree, trace: TraceMap, entity: str, symptoms: str) -> str:
    """One line of words from an entity's code, its symptoms and its most specific tests."""
    tests = list(dict.fromkeys(test.partition("[")[0] for test in trace.tests_reaching(entity)))
    behaviour = [symptoms, *(source_of_test(snapshot, test) for test in tests[:_TESTS])]
    return write_terms(
        _words(_source_of(snapshot, entity)), (word for text in behaviour for word in _words(text))
    )


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[str, ...]:
    # Once split into words, a secret can no longer be recognised.
    return tuple(words_of(Redactor()(text)))


def _source_of(snapshot: Tree, entity: str) -> str:
    path, dotted = split_name(entity)
    source = snapshot.read(path) or b""
    if dotted:
        return definitions_text(entity, source)
    return "\n".join(decode_text(source).split("\n")[:_LINES_OF_A_FILE])
