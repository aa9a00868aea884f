"""Source files with their lines, definitions and fingerprints."""

import os
from collections.abc import Sequence
from functools import cached_property, lru_cache

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.base.paths import read_file
from skillforge_runtime.syntax import syntax_of
from skillforge_runtime.syntax.fingerprint import fingerprint_of
from skillforge_runtime.syntax.protocol import Entity


class SourceFile:
    """One version of a file, in any language. It is decoded and parsed when first needed."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        self.syntax = syntax_of(path)
        self._fingerprints: dict[str, str | None] = {}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SourceFile):
            return False
        return (self.path, self.content) == (other.path, other.content)

    def __hash__(self) -> int:
        return hash((self.path, self.content))

    @property
    def parses(self) -> bool:
        return self._entities is not None

    @property
    def entities(self) -> Sequence[Entity]:
        return self._entities or ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The dotted names of its classes and functions."""
        return tuple(dict.fromkeys(it.id.name for it in self.entities))

    @cached_property
    def functions(self) -> tuple[EntityId, ...]:
        return tuple(dict.fromkeys(it.id for it in self.entities if it.kind == "function"))

    @cached_property
    def lines(self) -> list[str]:
        """Split at `\\n` only: `splitlines` also breaks at a form feed."""
        text = self.syntax.decode(self.content)
        return text.removesuffix("\n").split("\n") if text else []

    def between(self, first: int, last: int) -> list[str]:
        return self.lines[max(first, 1) - 1 : last]

    def has(self, name: str) -> bool:
        return not name or name in self.names or self.fingerprint(name) is not None

    def definitions(self, name: str) -> list[Entity]:
        """Every definition of a name: a getter and its setter share one."""
        return [it for it in self.entities if it.id.name == name]

    def code_of(self, name: str) -> str:
        spans = (self.between(it.first, it.last) for it in self.definitions(name))
        return "\n".join(line for lines in spans for line in lines)

    def fingerprint(self, name: str) -> str | None:
        if name not in self._fingerprints:
            self._fingerprints[name] = fingerprint_of(EntityId.of(self.path, name), self.content)
        return self._fingerprints[name]

    def fingerprint_like(self, then: str, name: str) -> str | None:
        """The fingerprint to compare with a stored one.

        Files that tree-sitter parses were once plain text. A skill from that time has the
        fingerprint of that text, or none, and may name anything in it, such as a constant.
        """
        now = self.fingerprint(name)
        if self.syntax.fingerprint_version != "1" and (then[:2] == "1:" or not (then or now)):
            from skillforge_runtime.syntax.plain_text import PlainText

            return fingerprint_of(EntityId.of(self.path, name), self.content, PlainText())
        return now

    @cached_property
    def _entities(self) -> Sequence[Entity] | None:
        return self.syntax.entities(self.path, self.content)


@lru_cache(maxsize=256)
def source_file(path: str, content: bytes) -> SourceFile:
    """The same object for the same content, so that callers share one parse."""
    return SourceFile(path, content)


class SourceFiles:
    """The files under a folder as they are now. Each is parsed again only after it changes."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = os.fspath(root)
        self._known: dict[str, SourceFile] = {}

    def file(self, path: str) -> SourceFile | None:
        """The file, or None. It is always read: an edit can keep both size and mtime."""
        content = read_file(os.path.join(self.root, path))
        if content is None:
            return None
        known = self._known.get(path)
        if known is None or known.content != content:
            known = self._known[path] = source_file(path, content)
        return known

    def fingerprint(self, entity: EntityId) -> str | None:
        file = self.file(entity.path)
        return file.fingerprint(entity.name) if file else None
