"""Finding the code in a reply. A fence inside a string or a here-document ends nothing."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

SHELL_LANGUAGES = ("bash", "sh", "shell", "zsh")

_OPENING = re.compile(r"(?P<indent>[ \t]*)(?P<fence>`{3,}|~{3,})[ \t]*(?P<info>[^`]*)")
_OPENING_AFTER_PROSE = re.compile(r"(?P<indent>).*[^`](?P<fence>`{3,})(?P<info>\w+)[ \t]*")
_PYTHON_QUOTE = re.compile(r"""\\.|\"\"\"|'''|["'#]""")
_SHELL_QUOTE = re.compile(
    r"""\\.|["']|(?<!\S)#|(?<!<)<<-?[ \t]*["'\\]?(?P<word>[A-Za-z_][\w-]*)["']?"""
)
_DEEPEST_CLOSING_INDENT = 3


class CodeBlock(NamedTuple):
    language: str  # in lower case; empty when the fence names none
    code: str
    before: str  # the prose between the previous block and this one


def fenced_blocks(text: str) -> list[CodeBlock]:
    """The fenced code blocks in Markdown text. One that never closes is left out."""
    lines = text.replace("\r\n", "\n").split("\n")
    blocks, prose_start, position = [], 0, 0
    while position < len(lines):
        line = lines[position]
        position += 1
        opening = _OPENING.fullmatch(line) or _OPENING_AFTER_PROSE.fullmatch(line)
        if opening is None:
            continue
        language = next(iter(opening["info"].lower().split()), "")
        length = _length_of_block(lines[position:], opening["indent"], opening["fence"], language)
        if length is None:
            break
        body = lines[position : position + length]
        code = "".join(f"{line.removeprefix(opening['indent'])}\n" for line in body)
        prose = [*lines[prose_start : position - 1], line[: opening.start("fence")]]
        blocks.append(CodeBlock(language, code, "\n".join(prose).strip()))
        prose_start = position = position + length + 1
    return blocks


def _length_of_block(lines: Sequence[str], indent: str, fence: str, language: str) -> int | None:
    """Lines before the first closing fence outside quotes, or else before the first one."""
    deepest = len(indent.expandtabs(4)) + _DEEPEST_CLOSING_INDENT
    closing = re.compile(rf" {{0,{deepest}}}{fence}{fence[0]}*\s*")
    first = None
    in_quotes = _in_shell_quotes if language in SHELL_LANGUAGES else _in_python_string
    for position, quoted in enumerate(in_quotes(lines)):
        if closing.fullmatch(lines[position].expandtabs(4)):
            if not quoted:
                return position
            first = position if first is None else first
    return first


def _in_python_string(lines: Sequence[str]) -> Iterator[bool]:
    """For each line, whether it starts inside a triple-quoted string."""
    quote = ""
    for line in lines:
        yield bool(quote)
        for mark in _PYTHON_QUOTE.findall(line):
            if quote:
                quote = "" if mark.startswith(quote) else quote
            elif mark == "#":
                break
            elif mark[0] != "\\":
                quote = mark
        if len(quote) == 1:
            quote = ""


def _in_shell_quotes(lines: Sequence[str]) -> Iterator[bool]:
    """For each line, whether it starts inside quotes or a here-document."""
    quote = ""
    terminators: list[str] = []
    for line in lines:
        yield bool(quote or terminators)
        if terminators:
            terminators = terminators[1:] if line.strip() == terminators[0] else terminators
            continue
        position = 0
        while mark := _SHELL_QUOTE.search(line, position):
            position = mark.end()
            if quote == "'" and mark[0] == "\\'":
                quote = ""
            elif quote:
                position = mark.start() + 2 if mark["word"] else position
                quote = "" if mark[0] == quote else quote
            elif mark["word"]:
                terminators.append(mark["word"])
            elif mark[0] == "#":
                break
            elif mark[0] in "\"'":
                quote = mark[0]
