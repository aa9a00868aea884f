"""Files to read by path: a snapshot, the working tree, or either with changes on top."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.repo.patches import Changes
from skillforge_runtime.base import EntityId, walk
from skillforge_runtime.syntax import SourceFile, source_file


class Tree(Protocol):
    """A set of files, read by their paths from the root."""

    @property
    def paths(self) -> Sequence[str]: ...

    def read(self, path: str) -> bytes | None: ...


@dataclass(frozen=True)
class Overlay:
    """A tree with changes on top."""

    below: Tree
    changes: Changes

    @property
    def paths(self) -> Sequence[str]:
        deleted = {path for path, content in self.changes.items() if content is None}
        return sorted({*self.below.paths, *self.changes} - deleted)

    def read(self, path: str) -> bytes | None:
        return self.changes[path] if path in self.changes else self.below.read(path)


@dataclass(frozen=True)
class Checkout:
    """The working tree itself, for commands that only look and need no copy."""

    root: Path

    @cached_property
    def paths(self) -> Sequence[str]:
        def keep(path: str) -> bool:
            name = posixpath.basename(path.rstrip("/"))
            return not (path.endswith("/") and (name[0] == "." or name == "node_modules"))

        return sorted(walk(self.root, keep))

    def read(self, path: str) -> bytes | None:
        try:
            return (self.root / path).read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        except OSError as error:
            raise SkillForgeError(
                f"Cannot read {self.root / path}: {error.strerror}.", "Check its permissions."
            ) from None


def source_in(tree: Tree, path: str) -> SourceFile:
    """The parsed file; an empty one where there is none."""
    return source_file(path, tree.read(path) or b"")


def fingerprint_in(tree: Tree, entity: EntityId) -> str:
    """The entity's fingerprint, or `""` where there is no such entity."""
    return source_in(tree, entity.path).fingerprint(entity.name) or ""
