"""Running one command to its end, the same way in every sandbox."""

import time

from pytest_skillforge.sandbox.protocol import Execution, Process

_KEPT_BYTES = 50_000  # at each end


class BoundedOutput:
    """The start and the end of a stream of any length."""

    def __init__(self) -> None:
        self._head = b""
        self._tail = b""
        self._cut = 0

    def add(self, piece: bytes) -> None:
        room = _KEPT_BYTES - len(self._head)
        self._head += piece[:room]
        tail = self._tail + piece[room:]
        self._cut += max(len(tail) - _KEPT_BYTES, 0)
        self._tail = tail[-_KEPT_BYTES:]

    def text(self) -> str:
        mark = f"\n[... {self._cut:,} bytes cut ...]\n".encode() if self._cut else b""
        return (self._head + mark + self._tail).decode(errors="replace")


def finish(process: Process, timeout: float) -> Execution:
    """Nothing of the process is left running afterwards, however this ends."""
    started = time.monotonic()
    output = BoundedOutput()
    ended = False
    try:
        process.close_input()
        while not ended and (left := started + timeout - time.monotonic()) > 0:
            piece = process.receive(min(left, 3600))
            output.add(piece or b"")
            ended = piece == b""
    finally:
        exit_code = process.stop()
    return Execution(exit_code if ended else None, output.text(), time.monotonic() - started)
