"""Splitting Python into statements. Unlike `tokenize`, this takes fragments and any version."""

import re
from collections.abc import Iterator, Sequence

from pytest_skillforge.languages.statements import LogicalLine

_STRING = (
    r"(?P<prefix>[A-Za-z]{0,2})(?P<quote>'''|\"\"\"|'|\")(?P<inside>(?:\\.|[^\\])*?)(?P=quote)"
)
_TOKEN = re.compile(
    rf"(?P<comment>#[^\n]*)|{_STRING}|(?P<joined>\\\n)|(?P<end>\n)|\w+|[-+*/<>=!:|&%^]=|->|\S",
    re.DOTALL,
)
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


def statements_of(lines: Sequence[str], first: int) -> Iterator[LogicalLine]:
    text = "\n".join(lines) + "\n"
    start = depth = 0
    tokens: list[re.Match[str]] = []
    for token in _TOKEN.finditer(text):
        if token["end"] and depth <= 0:
            own = text[start : token.start()]
            if own.strip():
                yield _statement(own, first, start, tokens)
            first += own.count("\n") + 1
            start, depth, tokens = token.end(), 0, []
        elif not (token["end"] or token["comment"] or token["joined"]):
            if token[0] in _CLOSING and tokens and tokens[-1][0] == ",":
                tokens.pop()
            depth += (token[0] in _OPENING) - (token[0] in _CLOSING)
            tokens.append(token)


def _statement(text: str, first: int, start: int, tokens: Sequence[re.Match[str]]) -> LogicalLine:
    words = tuple(map(_word, tokens))
    places = tuple((token.start() - start, token.end() - start) for token in tokens)
    if not words:
        return LogicalLine("comment", first, text, words, places)
    if all(token["quote"] for token in tokens):
        return LogicalLine("documentation", first, text, words, places)
    if words[0] in ("import", "from"):
        return LogicalLine("import", first, text, words, places)
    if words[0] in ("def", "class") or words[:2] == ("async", "def"):
        return LogicalLine("signature", first, text, words, places)
    if "".join(words[:3]).startswith(("assert", "self.assert")):
        return LogicalLine("check", first, text, words, places)
    assigns = words[1:2] == ("=",) or (words[1:2] == (":",) and "=" in words)
    return LogicalLine("code", first, text, words, places, words[0] if assigns else "")


def _word(token: re.Match[str]) -> str:
    if not token["quote"]:
        return token[0]
    inside = re.sub(r"\\?['\"]", "'", token["inside"])
    return f"{token['prefix'].lower().replace('u', '')}'{inside}'"
