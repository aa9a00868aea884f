"""Talking to one verdict runner over its stdin and stdout."""

import contextlib
import json
import secrets
import time
from collections import deque
from collections.abc import Sequence

from pytest_skillforge.runners.pytest.events import GuestMessage, Run
from pytest_skillforge.sandbox.output import BoundedOutput
from pytest_skillforge.sandbox.protocol import Access
from pytest_skillforge.sandbox.session import SandboxSession
from pytest_skillforge.sandbox.working_copy import WorkingCopy

_LONGEST_LINE = 2**24


class GuestConnection:
    def __init__(
        self,
        session: SandboxSession,
        copy: WorkingCopy,
        mode: str,
        arguments: Sequence[str],
        access: Access,
    ) -> None:
        self._session = session
        self._mark = secrets.token_hex(8)
        # Messages name the checkout, not one copy among several.
        roots = (session.sandbox.root_of(copy.root), session.snapshot.root)
        self._copy_path, self._checkout_path = [
            json.dumps(str(root))[1:-1].encode() for root in roots
        ]
        self._lines: deque[bytes] = deque()
        self._partial = b""
        self.alive = True
        command = [session.sandbox.layout.python, "-m", "skillforge_guest.verdicts"]
        self._process = session.start(command, copy, access)
        self.send({"mode": mode, "mark": self._mark, "arguments": arguments})

    def send(self, message: GuestMessage) -> None:
        self._process.send(json.dumps(message).encode() + b"\n")

    def receive(self, until: tuple[str, ...], seconds: float) -> Run:
        """Events up to one of those named. Without one in time, the runner is stopped."""
        run, output = Run(), BoundedOutput()
        deadline = time.monotonic() + seconds
        while self.alive and not any(name in run.events for name in until):
            if self._lines:
                self._read(self._lines.popleft(), run, output)
                continue
            left = deadline - time.monotonic()
            piece = self._process.receive(left) if left > 0 else None
            if piece:
                *lines, self._partial = (self._partial + piece).split(b"\n")
                self._lines.extend(filter(None, lines))
                self._partial = self._partial[-_LONGEST_LINE:]
            else:
                exit_code = self.close()
                run.exit_code = None if piece is None else exit_code
                output.add(self._partial)
        if "ended" in run.events:
            run.exit_code = run.events["ended"]["exit_code"]
        run.output = output.text()
        return run

    def close(self) -> int:
        self.alive = False
        return self._session.release(self._process)

    def _read(self, line: bytes, run: Run, output: BoundedOutput) -> None:
        if line.startswith(self._mark.encode()):
            with contextlib.suppress(ValueError):  # torn by something that a test printed
                event = line[len(self._mark) :].replace(self._copy_path, self._checkout_path)
                run.add(json.loads(event))
        else:
            output.add(line + b"\n")
