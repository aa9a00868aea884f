"""Temporary folders that are removed after any ending, a kill included."""

import contextlib
import logging
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

import filelock

from pytest_skillforge.base.errors import SkillForgeError

_PREFIX = "skillforge-run-"
_LOCK = "lock"
_LOCKED = "locked"  # appears once the lock is held, so that a sweep never takes a folder being made

log = logging.getLogger(__name__)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Make a private temporary folder, after removing those that killed runs left behind."""
    with disk_errors():
        _sweep()
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    lock = filelock.FileLock(folder / _LOCK, thread_local=False)
    try:
        with disk_errors():
            lock.acquire()
            (folder / _LOCKED).touch()
        yield folder
    finally:
        _discard(folder)
        lock.release()


def live_folders() -> list[Path]:
    """The temporary folders of every run on this machine. Each may hold a repository's copy."""
    return list(Path(tempfile.gettempdir()).resolve().glob(f"{_PREFIX}*"))


@contextlib.contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkillForgeError(
            f"Cannot write a temporary copy of the repository: {error}.",
            "Free some space, or set TMPDIR to a folder that has room.",
        ) from None


def remove(path: str | Path) -> None:
    """Remove a file or folder, whatever its permissions. Links are not followed."""
    try:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
    except (FileNotFoundError, NotADirectoryError):
        return
    try:
        shutil.rmtree(path)
    except OSError:
        os.chmod(path, 0o700)
        for name in os.listdir(path):
            remove(os.path.join(path, name))
        os.rmdir(path)


def _discard(folder: Path) -> None:
    try:
        # The lock goes last: a run killed while it tidies up is still swept by the next.
        for entry in folder.iterdir():
            if entry.name not in (_LOCK, _LOCKED):
                remove(entry)
        remove(folder)
    except FileNotFoundError:
        pass
    except OSError as error:
        log.warning("Cannot remove the temporary folder %s: %s.", folder, error)


def _sweep() -> None:
    for folder in live_folders():
        with contextlib.suppress(OSError):  # held by a live run, or somebody else's
            ours = folder.lstat().st_uid == os.getuid() and not folder.is_symlink()
            if ours and (folder / _LOCKED).exists():
                with filelock.FileLock(folder / _LOCK, timeout=0):
                    _discard(folder)
