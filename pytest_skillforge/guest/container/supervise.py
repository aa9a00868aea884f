"""A container's first process: supervise.py MEMORY_BYTES HEARTBEAT_TIMEOUT COMMAND...

The kernel ends every process of the container when this one exits. It exits when the command has,
when its stdin closes, or when SkillForge has been silent for too long.

Stdin holds frames: a signed 4-byte length, then that much input for the command. A length of 0 is
a heartbeat, and -1 ends the command's input. The command's exit code goes to stderr.

This text is passed on the container's command line, so it cannot import `reaper`.
"""

from __future__ import annotations

import contextlib
import os
import queue
import resource
import select
import signal
import sys
import threading


def _exec(command: list[str], memory: int, stdin: int) -> None:
    os.dup2(stdin, 0)
    os.dup2(1, 2)
    os.setsid()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # Beside the container's own limit: this one gives a MemoryError, which names the test.
    sized = (resource.RLIMIT_DATA, resource.RLIMIT_FSIZE) if memory else ()
    for kind, limit in {resource.RLIMIT_CORE: 0, **dict.fromkeys(sized, memory)}.items():
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(kind, (limit, limit))
    try:
        os.execvp(command[0], command)
    except OSError as error:
        os.write(2, os.fsencode(f"{command[0]}: {error.strerror}\n"))
    os._exit(127)


def _read(count: int, timeout: float) -> bytes:
    data = b""
    while len(data) < count:
        piece = os.read(0, count - len(data)) if select.select([0], [], [], timeout)[0] else b""
        if not piece:
            os._exit(128 + signal.SIGKILL)
        data += piece
    return data


def _listen(inbox: queue.SimpleQueue[bytes | None], timeout: float) -> None:
    while True:
        length = int.from_bytes(_read(4, timeout), "big", signed=True)
        if length:
            inbox.put(_read(length, timeout) if length > 0 else None)


def _feed(inbox: queue.SimpleQueue[bytes | None], descriptor: int) -> None:
    """Apart from listening, so that a command that reads nothing can still be stopped."""
    with contextlib.suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        while (data := inbox.get()) is not None:
            pipe.write(data)
            pipe.flush()


def _supervise(memory: int, timeout: float, command: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a first process gets only signals it handles
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        _exec(command, memory, reading)
    os.close(reading)
    inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(inbox, timeout), daemon=True).start()
    threading.Thread(target=_feed, args=(inbox, writing), daemon=True).start()
    while (ended := os.wait())[0] != child:
        pass
    code = os.waitstatus_to_exitcode(ended[1])
    os.write(2, b"\nexit %d\n" % (code if code >= 0 else 128 - code))
    os._exit(0)


if __name__ == "__main__":
    _supervise(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
