"""A fork for each request, and the reasons why this process may not be fit to fork."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import random
import signal
import stat
import sys
import threading
import time

from ..reaper import adopt_orphans, end_children, exit_code_of
from .channel import Channel


class Forker:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._inherited = {_identity(number) for number in _descriptors()}
        self._offsets: dict[int, int] = {}

    def prepare_to_fork(self) -> str | None:
        """Take the present state as what every fork starts from, or say why it cannot be."""
        if sys.platform != "linux":
            return "forking is not safe on this platform"
        if threading.active_count() > 1 or len(os.listdir("/proc/self/task")) > 1:
            return "threads are running"
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            return "a child process is running"
        self._offsets.clear()
        for number in _descriptors():
            mode = os.fstat(number).st_mode
            if stat.S_ISREG(mode):
                self._offsets[number] = os.lseek(number, 0, os.SEEK_CUR)
            elif not stat.S_ISCHR(mode) and _identity(number) not in self._inherited:
                return "a socket or pipe is open"
        adopt_orphans()
        gc.freeze()  # a collection in a fork would copy every page
        return None

    def fork(self, seconds: float) -> bool:
        """True in the child. In the parent, False once the child and all it started are gone."""
        seed = random.getstate()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        child = os.fork()
        if child == 0:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            os.setpgid(0, 0)
            random.setstate(seed)  # a fork reseeds it, and a conftest may have chosen the seed
            importlib.invalidate_caches()
            return True
        exit_code = _wait(child, seconds)
        end_children(child)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._rewind()
        self._channel.send("ended", exit_code=exit_code)
        return False

    def _rewind(self) -> None:
        """Open files share their position with the child. Nameless ones hold captured output."""
        for number, offset in self._offsets.items():
            with contextlib.suppress(OSError):
                os.lseek(number, offset, os.SEEK_SET)
                if os.fstat(number).st_nlink == 0:
                    os.ftruncate(number, offset)


def limit_processor_time(seconds: float) -> float:
    """Have the kernel end the process after this much processor time, whatever it is stuck in.

    0 lifts the limit. Returns what was left of the one before.
    """
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    return signal.setitimer(signal.ITIMER_PROF, seconds)[0]


def _wait(child: int, seconds: float) -> int | None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        signal.sigtimedwait([signal.SIGCHLD], left)
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return exit_code_of(status)
    return None


def _descriptors() -> list[int]:
    folder = "/proc/self/fd"
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [int(name) for name in names if os.path.lexists(f"{folder}/{name}")]


def _identity(number: int) -> tuple[int, int]:
    status = os.fstat(number)
    return status.st_dev, status.st_ino
