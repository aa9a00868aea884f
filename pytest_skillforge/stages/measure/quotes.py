"""Error messages and code, cut down to what a skill can quote."""

import re
from pathlib import Path

_LENGTH = 110
_CODE_LENGTH = 64
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ADDRESS = re.compile(r" (?:object )?at 0x[0-9a-fA-F]+| id='\d+'")
_TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var/folders|home|Users)/[^\s'\":]*/")


def tidy_message(message: str, root: Path) -> str:
    """The first line, without what would differ on another run or machine."""
    line = message.strip().partition("\n")[0].replace(f"{root}/", "")
    line = " ".join(_TEMPORARY.sub(".../", _ADDRESS.sub("", line)).split())
    return line if len(line) <= _LENGTH else f"{line[:_LENGTH].rsplit(' ', 1)[0]} ..."


def shorten_code(code: str) -> str:
    """Enough to find it by: long code ends in `...`, with its brackets closed."""
    code = code.replace("`", "'")
    if len(code) <= _CODE_LENGTH:
        return code
    closers = ""
    short = f"{code[:_CODE_LENGTH]}..."
    for token in re.finditer(r"""(["']).*?(\1|$)|, | (and|or|if|for) |[][(){}]""", code):
        if token.end() > _CODE_LENGTH:
            break
        if token[0] in _CLOSERS:
            closers = _CLOSERS[token[0]] + closers
        elif token[0] in _CLOSERS.values():
            closers = closers[1:]
            continue
        if not token[1] and token.end() > _CODE_LENGTH // 3:
            short = f"{code[: token.end()]}...{closers}"
    return short
