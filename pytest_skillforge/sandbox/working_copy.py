"""A working copy of a snapshot, which can be put back as it was between runs."""

import itertools
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from pytest_skillforge.base import SkillForgeError, disk_errors, remove
from pytest_skillforge.repo import PRISTINE_TIME, Changes, Snapshot
from pytest_skillforge.sandbox.folder_watch import FolderWatch
from pytest_skillforge.sandbox.stand_in_git import USER_SETTINGS

Signature = tuple[int, ...]

_stamps = itertools.count(PRISTINE_TIME + 1)


def new_stamp() -> int:
    """A unique modification time: Python validates bytecode by size and whole second."""
    return next(_stamps)


def signature_of(status: os.stat_result) -> Signature:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


class WorkingCopy:
    """`root` stands in for the checkout; `scratch` holds the home and temporary folders."""

    def __init__(
        self, folder: Path, snapshot: Snapshot, supplements: Mapping[str, Path], start: Changes
    ) -> None:
        """`start` is written like any other file, so that nothing on disk singles it out."""
        self.scratch = folder
        self.root = folder / "copy" / (snapshot.root.name or "root")
        origins: dict[str, Path | bytes | None] = {
            **supplements,
            **{path: snapshot.tree / path for path in snapshot.paths},
            **{_checked(path): content for path, content in start.items()},
        }
        self._origins = {
            f"{self.root}/{path}": origin
            for path, origin in sorted(origins.items())
            if origin is not None
        }
        self._snapshot = snapshot
        self._known: dict[str, dict[str, Signature]] = {}  # folder -> name -> signature
        self._adopted: set[str] = set()
        self._watch: FolderWatch | None = None
        with disk_errors():
            for made in (self.root, folder / "tmp", folder / "home", folder / "shm"):
                made.mkdir(parents=True)
            for _, neighbours in itertools.groupby(self._origins, os.path.dirname):
                paths = list(neighbours)
                self._make_parents(Path(paths[0]))
                for path in paths:
                    self._restore(path)
            self._origins[f"{folder}/home/.gitconfig"] = USER_SETTINGS
            self._restore(f"{folder}/home/.gitconfig")
            self._learn(str(folder), None)
        self._adopted.clear()

    def apply(self, changes: Changes) -> None:
        stamp = new_stamp()
        with disk_errors():
            for path, content in changes.items():
                target = self.root / _checked(path)
                self._make_parents(target)
                remove(target)
                if content is not None:
                    self._write(target, content, stamp)

    def adopt(self) -> None:
        """Keep what a server has made so far, such as mount points: its forks count on them."""
        self._learn(str(self.scratch), self._changed_folders())
        self._watch = self._watch or FolderWatch()  # many short runs will follow
        self._keep_watching()

    def reset(self) -> bool:
        """Undo a run. False when it harmed something adopted, which cannot be put back."""
        with disk_errors():
            is_intact = self._reset(str(self.scratch), self._changed_folders())
        self._keep_watching()
        return is_intact

    def forget(self) -> None:
        """Undo what was adopted too."""
        for path in self._adopted:
            folder, name = os.path.split(path)
            self._known.get(folder, {}).pop(name, None)
            if path in self._origins and folder in self._known:
                self._known[folder][name] = ()
            self._known.pop(path, None)
        self._adopted.clear()
        self._watch = None
        self.reset()

    def _changed_folders(self) -> set[str] | None:
        """With those above them. None stands for all."""
        changed = self._watch.changed() if self._watch else None
        return changed and changed | {str(above) for it in changed for above in Path(it).parents}

    def _keep_watching(self) -> None:
        if self._watch and self._watch.is_lost:
            self._watch = FolderWatch()
        if self._watch:
            self._watch.cover(self._known.keys())

    def _learn(self, folder: str, only: set[str] | None) -> None:
        known = self._known.setdefault(folder, {})
        for entry, signature in _entries(folder):
            is_folder = stat.S_ISDIR(signature[0])
            if entry.name not in known or (known[entry.name] != signature and not is_folder):
                known[entry.name] = signature
                self._adopted.add(entry.path)
            if is_folder and (only is None or entry.path in only or entry.path not in self._known):
                self._learn(entry.path, only)

    def _reset(self, folder: str, only: set[str] | None) -> bool:
        known = self._known[folder]
        present = {entry.name: signature for entry, signature in _entries(folder)}
        intact = True
        if present != known:
            for name in present.keys() - known.keys():
                remove(f"{folder}/{name}")
            for name in [name for name in known if present.get(name) != known[name]]:
                path = f"{folder}/{name}"
                if len(known[name]) == len(present.get(name, ())) == 1:
                    os.chmod(path, known[name][0])  # the same folder: it may be mounted somewhere
                    continue
                remove(path)
                intact &= path not in self._adopted and path != str(self.root)
                if path in self._known:
                    os.mkdir(path)
                elif path in self._origins:
                    self._restore(path)
                else:
                    del known[name]
                    continue
                known[name] = signature_of(os.lstat(path))
        for name, signature in known.items():
            if len(signature) == 1 and (only is None or f"{folder}/{name}" in only):
                intact &= self._reset(f"{folder}/{name}", only)
        return intact

    def _restore(self, path: str) -> None:
        origin = self._origins[path]
        if isinstance(origin, bytes):
            self._write(Path(path), origin, PRISTINE_TIME)
        elif origin.is_symlink() and origin.is_relative_to(self._snapshot.tree):
            os.symlink(os.readlink(origin), path)
        else:
            shutil.copy(origin, path)
            os.utime(path, (PRISTINE_TIME, PRISTINE_TIME))

    def _write(self, target: Path, content: bytes, stamp: int) -> None:
        target.write_bytes(content)
        original = self._snapshot.tree / os.path.relpath(target, self.root)
        target.chmod(original.stat().st_mode if original.is_file() else 0o644)
        os.utime(target, (stamp, stamp))

    def _make_parents(self, target: Path) -> None:
        """A link or a file in the way is replaced: a link might lead out of the copy."""
        folder = self.root
        for name in target.relative_to(self.root).parts[:-1]:
            folder /= name
            if folder.is_symlink() or not folder.is_dir():
                remove(folder)
                folder.mkdir()


def _entries(folder: str) -> Iterator[tuple[os.DirEntry[str], Signature]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            yield entry, signature_of(entry.stat(follow_symlinks=False))


def _checked(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or parts[0] == "/" or ".." in parts or "\0" in path:
        raise SkillForgeError(
            f"A change names {path!r}, which is outside the repository.",
            "Paths in a patch must start from the repository's root.",
        )
    return "/".join(parts)
