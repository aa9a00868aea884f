"""One command in a container of its own, under `guest/container/supervise.py`."""

import contextlib
import queue
import re
import socket
import threading
from collections.abc import Sequence
from typing import Any

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.sandbox.docker.engine import Engine
from pytest_skillforge.sandbox.interpreter import guest_script

_HEARTBEAT_SECONDS = 5
HEARTBEAT_TIMEOUT = 120
_KILLED = 137
_END_OF_INPUT = (-1).to_bytes(4, "big", signed=True)
_STDOUT = 1


def supervised(python: str, command: Sequence[str], memory_mb: int) -> list[str]:
    limits = str(memory_mb << 20), str(HEARTBEAT_TIMEOUT)
    return [python, "-ISB", "-c", guest_script("container/supervise.py"), *limits, *command]


class ContainerProcess:
    def __init__(self, engine: Engine, container: str) -> None:
        """Starts the container, and removes it if that fails."""
        self._engine = engine
        self._container = container
        self._unsent: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        # Bounded, so that a flood of output waits in the container and not in our memory.
        self._received: queue.Queue[bytes] = queue.Queue(64)
        self._status = b""
        self._ended = False
        self._stopped = threading.Event()
        self._stopping = threading.Lock()
        streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
        with contextlib.ExitStack() as undo:
            undo.callback(engine.remove, container)
            self._attached: Any = engine.client.api.attach_socket(container, params=streams)
            self._socket: socket.socket = getattr(self._attached, "_sock", self._attached)
            undo.callback(self._close)
            self._socket.settimeout(None)
            engine.client.api.start(container)
            self._threads = [
                threading.Thread(target=it, daemon=True) for it in (self._read, self._write)
            ]
            for thread in self._threads:
                thread.start()
            undo.pop_all()

    def send(self, data: bytes) -> None:
        self._unsent.put(len(data).to_bytes(4, "big") + data)

    def close_input(self) -> None:
        self._unsent.put(_END_OF_INPUT)

    def receive(self, timeout: float) -> bytes | None:
        if self._ended or self._stopped.is_set():
            return b""
        try:
            piece = self._received.get(timeout=max(timeout, 0))
        except queue.Empty:
            return None
        self._ended = not piece
        if self._ended and self._exit_code() is None and not self._stopped.is_set():
            self._check_engine()
        return piece

    def stop(self) -> int:
        with self._stopping:
            if not self._stopped.is_set():
                self._stopped.set()
                with contextlib.suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
                self.send(b"")
                for thread in self._threads:
                    thread.join()
                self._close()
                self._engine.remove(self._container)
                with contextlib.suppress(queue.Full):
                    self._received.put_nowait(b"")
        code = self._exit_code()
        return _KILLED if code is None else code

    def _exit_code(self) -> int | None:
        said = re.search(rb"\nexit (\d{1,3})\n$", self._status)
        return int(said[1]) if said else None

    def _check_engine(self) -> None:
        """An engine that went away must not pass for a test that crashed."""
        try:
            self._engine.client.ping()
        except OSError:
            raise SkillForgeError(
                "The Docker engine stopped during a run.",
                "Start it, then run the same command again to carry on.",
            ) from None

    def _read(self) -> None:
        with contextlib.suppress(OSError), self._socket.makefile("rb") as stream:
            while len(header := stream.read(8)) == 8:
                piece = stream.read(int.from_bytes(header[4:], "big"))
                if header[0] != _STDOUT:
                    self._status = (self._status + piece)[-100:]
                elif piece:
                    self._pass_on(piece)
        self._pass_on(b"")

    def _pass_on(self, piece: bytes) -> None:
        while not self._stopped.is_set():
            with contextlib.suppress(queue.Full):
                return self._received.put(piece, timeout=0.05)
        return None

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            while not self._stopped.is_set():
                try:
                    self._socket.sendall(self._unsent.get(timeout=_HEARTBEAT_SECONDS))
                except queue.Empty:
                    self.send(b"")

    def _close(self) -> None:
        with contextlib.suppress(OSError, ValueError, AttributeError):
            self._attached._response.close()
        self._attached.close()
        self._socket.close()
