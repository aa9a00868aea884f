"""Tracing a suite with any runner whose command follows the guest's `Plan`.

More processes join while that saves time. What fails beside them is tried again alone, since
tests may share a port, a file outside the repository or a service.
"""

import importlib.util
import json
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from concurrent import futures
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_skillforge.base import disk_errors
from pytest_skillforge.base.progress import Progress, progress
from pytest_skillforge.guest.recording.records import (
    COLLECTION,
    CONNECTED,
    PLAN,
    RUNNING,
    STOP,
    Result,
    Share,
    Trace,
    digest_of,
    ids,
    make_span,
)
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.runners.database_errors import open_database
from pytest_skillforge.runners.protocol import CutOff, Pace, TracedRun
from pytest_skillforge.sandbox.process import finish
from pytest_skillforge.sandbox.protocol import Access, Execution, Process
from pytest_skillforge.sandbox.session import SandboxSession
from pytest_skillforge.sandbox.working_copy import WorkingCopy
from skillforge_runtime.base import TestId

Variables = Callable[[WorkingCopy], Mapping[str, str]]

_MOST_CRASHES = 6  # each test that kills its interpreter costs a new start
_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_JUDGE_THE_RATE = 1.0
_SECONDS_BETWEEN_SAVES = 30.0
_SHARE_FOR_SAVES = 0.03  # of the time: each save reads all that was recorded
_SECONDS_TO_STOP = 2.0  # for the test under way to end, and its records to be written


def trace_with(
    session: SandboxSession,
    command: Sequence[str],
    current: Iterable[TestId],
    pace: Pace | None = None,
    variables: Variables = lambda _: {},
) -> TracedRun:
    """Run all but the `current` tests. `variables` are the runner's own, for one copy."""
    pace = pace or Pace()
    launcher = _Launcher(session, command, variables)
    settled, alone = set(current), set(pace.alone)
    records, first, crashes = Trace(), None, 0
    waiting: set[TestId] | None = None if pace.waiting is None else set(pace.waiting)
    while True:
        is_last = waiting is not None and waiting <= alone
        title = "Tracing alone what failed or was cut off" if is_last else "Tracing the tests"
        with progress(title, deadline=pace.deadline) as shown:
            one = _Round(launcher, settled if is_last else settled | alone, shown)
            run = one.run(replace(pace, jobs=1) if is_last else pace)
        first = first or run
        if run.selected is None:
            break
        alone |= one.doubtful
        records.update(run.records)
        settled.update(map(TestId, run.records.results))
        crashes += one.has_crashed
        waiting = set(run.selected) - settled
        if not one.has_crashed:  # what the runner passed over, it would pass over again
            waiting &= set() if is_last else alone
        if run.cut_off or not waiting or crashes == _MOST_CRASHES:
            break
    return replace(
        first, records=records, cut_off=run.cut_off, alone=tuple(sorted(alone - settled))
    )


class _Launcher:
    """Starts the command in copies that later rounds use again."""

    def __init__(
        self, session: SandboxSession, command: Sequence[str], variables: Variables
    ) -> None:
        self.session = session
        self._command, self._variables = command, variables
        self._bytecode = session.new_bytecode()
        self._copies: list[WorkingCopy] = []

    def start(self, number: int, folder: Path) -> Process:
        if number == len(self._copies):
            self._copies.append(self.session.new_copy())
        else:
            self._copies[number].reset()
        copy = self._copies[number]
        variables = {"SKILLFORGE_RESULTS": str(folder), **self._variables(copy)}
        access = self._bytecode.access(trusted=True) | Access(variables, writable=(folder,))
        return self.session.start(self._command, copy, access)


class _Round:
    """Processes that share one plan, from their start to their records."""

    def __init__(self, launcher: _Launcher, skipped: Set[TestId], shown: Progress) -> None:
        self._launcher, self._skipped, self._shown = launcher, skipped, shown
        self._folder = launcher.session.new_folder()
        self._processes: list[Process] = []
        self._collection: dict[str, Any] | None = None
        self._total = self._finished = 0
        self._started = self._testing_since = time.monotonic()
        self._saved, self._save_every = self._started, _SECONDS_BETWEEN_SAVES
        self.doubtful: set[TestId] = set()  # they have no record, and should run alone
        self.has_crashed = False
        with disk_errors():
            self._folder.mkdir()
            plan = {"current": list(skipped), "spare_coverage": coverage_folder()}
            (self._folder / PLAN).write_text(json.dumps(plan))

    def run(self, pace: Pace) -> TracedRun:
        jobs, deadline = pace.jobs, pace.deadline
        cut_off: CutOff = ""
        with futures.ThreadPoolExecutor(jobs) as pool:
            runs: list[futures.Future[Execution]] = []
            try:
                while not runs or futures.wait(runs, _SECONDS_BETWEEN_LOOKS).not_done:
                    if pace.keep:
                        self._keep_if_due(pace.keep, deadline)
                    left = deadline - time.monotonic()
                    self._look()
                    if runs and left < _SECONDS_TO_STOP:
                        cut_off = "time"
                        (self._folder / STOP).touch()
                        if left <= 0:
                            break
                    elif not runs or (len(runs) < jobs and self._is_worth_another(left)):
                        self._processes.append(self._launcher.start(len(runs), self._folder))
                        runs.append(pool.submit(finish, self._processes[-1], math.inf))
            except KeyboardInterrupt:  # the caller raises it again, once the records are stored
                if not runs:
                    raise
                cut_off = "interrupt"
            finally:
                for process in self._processes:
                    process.stop()
        executions = [it.result() for it in runs]
        return self._outcome(
            next((it for it in executions if it.exit_code), executions[0]), cut_off
        )

    def _look(self) -> None:
        if self._collection is None and (self._folder / COLLECTION).exists():
            self._collection = collection = json.loads((self._folder / COLLECTION).read_bytes())
            self._total = sum(test not in self._skipped for test, _, _ in collection["selected"])
        finished = sum(count for _, count in self._markers())
        if finished and not self._finished:  # the first test may have paid for a database
            self._testing_since = time.monotonic()
            self._shown.restart(self._total)
        if finished > self._finished:
            self._shown.advance(finished - self._finished)
            self._finished = finished

    def _keep_if_due(self, keep: Callable[[Trace], None], deadline: float) -> None:
        """So that a run that is killed loses little. A failure may not be final yet."""
        now = time.monotonic()
        if self._finished and self._saved + self._save_every < now < deadline - self._save_every:
            records = self._records()
            records.results = {id: it for id, it in records.results.items() if it.history == "p"}
            keep(records)
            self._saved = time.monotonic()
            self._save_every = max(_SECONDS_BETWEEN_SAVES, (self._saved - now) / _SHARE_FOR_SAVES)

    def _records(self) -> Trace:
        with open_database(self._folder) as database:
            records = database.read()
            records.sources = database.sources({span.digest for span in records.spans.values()})
        return records

    def _is_worth_another(self, allowed: float) -> bool:
        """Whether a new process would have more to do than it takes to start."""
        testing = time.monotonic() - self._testing_since
        if not (self._collection and self._collection.get("divisible") and self._finished):
            return False
        if testing < _SECONDS_TO_JUDGE_THE_RATE or (self._folder / CONNECTED).exists():
            return False
        needed = min(testing * (self._total - self._finished) / self._finished, allowed)
        has_unfinished_start = sum(count > 0 for _, count in self._markers()) < len(self._processes)
        startup = self._testing_since - self._started
        return needed > (2 + has_unfinished_start * len(self._processes)) * startup

    def _markers(self) -> list[tuple[int, int]]:
        """For each process, the position of the test under way, and how many it has finished."""
        fields = (file.read_bytes().split() or (-1, 0) for file in self._folder.glob(RUNNING + "*"))
        return [(int(it[0]), int(it[-1]) if len(it) > 1 else 0) for it in fields]

    def _outcome(self, execution: Execution, cut_off: CutOff) -> TracedRun:
        self._look()
        if (collection := self._collection) is None:
            return TracedRun(execution, None, cut_off=cut_off)
        records = self._records()
        running = {position for position, _ in self._markers()}
        for test, path, position in collection["selected"]:
            if position in running and cut_off:
                self.doubtful.add(TestId(test))
            elif position in running:
                self.has_crashed = True
                _add_crash(records, self._launcher.session.snapshot, TestId(test), path, position)
        if len(self._processes) > 1:
            self.doubtful.update(
                TestId(it.id) for it in records.results.values() if "f" in it.history
            )
        for test in self.doubtful:
            records.results.pop(test, None)
        selected = tuple(dict.fromkeys(TestId(test) for test, _, _ in collection["selected"]))
        errors, whole_files = tuple(collection["errors"]), collection["whole_files"]
        return TracedRun(execution, selected, records, errors, whole_files, cut_off)


def coverage_folder() -> str | None:
    """Our own coverage, whose C tracer a suite on the same Python can borrow."""
    spec = importlib.util.find_spec("coverage")
    return str(Path(spec.origin).parent) if spec and spec.origin else None


def _add_crash(batch: Trace, snapshot: Snapshot, test: TestId, path: str, position: int) -> None:
    span = make_span(path, digest_of(snapshot.read(path)))
    batch.spans[span.id] = span
    batch.shares[span.id] = Share(ids(), environment="crashed")
    batch.results[test] = Result(
        test, path, position, "crashed", 0.0, "f", "", ids([span.id]), ids(), span.id
    )
