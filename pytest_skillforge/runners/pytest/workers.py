"""Workers: each is a copy with pytest running in it, used by one thread at a time."""

from collections.abc import Sequence

from pytest_skillforge.runners.pytest.connection import GuestConnection
from pytest_skillforge.runners.pytest.events import GuestMessage, Run, RunRequest
from pytest_skillforge.sandbox.bytecode import Bytecode
from pytest_skillforge.sandbox.session import SandboxSession
from pytest_skillforge.sandbox.working_copy import new_stamp

_SECONDS_TO_COLLECT = 300
_SECONDS_OF_GRACE = 10  # a server keeps its forks' deadlines; this is for a server that is stuck
_RESTARTS = 5


class Declined(Exception):
    """This worker cannot give a sound verdict on the request. A `permanent` one never will."""

    def __init__(self, reason: str, *, permanent: bool = False) -> None:
        super().__init__(reason)
        self.permanent = permanent


class ColdWorker:
    """A new process for each request."""

    def __init__(
        self, session: SandboxSession, bytecode: Bytecode, arguments: Sequence[str]
    ) -> None:
        self._session = session
        self._bytecode = bytecode
        self._arguments = arguments
        self._copy = session.new_copy()

    def run(self, request: RunRequest) -> Run:
        self._copy.apply(request.changes)
        root = self._session.sandbox.root_of(self._copy.root)
        changed = [root / path for path in request.changes]
        access = self._bytecode.access(trusted=not changed, hiding=changed)
        runner = GuestConnection(self._session, self._copy, "fresh", self._arguments, access)
        seconds = request.limits.with_startup()
        runner.send(request.message(seconds))
        run = runner.receive(("done",), seconds)
        runner.close()
        self._copy.reset()
        return run


class ForkWorker(ColdWorker):
    """Forks from a pytest that has loaded nothing of the repository."""

    mode = "early"

    def __init__(
        self, session: SandboxSession, bytecode: Bytecode, arguments: Sequence[str]
    ) -> None:
        super().__init__(session, bytecode, arguments)
        self._server: GuestConnection | None = None
        self._collected: set[str] = set()
        self._restarts_left: float = _RESTARTS  # each sound run adds a little back

    def run(self, request: RunRequest) -> Run:
        server = self._running_server()
        self._copy.apply(request.changes)
        return self._fork(server, request.message(request.limits.with_startup()))

    def _running_server(self) -> GuestConnection:
        if self._server is None or not self._server.alive:
            if self._restarts_left <= 0:
                raise Declined("the tests keep undoing what was set up for them", permanent=True)
            self._copy.forget()
            self._collected.clear()
            access = self._bytecode.access(trusted=False)
            self._server = GuestConnection(
                self._session, self._copy, self.mode, self._arguments, access
            )
            self._await_ready(self._server)
        return self._server

    def _await_ready(self, server: GuestConnection) -> None:
        ready = server.receive(("ready",), _SECONDS_TO_COLLECT).events.get("ready")
        if refusal := ready["refusal"] if ready else "the server did not start":
            server.close()
            raise Declined(refusal, permanent=True)
        self._copy.adopt()

    def _fork(self, server: GuestConnection, message: GuestMessage) -> Run:
        server.send(message)
        run = server.receive(("ended", "declined"), message["seconds_limit"] + _SECONDS_OF_GRACE)
        if "declined" in run.events:
            raise Declined(run.events["declined"]["reason"])
        if server.alive and self._copy.reset():
            self._restarts_left = min(self._restarts_left + 0.25, _RESTARTS)
        else:
            server.close()
            self._restarts_left -= 1
        if "ended" not in run.events:
            raise Declined("the server did not survive the run")
        return run


class WarmWorker(ForkWorker):
    """Forks after collection, and swaps the changed functions in."""

    mode = "warm"

    def run(self, request: RunRequest) -> Run:
        server = self._running_server()
        if tests := [test for test in request.tests or () if test not in self._collected]:
            self._collected.update(tests)
            server.send({"collect": tests})
            self._await_ready(server)
        contents = {path: (it or b"").decode("latin-1") for path, it in request.changes.items()}
        message = request.message(request.limits.seconds)
        run = self._fork(server, message | {"contents": contents, "stamp": new_stamp()})
        run.warm = True
        return run
