"""Failures that only show that a rewrite worded a message differently. They can teach nothing."""

import re
from collections.abc import Callable, Iterable, Sequence

from pytest_skillforge.languages.units import Edits
from pytest_skillforge.runners.verdict import Failure
from skillforge_runtime.base import TestId

_QUOTED = re.compile(r"""(["'])(.*?)(?<!\\)\1""")
_PHRASE = re.compile(r"(?=\b([A-Za-z]{2,} [A-Za-z]+ [A-Za-z]{2,})\b)")


def beyond_wording(
    edits: Edits, failures: Sequence[Failure], source_of: Callable[[TestId], str]
) -> list[Failure]:
    """The failures, without those of a check that quotes a message of the original."""
    original = _phrases(line for unit in edits for line in unit.lines)
    lost = original - _phrases(line for its in edits.values() for it in its for line in it.lines)

    def is_about_wording(failure: Failure) -> bool:
        # With no error at all where one is expected, more than its message is missing.
        return failure.exception == "AssertionError" and any(
            phrase in failure.message and phrase in source_of(failure.test) for phrase in lost
        )

    return [failure for failure in failures if not is_about_wording(failure)]


def _phrases(lines: Iterable[str]) -> set[str]:
    """Each three words in a row between quotes, also where a message spans several literals."""
    texts = (text.strip() for line in lines for _, text in _QUOTED.findall(line))
    return set(_PHRASE.findall(" ".join(texts)))
