"""Failures that only show that a rewrite worded a message differently. They can teach nothing."""

import re
from collections.abc import Callable, Iterable, Sequence

from pytest_skillforge.languages.registry import main_language
from pytest_skillforge.languages.units import Edits
from pytest_skillforge.runners.verdict import Failure
from skillforge_runtime.base import TestId

_PHRASE = re.compile(r"(?=\b([A-Za-z]{2,} [A-Za-z]+ [A-Za-z]{2,})\b)")


def beyond_wording(
    edits: Edits, failures: Sequence[Failure], source_of: Callable[[TestId], str]
) -> list[Failure]:
    """The failures, without those of a check that quotes a message of the original."""
    idioms = main_language(unit.source.path for unit in edits).idioms
    original = (line for unit in edits for line in unit.lines)
    written = (line for its in edits.values() for it in its for line in it.lines)
    lost = _phrases(original, idioms.quotes) - _phrases(written, idioms.quotes)

    def is_about_wording(failure: Failure) -> bool:
        # With no error at all where one is expected, more than its message is missing.
        return bool(idioms.failed_check.match(failure.symptom)) and any(
            phrase in failure.message and phrase in source_of(failure.test) for phrase in lost
        )

    return [failure for failure in failures if not is_about_wording(failure)]


def _phrases(lines: Iterable[str], quotes: str) -> set[str]:
    """Each three words in a row between quotes, also where a message spans several literals."""
    quoted = re.compile(rf"([{quotes}])(.*?)(?<!\\)\1")
    texts = (text.strip() for line in lines for _, text in quoted.findall(line))
    return set(_PHRASE.findall(" ".join(texts)))
