"""Ending every descendant of this process, and a supervisor that does so for one command.

As a script: reaper.py LIFELINE_FD MEMORY_BYTES COMMAND...
The command ends when the lifeline's other end is closed, which a kill of its holder does too.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import sys

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """A descendant that outlives its parent becomes our child, so it cannot slip away."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_children(leader: int) -> None:
    """Kill the process group of `leader`, then every child, until none is left."""
    with contextlib.suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for child in _children():
                    for kill in (os.killpg, os.kill):
                        with contextlib.suppress(OSError):
                            kill(child, signal.SIGKILL)
                select.select([], [], [], 0.002)


def exit_code_of(status: int) -> int:
    return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def _exec(command: list[str], memory: int) -> None:
    import resource

    os.setsid()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sized = (resource.RLIMIT_DATA, resource.RLIMIT_FSIZE) if memory else ()
    for kind, limit in {resource.RLIMIT_CORE: 0, **dict.fromkeys(sized, memory)}.items():
        with contextlib.suppress(ValueError, OSError):  # a lower limit is in force already
            resource.setrlimit(kind, (limit, limit))
    try:
        os.execvp(command[0], command)
    except OSError as error:
        os.write(2, os.fsencode(f"{command[0]}: {error.strerror}\n"))
    os._exit(127)


def _supervise(lifeline: int, memory: int, command: list[str]) -> int:
    adopt_orphans()
    os.set_inheritable(lifeline, False)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    child = os.fork()
    if child == 0:
        _exec(command, memory)
    try:
        while lifeline not in select.select([lifeline, woken], [], [])[0]:
            if set(os.read(woken, 4096)) != {signal.SIGCHLD}:
                break
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    return exit_code_of(ended[1])
        return 128 + signal.SIGKILL
    finally:
        end_children(child)


if __name__ == "__main__":
    os._exit(_supervise(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
