"""Files to read by path: a snapshot, the working tree, or either with changes on top."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.repo.patches import Changes


class Tree(Protocol):
    """A snapshot is one."""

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
        found: list[str] = []
        for folder, folders, names in os.walk(self.root):
            if "pyvenv.cfg" in names or "conda-meta" in folders:
                folders.clear()
                continue
            folders[:] = [it for it in folders if it[0] != "." and it != "node_modules"]
            found += (Path(folder, name).relative_to(self.root).as_posix() for name in names)
        return sorted(found)

    def read(self, path: str) -> bytes | None:
        try:
            return (self.root / path).read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        except OSError as error:
            raise SkillForgeError(
                f"Cannot read {self.root / path}: {error.strerror}.", "Check its permissions."
            ) from None
