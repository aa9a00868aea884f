"""Which files of a checkout belong in a copy."""

import os
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.repo import git
from pytest_skillforge.repo.file_patterns import (
    IgnoreFiles,
    is_never_copied,
)
from pytest_skillforge.repo.ignored_files import Unwanted, content_of, needed_of
from skillforge_runtime.base import walk


@dataclass(frozen=True)
class Listing:
    own: list[str]  # committed, or new and not ignored
    generated: list[str]  # ignored, but needed by the suite
    in_git: bool


def list_files(root: Path) -> Listing:
    tracked = git.ls_files(root, "--cached")
    new = git.ls_files(root, "--others", "--exclude-standard") if tracked is not None else None
    if not tracked and not new:  # no repository, or a folder that the repository around it ignores
        own, ignored = _walk_plain_folder(root)
        return Listing(own, needed_of(root, own, ignored), in_git=False)
    own, generated = [], []
    committed = set(tracked or ())
    unwanted = Unwanted(root)
    for name in sorted({*committed, *(new or ())}):
        path = name.rstrip("/")
        if is_never_copied(path) or (name not in committed and unwanted(path)):
            continue
        if os.path.islink(root / path) or not os.path.isdir(root / path):
            own.append(path)
        elif os.path.exists(root / path / ".git"):  # a submodule, unless it was never checked out
            inner = list_files(root / path)
            own += [f"{path}/{it}" for it in inner.own]
            generated += [f"{path}/{it}" for it in inner.generated]
    ignored = git.ls_files(root, "--others", "--ignored", "--exclude-standard", "--directory") or []
    return Listing(own, generated + needed_of(root, own, ignored), in_git=True)


def _walk_plain_folder(root: Path) -> tuple[list[str], list[str]]:
    rules = IgnoreFiles(lambda path: content_of(root / path))
    unwanted = Unwanted(root)
    ignored: list[str] = []

    def keep(path: str) -> bool:
        if unwanted(path.rstrip("/")):
            return False
        if is_ignored := rules.ignores(path):
            ignored.append(path)
        return not is_ignored

    return sorted(walk(root, keep)), sorted(ignored)
