"""A private copy of the repository, so that a run neither writes to it nor sees it change."""

import contextlib
import hashlib
import logging
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, digest, disk_errors, scratch_folder
from pytest_skillforge.repo import git
from pytest_skillforge.repo.listing import list_files

# Every file of every copy has this time, so bytecode is shared and no date gives a change away.
PRISTINE_TIME = 1_600_000_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Snapshot:
    root: Path  # the checkout
    tree: Path  # the pristine copy
    commit: str | None
    digest: str  # of the paths and their contents
    paths: tuple[str, ...]  # sorted, from the root, with forward slashes
    ignored: frozenset[str] = frozenset()  # those of them that git ignores
    tag: str = ""  # the nearest one before the commit, from which packages take their version

    def read(self, path: str) -> bytes | None:
        """The file's content, or None if the snapshot has no such file."""
        try:
            file = Path(os.path.realpath(self.tree / path))
            return file.read_bytes() if file.is_relative_to(self.tree) else None
        except (OSError, ValueError):
            return None


@contextlib.contextmanager
def take_snapshot(root: Path, *, revision: str | None = None) -> Iterator[Snapshot]:
    """The working tree, or `revision`; either with the ignored files that the suite needs."""
    root = Path(root).resolve()
    if not root.is_dir():
        raise SkillForgeError(f"{root} is not a folder.", "Name the repository with --repo.")
    listing = list_files(root)
    with scratch_folder() as folder:
        tree = folder / "tree"
        with disk_errors():
            tree.mkdir()
            if revision is None:
                commit = git.commit_of(root, "HEAD") if listing.in_git else None
                files = (_read(root, path) for path in (*listing.own, *listing.generated))
            else:
                commit = git.require_commit(root, revision)
                generated = (_read(root, path) for path in listing.generated)
                files = (file for part in (git.files_at(root, commit), generated) for file in part)
            sums: dict[str, bytes] = {}
            for file in files:
                if file and file.path not in sums and _write(root, tree, file):
                    sums[file.path] = hashlib.sha256(file.content).digest()
        paths = tuple(sorted(sums))
        total = digest(*(part for path in paths for part in (path, sums[path])))
        tag = git.nearest_tag(root, commit) if commit else ""
        yield Snapshot(root, tree, commit, total, paths, frozenset(listing.generated), tag)


def _read(root: Path, path: str) -> git.File | None:
    source = root / path
    try:
        mode = source.lstat().st_mode
        if stat.S_ISLNK(mode):
            return git.File(path, mode, os.fsencode(os.readlink(source)))
        return git.File(path, mode, source.read_bytes()) if stat.S_ISREG(mode) else None
    except (FileNotFoundError, NotADirectoryError):
        return None  # deleted, and not yet committed
    except OSError as error:
        if path.endswith(".py"):
            raise SkillForgeError(
                f"Cannot read {source}: {error.strerror}.",
                "Fix its permissions, or move it out of the repository.",
            ) from None
        log.warning("%s is left out of the copy: %s.", path, error.strerror)
        return None


def _write(root: Path, tree: Path, file: git.File) -> bool:
    target = tree / file.path
    if os.path.realpath(target.parent) != str(target.parent):
        return False  # below a link, which may lead back into the checkout
    target.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(file.mode):
        target.symlink_to(_link_within_copy(root, file.path, os.fsdecode(file.content)))
    else:
        target.write_bytes(file.content)
        target.chmod(0o755 if file.mode & stat.S_IXUSR else 0o644)
        os.utime(target, (PRISTINE_TIME, PRISTINE_TIME))
    return True


def _link_within_copy(root: Path, path: str, destination: str) -> str:
    """A link into the checkout becomes relative, and a link out of it absolute."""
    folder = (root / path).parent
    for end in (os.path.normpath(folder / destination), os.path.realpath(folder / destination)):
        if Path(end).is_relative_to(root):
            return os.path.relpath(end, folder)
    return end
