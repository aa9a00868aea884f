"""Noticing that a model wrote the original from memory."""

import difflib
import re
from collections.abc import Iterable

from pytest_skillforge.languages.python.splice import Edits
from pytest_skillforge.languages.python.units import is_code

# Anyone would write a very short function the same way, so it is no sign of memory.
_FEWEST_TOKENS = 40
_ALL_BUT_EQUAL = 0.93


def is_recalled(edits: Edits) -> bool:
    original = _tokens(line for unit in edits for line in unit.lines)
    written = _tokens(line for unit in edits for edit in edits[unit] for line in edit.lines)
    matcher = difflib.SequenceMatcher(None, original, written, autojunk=False)
    return len(original) >= _FEWEST_TOKENS and matcher.ratio() >= _ALL_BUT_EQUAL


def _tokens(lines: Iterable[str]) -> list[str]:
    code = " ".join(line.partition("  # ")[0] for line in lines if is_code(line))
    return re.findall(r"\w+|\S", code.replace("'", '"'))
