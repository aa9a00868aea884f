"""Noticing that a model wrote the original from memory."""

import difflib
import re
from collections.abc import Iterable

from pytest_skillforge.languages.registry import has_code, language_for
from pytest_skillforge.languages.units import Edits, Unit

# Anyone would write a very short function the same way, so it is no sign of memory.
_FEWEST_TOKENS = 40
_ALL_BUT_EQUAL = 0.93


def is_recalled(edits: Edits) -> bool:
    original = [token for unit in edits for token in _tokens(unit, unit.lines)]
    written = [token for unit in edits for it in edits[unit] for token in _tokens(unit, it.lines)]
    matcher = difflib.SequenceMatcher(None, original, written, autojunk=False)
    return len(original) >= _FEWEST_TOKENS and matcher.ratio() >= _ALL_BUT_EQUAL


def _tokens(unit: Unit, lines: Iterable[str]) -> list[str]:
    remark = f"  {language_for(unit.source.path).comment} "
    code = " ".join(line.partition(remark)[0] for line in lines if has_code(unit, [line]))
    return re.findall(r"\w+|\S", code.replace("'", '"'))
