"""Workers: each is a copy with the test runner running in it, used by one thread at a time."""

import contextlib
import json
import os
import secrets
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_skillforge.runners.python.events import GuestMessage, Run, RunRequest
from pytest_skillforge.runners.python.late_imports import LateImports
from pytest_skillforge.sandbox.bytecode import Bytecode
from pytest_skillforge.sandbox.process import BoundedOutput, finish
from pytest_skillforge.sandbox.protocol import Access
from pytest_skillforge.sandbox.session import SandboxSession
from pytest_skillforge.sandbox.working_copy import WorkingCopy, new_stamp

_SECONDS_TO_COLLECT = 300
_SECONDS_OF_GRACE = 10  # a server keeps its forks' deadlines; this is for a server that is stuck
_RESTARTS = 5
_LONGEST_LINE = 2**24


class GuestConnection:
    """Talks to one verdict runner over its stdin and stdout."""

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
        self._copy_path, self._checkout_path = (json.dumps(str(it))[1:-1].encode() for it in roots)
        self._lines: deque[bytes] = deque()
        self._partial = b""
        self.alive = True
        module, *arguments = arguments
        command = [session.sandbox.layout.python, "-m", module]
        self._process = session.start(command, copy, access)
        setup = {"mode": mode, "mark": self._mark, "arguments": arguments}
        self.send(setup | {"worker": copy.scratch.name})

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


class Declined(Exception):
    """This worker cannot give a sound verdict on the request. A `permanent` one never will."""

    def __init__(self, reason: str, *, permanent: bool = False) -> None:
        super().__init__(reason)
        self.permanent = permanent


@dataclass(eq=False)
class ColdWorker:
    """A new process for each request."""

    _session: SandboxSession
    _copy: WorkingCopy
    _bytecode: Bytecode
    _arguments: Sequence[str]
    _late_imports: LateImports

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

    def compile_everything(self) -> None:
        """Writes bytecode, and runs none of it."""
        command = [self._session.sandbox.layout.python, "-m", "compileall", "-qq", "-i", "-"]
        paths = (it for it in self._session.snapshot.paths if it.endswith(".py"))
        root = self._session.sandbox.root_of(self._copy.root)
        process = self._session.start(command, self._copy, self._bytecode.access(trusted=True))
        process.send(os.fsencode("".join(f"{root / it}\n" for it in paths)))
        finish(process, _SECONDS_TO_COLLECT)
        self._session.release(process)


@dataclass(eq=False)
class ForkWorker(ColdWorker):
    """Forks from a runner that has loaded nothing of the repository."""

    mode = "early"
    _server: GuestConnection | None = None
    _collected: set[str] = field(default_factory=set)
    _preloaded: int = 0
    _restarts_left: float = _RESTARTS  # each sound run adds a little back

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
            self._preloaded = 0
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
        if not (ready and ready.get("unchanged")):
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
        tests = [test for test in request.tests or () if test not in self._collected]
        late = self._late_imports
        modules = late.common[self._preloaded :] if late.is_safe else []
        if tests or modules:
            self._collected.update(tests)
            self._preloaded += len(modules)
            server.send({"collect": tests, "modules": modules})
            try:
                self._await_ready(server)
            except Declined as refusal:
                if modules:  # one may have started a thread: the next server does without
                    late.is_safe = refusal.permanent = False
                raise
        contents = {path: (it or b"").decode("latin-1") for path, it in request.changes.items()}
        message = request.message(request.limits.seconds)
        run = self._fork(server, message | {"contents": contents, "stamp": new_stamp()})
        run.warm = True
        late.note(request.files[0], run.events.get("done", {}).get("imported", ()))
        return run
