"""The regular expressions of sed and awk, matched against a file only where that is cheap."""

from __future__ import annotations

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_REPEATS = 3
_MAX_SECONDS = 0.05
_MAX_CHARACTERS = 160
_CLASSES = {"space": r"\s", "blank": r" \t", "digit": r"\d", "alpha": "a-zA-Z", "alnum": r"\w"}


class UnsupportedPattern(Exception):
    """Only running the command could tell which lines it means."""


def matcher(pattern: str, *, extended: bool) -> Callable[[str], object]:
    if "\0" in pattern or not pattern or len(pattern) > _MAX_CHARACTERS:
        raise UnsupportedPattern
    literal = pattern.removeprefix("^")
    if not any(character in literal for character in ("\\.*[$+?(|{" if extended else "\\.*[$")):
        if literal == pattern:
            return lambda line: literal in line
        return lambda line: line.startswith(literal)
    import re
    import warnings

    for name, members in _CLASSES.items():
        pattern = pattern.replace(f"[:{name}:]", members)
    tokens = re.findall(r"\\.|\[\^?\]?[^\]]*\]|.", pattern, re.DOTALL)
    tokens = [_in_python(token, extended) for token in tokens]
    # Python's engine backtracks: a repeated group, or many repeats, could hold the host up.
    repeated = [tokens[at - 1] for at, token in enumerate(tokens) if token in ("*", "+", "?", "{")]
    if ")" in repeated or len(repeated) + tokens.count("(") > _MAX_REPEATS:
        raise UnsupportedPattern
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            search = re.compile("".join(tokens)).search
    except (re.error, OverflowError):
        raise UnsupportedPattern from None
    deadline = time.thread_time() + _MAX_SECONDS

    def matches(line: str) -> object:
        if len(repeated) > 1 and time.thread_time() > deadline:
            raise UnsupportedPattern
        return search(line, 0, _MAX_CHARACTERS)

    return matches


def _in_python(token: str, extended: bool) -> str:
    if token in (r"\<", r"\>"):
        return r"\b"
    if not extended and len(token) <= 2 and token[-1] in "+?(){}|":
        return token[1] if token[0] == "\\" else f"\\{token}"
    return token
