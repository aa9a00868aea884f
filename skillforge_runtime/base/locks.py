"""A lock between processes that the system releases when its holder dies."""

import os
import sys
import time


class FileLock:
    """Raises TimeoutError after `patience` seconds, and OSError where it cannot be written."""

    def __init__(self, path: str, patience: float) -> None:
        self._path = path
        self._patience = patience

    def __enter__(self) -> None:
        flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0)
        self._descriptor = os.open(self._path, flags, 0o666)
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
