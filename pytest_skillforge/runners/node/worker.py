"""A copy with a runner in it, which stays loaded for as long as the changes stay the same."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.base import disk_errors, remove
from pytest_skillforge.guest.node.events import EventLog
from pytest_skillforge.guest.node.suite import (
    HOOKS,
    SERVED,
    NodeRequest,
    Suite,
    command_of,
    narrowed,
    variables_of,
)
from pytest_skillforge.repo import Changes
from pytest_skillforge.sandbox.process import BoundedOutput
from pytest_skillforge.sandbox.protocol import Access, Process
from pytest_skillforge.sandbox.session import SandboxSession

_RUNS_OF_A_SERVER = 40  # Jest keeps some memory from each
_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_TO_START = 60
_TRANSFORMS = re.compile(r"tsx-\w+|[\w-]{21}")  # the temporary folders of tsx and of Vitest
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class WorkerRun:
    report: EventLog
    output: str
    timed_out: bool
    was_warm: bool
    loading: float  # the longest wait outside a test


class Worker:
    def __init__(self, session: SandboxSession) -> None:
        self._session, self._copy, self._folder = session, session.new_copy(), session.new_folder()
        self._process: Process | None = None
        self._temporary = session.new_folder()
        self._runs = 0
        self._first_words = b""  # why it did not start, if it did not
        self.state: tuple[Suite, Changes] | None = None  # of its last run
        with disk_errors():
            self._folder.mkdir()
            self._temporary.mkdir()

    def run(
        self,
        suite: Suite,
        changes: Changes,
        request: NodeRequest,
        cache: Path | None,
        limits: tuple[float, float],
        fresh: bool,
    ) -> WorkerRun:
        """`limits` are the longest waits in a test, and outside."""
        root = str(self._session.sandbox.root_of(self._copy.root))
        package = suite.package(str(self._session.snapshot.root))
        is_repeat = not fresh and self.state == (suite, changes)
        is_warm = is_repeat and 0 < self._runs < _RUNS_OF_A_SERVER and self._copy.reset()
        if not is_warm:
            self._stop()
            self._copy.forget()
            self._copy.apply(changes)
        with disk_errors():
            for file in (*self._folder.iterdir(), *self._temporary.iterdir()):
                if not (is_repeat and file.is_dir() and _TRANSFORMS.fullmatch(file.name)):
                    remove(file)
            request.write(str(self._folder), suite, root, package)
        process = self._process = self._process or self._start(suite, request, root, package, cache)
        run = self._wait(process, limits, is_warm)
        self._runs += 1
        answer = run.report.answer
        self.state = suite, dict(changes)
        if not (cache and answer and answer["canRunAgain"]):
            self._stop()
        return run

    def _start(
        self, suite: Suite, request: NodeRequest, root: str, package: str, cache: Path | None
    ) -> Process:
        place = str(cache or self._folder)
        command = command_of(
            narrowed(suite, root, request.files), package, HOOKS, place, serves=True
        )
        variables = variables_of(suite, request, str(self._folder), place, {})
        variables["SKILLFORGE_PROBE"] = str(request.switch)
        variables["TMPDIR"] = str(self._temporary)  # a reset would empty the copy's own
        # The sandbox's own NODE_OPTIONS stay in force.
        script = 'cd "./$1" && export NODE_OPTIONS="$NODE_OPTIONS $2" && shift 2 && exec "$@"'
        shell = ["sh", "-c", script, "sh", suite.folder, variables.pop("NODE_OPTIONS", "")]
        access = Access(
            variables, (Path(HOOKS),), (self._folder, self._temporary, cache or self._folder)
        )
        process = self._session.start([*shell, *command], self._copy, access)
        if suite.runner in SERVED:  # a reset must spare the changes and the sandbox's mount points
            self._first_words = process.receive(_SECONDS_TO_START) or b""
            self._copy.adopt()
        return process

    def _wait(self, process: Process, limits: tuple[float, float], is_warm: bool) -> WorkerRun:
        report, output = EventLog(str(self._folder)), BoundedOutput()
        output.add(self._first_words)
        self._first_words = b""
        heard, loading, timed_out = time.monotonic(), 0.0, False
        process.send(b"\n")
        while not (report.answer or timed_out):
            piece = process.receive(_SECONDS_BETWEEN_LOOKS)
            output.add(piece or b"")
            now, was_in_a_test = time.monotonic(), bool(report.running)
            if report.read():
                heard, loading = now, max(loading, (now - heard) * (not was_in_a_test))
            if piece == b"":
                break
            timed_out = now > heard + limits[not report.running]
        report.close()
        self._session.check_open()
        root = self._session.sandbox.root_of(self._copy.root)
        text = _COLOUR.sub("", output.text()).replace(f"file://{root}/", "").replace(f"{root}/", "")
        return WorkerRun(report, text.strip(), timed_out, is_warm, loading)

    def _stop(self) -> None:
        if self._process:
            self._session.release(self._process)
        self._process, self._runs = None, 0
