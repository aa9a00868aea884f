"""What one container sees of the host, and what of its image it does not see."""

import os
from pathlib import Path

from docker.types import Mount

from pytest_skillforge.base.scratch import remove


class Binds:
    def __init__(self, blanks: Path) -> None:
        """`blanks` holds an empty `folder` and an empty `file`."""
        self._blanks = blanks
        self._binds: dict[Path, tuple[Path, bool]] = {}

    def place(self, source: Path, at: Path, *, writable: bool = False) -> None:
        if source.exists():
            self._binds[at] = source.resolve(), writable

    def blank(self, at: Path, *, is_folder: bool) -> None:
        # Not a tmpfs: Podman fills one with what it covers.
        self.place(self._blanks / ("folder" if is_folder else "file"), at)

    def hide(self, path: Path) -> None:
        """A path of the host, wherever it would show."""
        if os.path.exists(path):
            real = path.resolve()
            for at, (source, _) in list(self._binds.items()):
                if real.is_relative_to(source):
                    inside = at / real.relative_to(source)
                    if self._around(inside, itself=True) == at:
                        self.blank(inside, is_folder=real.is_dir())

    def covers(self, at: Path) -> bool:
        return self._around(at, itself=True) is not None

    def mounts(self) -> list[Mount]:
        mounts = []
        for at, (source, writable) in sorted(self._binds.items()):
            outer = self._around(at)
            if outer and self._binds[outer][0].is_relative_to(self._blanks):
                continue
            if outer and self._binds[outer][1]:
                _make_mount_point(self._binds[outer][0], at.relative_to(outer), source.is_dir())
            mounts.append(Mount(str(at), str(source), "bind", read_only=not writable))
        return mounts

    def _around(self, at: Path, *, itself: bool = False) -> Path | None:
        return next((it for it in (at, *at.parents)[not itself :] if it in self._binds), None)


def _make_mount_point(folder: Path, path: Path, is_folder: bool) -> None:
    """Left to the engine, it would belong to root. A link that a command left is replaced."""
    for depth, name in enumerate(path.parts, 1):
        folder /= name
        wants_folder = is_folder or depth < len(path.parts)
        if folder.is_symlink() or not folder.exists() or folder.is_dir() != wants_folder:
            remove(folder)
            folder.mkdir() if wants_folder else folder.touch()
