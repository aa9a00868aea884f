"""Error messages and code, cut down to what a skill can quote."""

import re
from pathlib import Path

from pytest_skillforge.base import without_volatile

_LENGTH = 110
_TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var/folders|home|Users)/[^\s'\":]*/")


def tidy_message(message: str, root: Path) -> str:
    """The first line, without what would differ on another run or machine."""
    line = message.strip().partition("\n")[0].replace(f"{root}/", "")
    line = " ".join(
        _TEMPORARY.sub(
            ".../", re.sub(r" (object )?at 0x\.\.\.| id='\.\.\.'", "", without_volatile(line))
        ).split()
    )
    return line if len(line) <= _LENGTH else f"{line[:_LENGTH].rsplit(' ', 1)[0]} ..."
