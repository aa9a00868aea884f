"""Error messages, cut down to what would be the same on another machine."""

import re
from pathlib import Path

_LENGTH = 110
_ADDRESS = re.compile(r" (?:object )?at 0x[0-9a-fA-F]+| id='\d+'")
_TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var/folders|home|Users)/[^\s'\":]*/")


def tidy_message(message: str, root: Path) -> str:
    line = message.strip().partition("\n")[0].replace(f"{root}/", "")
    line = " ".join(_TEMPORARY.sub(".../", _ADDRESS.sub("", line)).split())
    return line if len(line) <= _LENGTH else f"{line[:_LENGTH].rsplit(' ', 1)[0]} ..."
