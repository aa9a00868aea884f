"""What the runtime must know of a programming language. The hook calls this, so keep it quick."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, Protocol

from skillforge_runtime.base.ids import EntityId

# In a statement's words, stands for the entity's own name: a rename changes no fingerprint.
OWN_NAME = "<own name>"


class Entity(NamedTuple):
    """One definition. A getter and its setter, or overloads, are several with one id."""

    id: EntityId
    kind: Literal["class", "function"]
    first: int  # the first decorator, if there is one
    body_first: int
    last: int


class Statement(NamedTuple):
    """Code without comments or layout. Words that start with a space only give its shape."""

    words: list[str]
    is_signature: bool = False


class Syntax(Protocol):
    """No method raises, whatever the bytes."""

    comment: str  # what starts one; empty for a file in no language, which the map leaves out
    fingerprint_version: str

    def is_test_file(self, path: str, read: Callable[[str], bytes]) -> bool:
        """By the language's custom, whatever runs the tests. `read` gives a path's content."""

    def is_left_out(self, path: str, source: bytes) -> bool:
        """Whether the language's custom marks it as built, or as no part of the program."""

    def decode(self, source: bytes) -> str:
        """The text, with `\\n` line ends."""

    def is_name(self, name: str) -> bool:
        """Whether one part of a dotted name is well formed."""

    def entities(self, path: str, source: bytes) -> Sequence[Entity] | None:
        """Classes and functions in source order, or None when the source does not parse."""

    def guess_entities(self, path: str, source: bytes) -> Sequence[Entity]:
        """The same, roughly, for a file in the middle of an edit."""

    def scan_names(self, source: bytes) -> set[str]:
        """The short name of every definition, and maybe other words. Does not parse."""

    def statements(self, source: bytes, name: str) -> Iterable[Statement] | None:
        """What a fingerprint is made from: of a dotted name, or of the file for `""`.

        None when there is no such entity. Fingerprints are committed, so the words of
        unchanged code must never change.
        """


def innermost(entities: Iterable[Entity], line: int) -> Entity | None:
    around = [entity for entity in entities if entity.first <= line <= entity.last]
    return max(around, key=lambda entity: entity.first, default=None)
