"""Asking Linux which folders a run changed. To look at all of Django's takes longer than a test."""

import contextlib
import ctypes
import os
import struct
import sys
import weakref
from collections.abc import Collection
from pathlib import Path

_EVENT = struct.Struct("iIII")  # of inotify: watch, mask, cookie, length of the name that follows
_CHANGES = 0x3CE  # an entry is modified, closed after writing, moved, made or deleted, or chmod
_GONE = 0xC00  # the watched folder itself is deleted or moved
_LOST = _GONE | 0xE000  # or it is unmounted, or events were dropped
_ONLY_A_REAL_FOLDER = 0x03000000
_MOST_COPIES = 32  # all programs of a user draw on one allowance of watches


class FolderWatch:
    """It misses only a write through a new hard link. Once it has failed, it knows nothing."""

    def __init__(self) -> None:
        self._folders: dict[int, str] = {}
        self._descriptor = self._allowed = -1
        if sys.platform == "linux":
            with contextlib.suppress(OSError, AttributeError):
                limit = Path("/proc/sys/fs/inotify/max_user_watches").read_bytes()
                self._allowed = int(limit) // _MOST_COPIES
                self._libc = ctypes.CDLL(None)
                self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._close = weakref.finalize(self, _close, self._descriptor)
        self.is_lost = False  # a new watch would do better

    def cover(self, folders: Collection[str]) -> None:
        if len(folders) > self._allowed:
            self.close()
        for folder in set(folders).difference(self._folders.values()):
            if self._descriptor < 0:
                return
            mask = _CHANGES | _GONE | _ONLY_A_REAL_FOLDER
            number = self._libc.inotify_add_watch(self._descriptor, os.fsencode(folder), mask)
            self._folders[number] = folder
            if number < 0:
                self.close()

    def changed(self) -> set[str] | None:
        """The folders whose entries changed since the last call, or None if that is not known."""
        found: set[str] = set()
        while self._descriptor >= 0:
            try:
                events, offset = os.read(self._descriptor, 2**16), 0
            except BlockingIOError:
                return found
            while offset < len(events):
                number, mask, _, length = _EVENT.unpack_from(events, offset)
                offset += _EVENT.size + length
                if mask & _LOST:
                    self.is_lost = True
                    self.close()
                    break
                found.add(self._folders[number])
        return None

    def close(self) -> None:
        self._descriptor = -1
        self._close()


def _close(descriptor: int) -> None:
    if descriptor >= 0:
        os.close(descriptor)
