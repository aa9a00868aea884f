"""Running chosen tests on altered copies, and judging what came of it."""

import re
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pytest_skillforge.base import clipped, disk_errors
from pytest_skillforge.guest.node.events import FAILING, Event
from pytest_skillforge.guest.node.suite import (
    NodeRequest,
    Suite,
)
from pytest_skillforge.repo import Changes, Overlay, Tree
from pytest_skillforge.runners.node.worker import Worker, WorkerRun
from pytest_skillforge.runners.verdict import Failure, Frame, Verdict
from pytest_skillforge.sandbox.session import SandboxSession
from skillforge_runtime.base import TestId

_LONGEST_REPORT = 6000
_SLACK = 10  # times as long as usual, on a machine that may be busy
_SECONDS_FOR_A_TEST = 4.0
_SECONDS_TO_LOAD, _SECONDS_TO_LOAD_AT_FIRST = 30.0, 180.0
_NOT_TRANSFORMED = re.compile(
    r"Transform failed|TransformError|PARSE_ERROR|Parse failure|Failed to parse source|TSError"
    r"|error TS\d+|Jest encountered an unexpected token|SyntaxError: \S+\.[cm]?[jt]sx?: "
)
_NOT_PARSED = re.compile(r"SyntaxError\b(?!.*JSON)")
_PLACE = re.compile(r"(?m)^\S+:\d+\n.*\n *\^+")
_STACK = re.compile(r"\n +at .*")
_RUNNERS_TIMEOUT = re.compile(
    r"(Test|Hook|test) timed out (in|after) \d|(Exceeded t|T)imeout of \d"
)


class NodeVerdicts:
    """Thread-safe. It makes as many workers as there are callers at one time."""

    def __init__(self, session: SandboxSession, suites: Sequence[Suite]) -> None:
        self._session, self._suites = session, suites
        self._idle: list[Worker] = []
        self._lock = threading.Lock()
        self._cache = session.new_folder()  # transforms, by content; no agent's shell sees them
        self._loading: dict[str, float] = {}  # by test file
        self.fallbacks: Counter[str] = Counter()
        with disk_errors():
            self._cache.mkdir()

    def verdict(
        self,
        changes: Changes,
        tests: Sequence[TestId],
        seconds: float,
        fresh: bool,
        max_failures: int | None,
        switch: int = 0,
    ) -> Verdict:
        tests = list(dict.fromkeys(tests))
        has_probes = any(b"SKILLFORGE_PROBE" in (it or b"") for it in changes.values())
        request = NodeRequest(None, tests, (), max_failures, switch, checks_types=not has_probes)
        # Probes often loop for ever, and there are many of them.
        least = _SECONDS_FOR_A_TEST if changes and not fresh else _SECONDS_TO_LOAD
        limit = least + _SLACK * seconds
        runs = self._runs(changes, [it.path for it in tests], request, fresh, limit)
        return _judged(runs, tests, max_failures, Overlay(self._session.snapshot, changes))

    def outcomes(
        self, changes: Changes, paths: Sequence[str], timeout: float
    ) -> Mapping[TestId, bool]:
        runs = self._runs(changes, paths, NodeRequest(), True, timeout)
        endings = (it for run in runs for it in run.report.ended.items())
        return {TestId(test): it["outcome"] == "passed" for test, it in endings}

    def _runs(
        self,
        changes: Changes,
        paths: Sequence[str],
        request: NodeRequest,
        fresh: bool,
        limit: float,
    ) -> list[WorkerRun]:
        runs = []
        for suite in self._suites:
            if not (files := list(dict.fromkeys(filter(suite.holds, paths)))):
                continue
            usual = max(self._loading.get(it, _SECONDS_TO_LOAD_AT_FIRST / _SLACK) for it in files)
            limits = limit, max(_SECONDS_TO_LOAD, _SLACK * usual, limit)
            # An agent's code must not find the original among the transforms.
            cache = None if fresh and changes else self._cache
            worker = self._worker(None if fresh else (suite, changes))
            run = worker.run(suite, changes, request._replace(files=files), cache, limits, fresh)
            with self._lock:
                self._idle.append(worker)  # not after a failure: its state is unknown
            if run.report.ended and not (run.timed_out or run.was_warm):
                self._loading.update(
                    {it: max(run.loading, self._loading.get(it, 0)) for it in files}
                )
            runs.append(run)
        return runs

    def _worker(self, wanted: tuple[Suite, Changes] | None) -> Worker:
        with self._lock:
            if self._idle:
                worker = next((it for it in self._idle if it.state == wanted), self._idle[0])
                self._idle.remove(worker)
                return worker
        return Worker(self._session)


def _judged(
    runs: Sequence[WorkerRun], tests: Sequence[TestId], max_failures: int | None, tree: Tree
) -> Verdict:
    ended = {test: it for run in runs for test, it in run.report.ended.items()}
    outcomes = {test: ended[test]["outcome"] for test in tests if test in ended}
    failing = [test for test, it in outcomes.items() if it in FAILING][:max_failures]
    so_far = Verdict(
        "inconclusive",
        tuple(test for test, it in outcomes.items() if it == "passed"),
        tuple(_failure(test, ended[test]["failure"], tree) for test in failing),
        warm=any(it.was_warm for it in runs),
        skipped={test: it for test, it in outcomes.items() if it in ("skipped", "xfailed")},
    )
    for run in runs:
        if stopped := _why_stopped(run):
            unfinished = next(map(TestId, run.report.running), None)
            detail = clipped(stopped[1], _LONGEST_REPORT)
            return replace(so_far, reason=stopped[0], detail=detail, unfinished=unfinished)
    for it in so_far.failures:
        if _NOT_TRANSFORMED.search(text := f"{it.exception}: {it.message}"):
            return replace(so_far, failures=(), reason="compile error", detail=text)
    if any(not _RUNNERS_TIMEOUT.search(it.message) for it in so_far.failures):
        return replace(so_far, outcome="failed")
    for it in so_far.failures:
        return replace(so_far, failures=(), reason="timeout", detail=it.message, unfinished=it.test)
    if missing := [it for it in tests if it not in outcomes]:
        return replace(so_far, reason="missing test", detail=", ".join(missing))
    if so_far.skipped:
        return replace(so_far, reason="skipped", detail=", ".join(so_far.skipped))
    return replace(so_far, outcome="passed")


def _why_stopped(run: WorkerRun) -> tuple[str, str] | None:
    """The reason and the detail, for a run that did not come to an orderly end."""
    report = run.report
    if run.timed_out:
        return "timeout", next(iter(report.running), "")
    if "heap out of memory" in run.output and not report.finished:
        return "memory", run.output
    if report.running:
        return "crash", run.output
    texts = [f"{it['exception']}: {it['message']}" for it in report.errors.values()]
    # Mocha tells no reporter of a file that does not load.
    if not (texts or report.finished or report.answer or report.found):
        texts = [run.output]
    if texts and run.output:  # where Node's own parser stopped is only there
        texts += _PLACE.findall(run.output)[: run.output not in texts]
    if text := _STACK.sub("", "\n".join(texts)):
        is_syntax = _NOT_TRANSFORMED.search(text) or _NOT_PARSED.search(text)
        return "compile error" if is_syntax else "collection error", text
    return ("crash", run.output) if report.loading else None


def _failure(test: TestId, failure: Event, tree: Tree) -> Failure:
    frames, lines = [], []
    for path, number, function in failure["frames"]:
        if (content := tree.read(path)) is not None:
            frames.append(Frame(path, number, function))
            code = b"".join(content.splitlines()[number - 1 : number]).decode(errors="replace")
            lines += [
                f"{path}:{number}" + f": in {function}" * bool(function),
                f">   {code.strip()}",
            ]
    lines.append(f"{failure['exception']}: {failure['message']}")
    report = clipped("\n".join(lines), _LONGEST_REPORT)
    return Failure(test, failure["exception"], failure["message"], tuple(frames), report)
