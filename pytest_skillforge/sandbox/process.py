"""Running a command on this machine, and collecting the output of one in any sandbox."""

import contextlib
import os
import selectors
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.guest import reaper
from pytest_skillforge.sandbox.protocol import Execution, Process

_SECONDS_TO_STOP = 10
_KEPT_BYTES = 50_000  # at each end


class HostProcess:
    """Runs under a supervisor that leaves none of its descendants behind."""

    def __init__(
        self, command: Sequence[str], folder: Path, variables: Mapping[str, str], memory_mb: int
    ) -> None:
        """A `memory_mb` of 0 sets no limit."""
        lifeline, held = os.pipe()
        self._lifeline = open(held, "wb", buffering=0)  # noqa: SIM115
        supervisor = [sys.executable, "-ISB", reaper.__file__, str(lifeline), str(memory_mb << 20)]
        try:
            self._process = subprocess.Popen(
                [*supervisor, *command],
                cwd=folder,
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                pass_fds=[lifeline],
                start_new_session=True,
            )
        except OSError as error:
            self._lifeline.close()
            raise SkillForgeError(
                f"Cannot start {command[0]}: {error}.", "Try again with fewer --jobs."
            ) from None
        finally:
            os.close(lifeline)
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        os.set_blocking(self._input.fileno(), False)
        self._unsent = memoryview(b"")
        self._closing = False
        self._using_pipes = threading.Lock()

    def send(self, data: bytes) -> None:
        self._unsent = memoryview(bytes(self._unsent) + data)

    def close_input(self) -> None:
        self._closing = True

    def receive(self, timeout: float) -> bytes | None:
        deadline = time.monotonic() + timeout
        with self._using_pipes:
            while not self._output.closed:
                self._write_some()
                with selectors.PollSelector() as selector:
                    selector.register(self._output, selectors.EVENT_READ)
                    if self._unsent:
                        selector.register(self._input, selectors.EVENT_WRITE)
                    ready = selector.select(max(deadline - time.monotonic(), 0))
                if any(key.fileobj is self._output for key, _ in ready):
                    return os.read(self._output.fileno(), 1 << 16)
                if not ready:
                    return None
        return b""

    def stop(self) -> int:
        self._lifeline.close()
        try:
            code = self._process.wait(_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self._process.kill()
            code = self._process.wait()
        with self._using_pipes:
            self._input.close()
            self._output.close()
        return code if code >= 0 else 128 - code

    def _write_some(self) -> None:
        try:
            with contextlib.suppress(BlockingIOError):
                while self._unsent:
                    self._unsent = self._unsent[os.write(self._input.fileno(), self._unsent) :]
        except (BrokenPipeError, ValueError):
            self._unsent = memoryview(b"")
        if self._closing and not self._unsent:
            self._input.close()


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
