"""A source file as lines, edited so that every other byte stays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pytest_skillforge.languages.python.nodes import encoding_of, lines_of


@dataclass(frozen=True)
class LineEdit:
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
        return encoding_of(self.content)

    @cached_property
    def lines(self) -> list[str]:
        """Raises UnicodeDecodeError, since an edit could not keep such bytes."""
        return lines_of(self.content)

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def between(self, first: int, last: int) -> list[str]:
        return self.lines[max(first, 1) - 1 : last]

    def edited(self, edits: Iterable[LineEdit]) -> bytes:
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
