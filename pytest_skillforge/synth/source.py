"""A source file as lines, edited so that every other byte stays."""

import io
import re
import tokenize
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Edit:
    """Lines `first` to `last` become `lines`, which have no line ends."""

    first: int
    last: int  # first - 1 for an insertion
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Source:
    path: str
    content: bytes

    @cached_property
    def encoding(self) -> str:
        """Raises SyntaxError for a declaration that Python would refuse."""
        unix = io.BytesIO(b"\n".join(self.content.splitlines()[:2]))
        return tokenize.detect_encoding(unix.readline)[0]

    @cached_property
    def lines(self) -> list[str]:
        """Split where Python splits: `str.splitlines` would also break at a form feed."""
        lines = re.split(r"\r\n|\r|\n", self.content.decode(self.encoding))
        return lines if lines[-1] else lines[:-1]

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def between(self, first: int, last: int) -> list[str]:
        return self.lines[max(first, 1) - 1 : last]

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """Raises UnicodeEncodeError when the file's encoding cannot hold a new line."""
        lines = self.content.splitlines(keepends=True)
        encoding = self.encoding.removesuffix("-sig")
        unterminated = not self.content.endswith((b"\n", b"\r"))
        usual_end = _end_of(lines[0]) or b"\n"
        if unterminated:
            lines[-1] += usual_end
        for edit in sorted(edits, key=lambda edit: (edit.first, edit.last), reverse=True):
            ends = [_end_of(line) for line in lines[edit.first - 1 : edit.last]]
            ends += [ends[-1] if ends else usual_end] * len(edit.lines)
            lines[edit.first - 1 : edit.last] = [
                line.encode(encoding) + end for line, end in zip(edit.lines, ends, strict=False)
            ]
        if unterminated:
            lines[-1] = lines[-1].rstrip(b"\r\n")
        return b"".join(lines)


def _end_of(line: bytes) -> bytes:
    return line[len(line.rstrip(b"\r\n")) :]
