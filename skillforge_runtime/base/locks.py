"""A lock between processes that the system releases when its holder dies."""

import os
import sys
import time

from skillforge_runtime.base.paths import open_no_link


class FileLock:
    """Raises TimeoutError after `patience` seconds, and OSError where it cannot be written."""

    def __init__(self, path: str, patience: float) -> None:
        self._path = path
        self._patience = patience

    def __enter__(self) -> None:
        self._descriptor = open_no_link(self._path, os.O_RDWR | os.O_CREAT)
        deadline = time.monotonic() + self._patience
        try:
            while not _try_lock(self._descriptor):
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"another process holds {self._path}")
                time.sleep(0.005)
        except BaseException:
            os.close(self._descriptor)
            raise

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)


def needs_builder(cache: str) -> bool:
    """Whether to start a builder for a cache folder: none is running, and it can be written."""
    try:
        with FileLock(os.path.join(cache, "lock"), patience=0):
            return True
    except FileNotFoundError:
        return os.access(os.path.dirname(cache), os.W_OK)
    except OSError:
        return False


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
