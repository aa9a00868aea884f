"""Units: the function bodies, or parts of long ones, that a model rewrites; and edits to them."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile

Span = tuple[int, int]
GAP_MARK = "<<< write this >>>"
HIDDEN_MARK = "<<< hidden >>>"


class Unreadable(Exception):
    """The file cannot be parsed, so it gives no units."""


class UnusableRewrite(Exception):
    """A reply that is no attempt at the code. `advice` is what the model is told."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason, advice)
        self.reason = reason
        self.advice = advice


@dataclass(frozen=True)
class Unit:
    entity: EntityId
    source: SourceFile
    function: Span  # decorators included
    signature_last: int
    body_first: int  # after the docstring
    hidden: Span  # the lines to rewrite, their comments included
    is_block: bool
    enclosing: Span | None  # the function that gives a block or a closure its variables
    indent: str  # of the hidden lines

    @property
    def name(self) -> str:
        return self.entity.short_name

    @property
    def lines(self) -> list[str]:
        return self.source.between(*self.hidden)

    @property
    def header(self) -> str:
        """Decorators, signature and docstring."""
        lines = self.source.between(self.function[0], self.body_first - 1)
        return textwrap.dedent("\n".join(lines))

    def overlaps(self, other: "Unit") -> bool:
        return self.source.path == other.source.path and (
            self.function[0] <= other.function[1] and other.function[0] <= self.function[1]
        )


@dataclass(frozen=True)
class LineEdit:
    """Lines `first` to `last` become `lines`, which have no line ends."""

    first: int
    last: int  # first - 1 for an insertion
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Support(LineEdit):
    """An import or a helper, which is put in only if other edits use its name."""

    name: str
    is_import: bool = False  # it goes among the file's imports, wherever those are


Edits = Mapping[Unit, Sequence[LineEdit]]


def edited(content: bytes, edits: Iterable[LineEdit], encoding: str) -> bytes:
    """The content with only these lines changed. May raise UnicodeEncodeError."""
    lines = content.splitlines(keepends=True)
    unterminated = not content.endswith((b"\n", b"\r"))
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


def by_file(edits: Edits) -> dict[SourceFile, list[LineEdit]]:
    files = sorted({unit.source for unit in edits}, key=lambda file: file.path)
    return {
        file: [it for unit in edits if unit.source == file for it in edits[unit]] for file in files
    }


def _end_of(line: bytes) -> bytes:
    return line[len(line.rstrip(b"\r\n")) :]
