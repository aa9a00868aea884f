"""Verdicts from kept binaries. Each test is a process of its own, so it can hide no other."""

import contextlib
import posixpath
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pytest_skillforge.base import digest, disk_errors
from pytest_skillforge.base.deadline import load_factor
from pytest_skillforge.guest.go.report import Ended
from pytest_skillforge.guest.go.suite import GoSuite
from pytest_skillforge.repo import Changes, Overlay
from pytest_skillforge.runners.go.build_cache import Libraries
from pytest_skillforge.runners.go.builds import Builds, Built
from pytest_skillforge.runners.go.names import cases_in, go_name, id_for
from pytest_skillforge.runners.go.workers import GoWorker
from pytest_skillforge.runners.verdict import Failure, Frame, Verdict
from pytest_skillforge.sandbox.protocol import Access
from pytest_skillforge.sandbox.session import SandboxSession
from skillforge_runtime.base import TestId

_SWITCH = "SKILLFORGE_PROBE"
_SETTLED = ("passed", "failed", "skipped")
_CUT_SHORT = ("timeout", "crash", "memory")
_MOST_TIMEOUTS = 5  # an endless loop that every test reaches would cost each its whole limit
_SLOWEST_UNTIMED = 0.2  # a guess; a test that needs more is timed, and run again


class _Time(NamedTuple):
    """Processor time ends endless loops early, even on a busy machine; the clock ends waits."""

    processor: float
    seconds: float

    def limit(self) -> "_Time":
        return _Time(0.9 + 5 * self.processor, (5 + 10 * self.seconds) * load_factor())


class _Result(NamedTuple):
    ended: Ended
    subtests: Mapping[str, str] = {}


class GoVerdicts:
    """Thread-safe. It makes as many workers as there are callers at one time."""

    def __init__(
        self,
        session: SandboxSession,
        modules: Mapping[str, bool],
        arguments: Sequence[str],
        libraries: Libraries,
    ) -> None:
        self._session, self._suite = session, (modules, list(arguments))
        cache, binaries = session.new_folder(), session.new_folder()
        libraries.warm(GoSuite(modules, arguments))
        libraries.link_into(cache)
        with disk_errors():
            binaries.mkdir()
        self._building = Access({"GOCACHE": str(cache)}, writable=(cache, binaries))
        self._builds = Builds(binaries, self._suite)
        self._paths = frozenset(session.snapshot.paths)
        self._idle: list[GoWorker] = []
        self._times: dict[TestId, _Time] = {}  # the most that each took when it passed
        self.fallbacks: Counter[str] = Counter()

    def verdict(
        self,
        changes: Changes,
        tests: Sequence[TestId],
        seconds: float,
        fresh: bool,
        max_failures: int | None,
        switch: int = 0,
    ) -> Verdict:
        results: dict[TestId, Ended] = {}
        tests = list(dict.fromkeys(tests))
        with self._worker(changes) as worker:
            # All of them first: a failure says nothing of code that does not compile.
            builds = self._build(worker, changes, [it.path for it in tests])
            if broken := next((it for it in builds.values() if it.reason), None):
                return Verdict("inconclusive", reason=broken.reason, detail=broken.detail)
            counts: Counter[str] = Counter()
            for test in tests:
                ended = Ended("missing test")
                if built := builds.get(test.path):
                    ended = self._judge(worker, built, test, seconds, switch, bool(changes))
                results[test] = ended
                counts[ended.outcome] += 1
                failed = counts["failed"] + sum(counts[it] for it in _CUT_SHORT)
                if failed == max_failures or counts["timeout"] == _MOST_TIMEOUTS:
                    break
        return self._verdict(results, changes, all(it.was_kept for it in builds.values()))

    def outcomes(
        self, changes: Changes, paths: Sequence[str], timeout: float
    ) -> Mapping[TestId, bool]:
        """With subtests, which published tasks name."""
        tree, suite = Overlay(self._session.snapshot, changes), GoSuite(*self._suite)
        found: dict[TestId, bool] = {}
        with self._worker(changes) as worker:
            builds = {p: it for p, it in self._build(worker, changes, paths).items() if it.binary}
            names = [(path, it.name) for path in builds for it in cases_in(tree, path)]
            deadline = time.monotonic() + timeout
            for test in (id_for(path, name) for path, name in names if suite.has_test(name)):
                if (left := deadline - time.monotonic()) <= 0:
                    break
                limit = _Time(left, left / 2)  # so that a test that hangs leaves time for others
                ended, subtests = self._run(worker, builds[test.path], test, limit, subtests=True)
                if ended.outcome != "missing test":
                    found[test] = ended.outcome == "passed"
                for name, outcome in subtests.items():
                    found.setdefault(id_for(test.path, name), outcome == "passed")
        return found

    @contextlib.contextmanager
    def _worker(self, changes: Changes) -> Iterator[GoWorker]:
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = GoWorker(self._session, self._building)
        with worker.changed(changes):
            yield worker
        self._idle.append(worker)  # not after an exception: its state is unknown

    def _build(self, worker: GoWorker, changes: Changes, paths: Sequence[str]) -> dict[str, Built]:
        """For each of these files that exists."""
        key = digest(*(f"{path} {it and digest(it)}" for path, it in sorted(changes.items())))
        files = [it for it in paths if changes.get(it, it in self._paths)]
        packages = dict.fromkeys(map(posixpath.dirname, files))
        builds = {it: self._builds.get(worker, key, it) for it in packages}
        self.fallbacks.update("a build" for it in builds.values() if not it.was_kept)
        return {it: builds[posixpath.dirname(it)] for it in files}

    def _judge(
        self,
        worker: GoWorker,
        built: Built,
        test: TestId,
        seconds: float,
        switch: int,
        is_altered: bool,
    ) -> Ended:
        generous = _Time(30 + 20 * seconds, (30 + 10 * seconds) * load_factor())
        if not is_altered:
            return self._run(worker, built, test, generous).ended
        known = self._times.get(test)
        limit = (known or _Time(min(seconds, _SLOWEST_UNTIMED), seconds)).limit()
        ended = self._run(worker, built, test, limit, switch).ended
        if ended.outcome == "timeout" and not known:
            control = self.verdict({}, [test], seconds, False, None)
            # A test that the changes bring has no time to go by.
            is_new = control.reason in ("missing test", "compile error")
            fair = self._times[test].limit() if control.passed else generous if is_new else limit
            if fair.processor > 1.5 * limit.processor or fair.seconds > 1.5 * limit.seconds:
                return self._run(worker, built, test, fair, switch).ended
        return ended

    def _run(
        self,
        worker: GoWorker,
        built: Built,
        test: TestId,
        limit: _Time,
        switch: int = 0,
        *,
        subtests: bool = False,
    ) -> _Result:
        request = {
            "suite": self._suite,
            "folder": posixpath.dirname(test.path),
            "binary": built.binary,
            "test": go_name(test),
            "subtests": subtests,
            "variables": {_SWITCH: str(switch)} if switch else {},
        }
        if (done := worker.ask(request | limit._asdict())) is None:
            return _Result(Ended("crash", message="The test ended the process that watched it."))
        ended = Ended(*done["ended"])
        if ended.outcome == "passed" and not switch:
            processor, seconds = self._times.get(test, (0.0, 0.0))
            self._times[test] = _Time(
                max(processor, done["processor"]), max(seconds, done["seconds"])
            )
        return _Result(ended, done["outcomes"])

    def _verdict(self, results: Mapping[TestId, Ended], changes: Changes, warm: bool) -> Verdict:
        def failure(test: TestId, it: Ended) -> Failure:
            frames = (Frame(*at) for at in it.frames if at[0] in self._paths or at[0] in changes)
            return Failure(test, it.exception, it.message, tuple(frames), it.report)

        failures = tuple(
            failure(test, it) for test, it in results.items() if it.outcome == "failed"
        )
        skipped = {test: it.message for test, it in results.items() if it.outcome == "skipped"}
        unsettled = [test for test, it in results.items() if it.outcome not in _SETTLED]
        reason = detail = ""
        if blamed := next(iter(unsettled or ([] if failures else skipped)), None):
            ended = results[blamed]
            reason, detail = ended.outcome, f"{blamed}: {ended.report or ended.message}"
        return Verdict(
            "inconclusive" if reason else "failed" if failures else "passed",
            tuple(test for test, it in results.items() if it.outcome == "passed"),
            failures,
            reason,
            detail.removesuffix(": "),
            warm,
            skipped,
            blamed if reason in _CUT_SHORT else None,
        )
