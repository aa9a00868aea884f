"""Statements as words, so that two versions of some code compare equal whatever their layout."""

from dataclasses import dataclass
from typing import Literal

from pytest_skillforge.languages.units import Span


@dataclass(frozen=True)
class LogicalLine:
    """A simple statement, or the head of a compound one, on whole lines."""

    kind: Literal["code", "check", "import", "signature", "comment", "documentation"]
    first: int
    text: str
    words: tuple[str, ...]  # without comments, and the same for any style of quotes and commas
    places: tuple[Span, ...]  # of each word, as offsets into the text
    defines: str = ""  # the name that it assigns to, if it is that simple

    @property
    def last(self) -> int:
        return self.first + self.text.count("\n")

    @property
    def indent(self) -> str:
        return self.text[: len(self.text) - len(self.text.lstrip(" \t"))]

    @property
    def is_remark(self) -> bool:
        return self.kind in ("comment", "documentation")
