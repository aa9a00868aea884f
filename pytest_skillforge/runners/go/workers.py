"""A copy with two servers in it: one builds, and one runs what was built.

Only the first can reach the build cache, and it runs none of the repository's code. The second
sees just the binaries of the changes that it is judging.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, disk_errors
from pytest_skillforge.repo import Changes
from pytest_skillforge.runners.python.events import GuestMessage
from pytest_skillforge.runners.python.workers import GuestConnection
from pytest_skillforge.sandbox.protocol import Access
from pytest_skillforge.sandbox.session import SandboxSession

_SECONDS_TO_START = 300
_SECONDS_OF_GRACE = 10  # a server keeps the deadline; this is for one that is stuck


class GoWorker:
    """Used by one thread at a time."""

    def __init__(self, session: SandboxSession, building: Access) -> None:
        self._session = session
        self._copy = session.new_copy()
        self._binaries = session.new_folder()
        self._access = building, Access(readable=(self._binaries,))
        self._servers: list[GuestConnection] = []
        self._changes: Changes = {}
        with disk_errors():
            self._binaries.mkdir()

    @contextlib.contextmanager
    def changed(self, changes: Changes) -> Iterator[None]:
        self._changes = changes
        if self._servers:
            self._copy.apply(changes)
        yield
        with disk_errors():
            for it in self._binaries.iterdir():
                it.unlink()
        if not self._copy.reset():
            self._stop()

    def hold(self, binary: Path) -> str:
        """Where the tests find it, until the changes are undone."""
        link = self._binaries / binary.name
        with disk_errors(), contextlib.suppress(FileExistsError):
            os.link(binary, link)
        return str(link)

    def ask(self, request: GuestMessage) -> GuestMessage | None:
        """None if the server did not survive."""
        if not self._servers:
            self._start()
        server = self._servers["test" in request]
        server.send(request)
        run = server.receive(("done",), request["seconds"] + _SECONDS_OF_GRACE)
        if "done" not in run.events:
            self._stop()
        return run.events.get("done")

    def _start(self) -> None:
        self._copy.forget()
        module = ["skillforge_guest.go.server"]
        self._servers = [
            GuestConnection(self._session, self._copy, "", module, it) for it in self._access
        ]
        for server in self._servers:
            if "ready" not in (run := server.receive(("ready",), _SECONDS_TO_START)).events:
                raise SkillForgeError(
                    f"Cannot start `go` in the sandbox:\n{run.output.strip()[-1000:]}",
                    "Run `skillforge-synth doctor`, or choose another --sandbox.",
                )
        self._copy.adopt()
        self._copy.apply(self._changes)

    def _stop(self) -> None:
        servers, self._servers = self._servers, []
        for it in servers:
            it.close()
