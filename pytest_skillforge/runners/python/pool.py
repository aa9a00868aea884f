"""Sending each request to the fastest worker that is sure to give the right verdict."""

import dataclasses
import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from pytest_skillforge.repo import Changes
from pytest_skillforge.runners.python.events import Limits, Run, RunRequest
from pytest_skillforge.runners.python.late_imports import LateImports
from pytest_skillforge.runners.python.workers import ColdWorker, Declined, ForkWorker, WarmWorker
from pytest_skillforge.runners.verdict import Verdict
from pytest_skillforge.sandbox.session import SandboxSession
from skillforge_runtime.base import TestId

_HEADROOM = 3  # a limit is fair when the unaltered code needs at most a third of it
_SLOWEST_UNTIMED = 0.5  # a guess; a test that needs more is timed, and run again
_FILES_COMPILED_IN_ONE_START = 200

log = logging.getLogger(__name__)


class WorkerPool:
    """Thread-safe. It makes as many workers as there are callers at one time."""

    def __init__(self, session: SandboxSession, arguments: Sequence[str]) -> None:
        """`arguments` are the guest's module that runs the tests, then what that is given."""
        self._session = session
        self._arguments = list(arguments)
        self._bytecode = session.new_bytecode()
        self._paths = frozenset(session.snapshot.paths)
        self._idle: dict[type[ColdWorker], list[ColdWorker]] = defaultdict(list)
        self._given_up: set[type[ColdWorker]] = set()
        self._compiled: set[str] = set()  # test files that an unaltered new process has imported
        modules = sum(it.endswith(".py") for it in self._paths)
        self._compiling_runs_left = 3 + modules // _FILES_COMPILED_IN_ONE_START
        self._compiling = threading.Lock()
        self._late_imports = LateImports()
        self._startup = 0.0
        self._processor_of: dict[str, float] = {}  # the most that each test took, unaltered
        self.fallbacks: Counter[str] = Counter()  # why requests were not run warm

    def verdict(
        self,
        changes: Changes,
        tests: Sequence[TestId],
        seconds: float,
        fresh: bool,
        max_failures: int | None,
        switch: int = 0,  # Python's probes are swapped in one at a time
    ) -> Verdict:
        tests = list(dict.fromkeys(tests))
        files = list(dict.fromkeys(test.path for test in tests))
        generous = Limits.generous(seconds)
        control = RunRequest({}, files, tests, generous, max_failures, explain=fresh)
        if not changes:
            return self._run(control, fresh).verdict(tests, self._paths)
        self._compile(files)
        limits = self._limits(tests, seconds)
        request = dataclasses.replace(control, changes=changes, limits=limits)
        run = self._run(request, fresh)
        if run.timed_out and (fairer := self._fairer(limits, run, control, fresh)):
            run = self._run(dataclasses.replace(request, limits=fairer), fresh)
        adds_no_file = changes.keys() <= self._paths
        return run.verdict(tests, self._paths if adds_no_file else self._paths.union(changes))

    def outcomes(
        self, changes: Changes, paths: Sequence[str], timeout: float
    ) -> Mapping[TestId, bool]:
        limits = Limits(processor=timeout, each_test=timeout, seconds=timeout, startup=timeout / 4)
        run = self._run(RunRequest(changes, list(paths), None, limits), fresh=True)
        return {it["test"]: it["outcome"] == "passed" for it in run.tests}

    def _compile(self, files: Sequence[str]) -> None:
        """Altered runs may read bytecode but not write it, so an unaltered one goes first.

        Once such runs have cost as much as compiling every file would, that is done instead.
        """
        if not (new := [path for path in files if path not in self._compiled]):
            return
        with self._compiling:
            self._compiling_runs_left -= 1
            left = self._compiling_runs_left
        if left > 0:
            self._run(RunRequest({}, new, [], Limits.generous(0)), fresh=True)
        elif left == 0:
            worker = self._worker(ColdWorker)
            worker.compile_everything()
            self._idle[ColdWorker].append(worker)

    def _limits(self, tests: Sequence[TestId], seconds: float) -> Limits:
        times = [self._processor_of[test] for test in tests if test in self._processor_of]
        if len(times) == len(tests):
            return Limits.scaled(sum(times), max(times), seconds, self._startup)
        slowest = max([*times, min(seconds, _SLOWEST_UNTIMED)])
        return Limits.scaled(seconds, slowest, seconds, self._startup)

    def _fairer(self, limits: Limits, run: Run, control: RunRequest, fresh: bool) -> Limits | None:
        """Higher limits, if these were too tight: alone, a test also sets up shared fixtures."""
        tests = run.in_order(control.tests or ())
        if len(started := tests[: len(run.tests) + 1]) < len(tests):
            # The tests that were never started cannot have used up a limit.
            so_far = self._run(dataclasses.replace(control, tests=started), fresh)
            if not self._loosened(limits, so_far, run):
                return None
            return self._scaled_from(self._run(control, fresh))
        return self._loosened(limits, self._run(control, fresh), run)

    def _scaled_from(self, control: Run) -> Limits | None:
        if (done := control.events.get("done")) is None:
            return None
        return Limits.scaled(done["processor"], control.slowest, done["seconds"], self._startup)

    def _loosened(self, limits: Limits, control: Run, run: Run) -> Limits | None:
        """Limits from the control run, or None when `limits` left it room enough."""
        if (fairer := self._scaled_from(control)) is None:
            return None
        done = control.events["done"]
        if run.exit_code is None:
            return fairer if _HEADROOM * done["seconds"] > limits.seconds else None
        was_tight = (
            _HEADROOM * done["processor"] > limits.processor
            or _HEADROOM * control.slowest > limits.each_test
        )
        return fairer if was_tight or fairer.startup > limits.startup else None

    def _run(self, request: RunRequest, fresh: bool) -> Run:
        for kind in self._forks_for(request, fresh):
            try:
                if kind not in self._given_up:
                    return self._run_on(kind, request)
            except Declined as reason:
                log.debug("No %s fork: %s.", kind.mode, reason)
                self.fallbacks[str(reason)] += 1
                if reason.permanent:
                    self._given_up.add(kind)
        run = self._run_on(ColdWorker, request)
        if not request.changes:
            self._compiled.update(request.files)
            startup = run.events.get("collected", {}).get("processor", 0)
            self._startup = max(self._startup, startup)
        return run

    def _forks_for(self, request: RunRequest, fresh: bool) -> Sequence[type[ForkWorker]]:
        if fresh:  # unaltered code that a new process has already run need only be imported anew
            is_repeat = not request.changes and self._compiled.issuperset(request.files)
            return [ForkWorker] if is_repeat else []
        edits_only = all(map(self._is_edit_of_a_module, request.changes.items()))
        return [WarmWorker, ForkWorker] if edits_only else []

    def _worker(self, kind: type[ColdWorker]) -> ColdWorker:
        try:
            return self._idle[kind].pop()
        except IndexError:
            copy = self._session.new_copy()
            return kind(self._session, copy, self._bytecode, self._arguments, self._late_imports)

    def _run_on(self, kind: type[ColdWorker], request: RunRequest) -> Run:
        worker = self._worker(kind)
        try:
            run = worker.run(request)
        except Declined:
            self._idle[kind].append(worker)
            raise
        self._idle[kind].append(worker)  # not after any other failure: its state is unknown
        for event in () if request.changes else run.tests:
            before = self._processor_of.get(event["test"], 0.0)
            self._processor_of[event["test"]] = max(before, event["processor"])
        return run

    def _is_edit_of_a_module(self, change: tuple[str, bytes | None]) -> bool:
        path, content = change
        is_module = content is not None and path.endswith(".py") and path in self._paths
        return is_module and not (self._session.snapshot.tree / path).is_symlink()
