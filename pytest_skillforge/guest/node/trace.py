"""`trace` and `check`: runs each suite once, and records the tests that the plan lacks."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence

from ..recording.attribution import SharedContext
from ..recording.external import ExternalRecording, Ran
from ..recording.plan import Plan
from ..recording.recording import Collected, Ending
from ..recording.records import NO_TESTS, STOP, in_order
from .events import Event, EventLog, path_of
from .suite import (
    EXTENSIONS,
    HOOKS,
    INSTALL_RECORDS,
    NodeRequest,
    Suite,
    command_of,
    narrowed,
    variables_of,
)

_SECONDS_BETWEEN_LOOKS = 0.2
_MOST_CRASHES = 6
_FAILURES_SHOWN = 3
_DEATH: Event = {"exception": "Crash", "message": "the process ended here", "frames": []}
_CRASHED: Event = {
    "outcome": "crashed",
    "seconds": 0,
    "wasRetried": False,
    "ran": [],
    "failure": _DEATH,
}


class SuiteTracer:
    def __init__(self, suites: Sequence[Suite]) -> None:
        self._suites, self._plan, self._root = suites, Plan(), os.path.realpath(os.getcwd())
        folders = {folder for it in suites for folder in it.module_folders(self._root)}
        stamped = [f"{folder}/{name}" for folder in folders for name in INSTALL_RECORDS]
        stamped.append(shutil.which("node") or "node")
        real = map(os.path.realpath, stamped)
        self._recording = ExternalRecording(self._plan, self._root, EXTENSIONS, real)
        self._found: dict[str, None] = {}
        self._whole_files: set[str] = set()
        self._errors: dict[str, Event] = {}
        self._failures: dict[str, Event] = {}
        self._settled = set(self._plan.current)
        self._has_died = False

    def run(self) -> int:
        unfinished = [it for it in self._suites if not self._run_suite(it)]
        tests = sorted(self._found, key=path_of)
        whole: dict[str, list[str]] = {it: [] for it in self._whole_files - self._errors.keys()}
        for test in tests:
            whole.get(path_of(test), []).append(test)
        self._recording.finish(whole)
        if tests or not (self._has_died or unfinished):
            # Tests are known only once their file has run, so a package stands for the rest.
            tests += [os.path.join(it.folder, "package.json") for it in unfinished]
            selected = [(it, path_of(it), at) for at, it in enumerate(tests)]
            self._plan.announce(selected, sorted(self._errors), whole, divisible=False)
        for name, it in [*self._errors.items(), *self._failures.items()][:_FAILURES_SHOWN]:
            print(f"{name}\n{it['exception']}: {it['message']}")
        if self._errors or self._failures or self._has_died:
            return 1
        return 0 if tests else NO_TESTS

    def _run_suite(self, suite: Suite) -> bool:
        """Again after a crash, without what caused it. False if time ran out."""
        files = self._files_of(suite)
        for _ in range(_MOST_CRASHES):
            if files == [] or self._is_out_of_time():
                break
            report = self._run_once(suite, files)
            has_crashed = bool(report.running or report.loading - {""})
            self._record(report)
            if not has_crashed:
                break
            suite = suite._replace(elsewhere=[*suite.elsewhere, *report.errors])
        return not self._is_out_of_time()

    def _files_of(self, suite: Suite) -> list[str] | None:
        check = self._plan.check
        if check is None or check.files is None:
            return None
        files = [it for it in check.files if suite.holds(it) and it.endswith(EXTENSIONS)]
        ranked = in_order(check.ranks, lambda it: (it, path_of(it)), check.ranks, check.costs)
        order = {path: at for at, path in enumerate(dict.fromkeys(map(path_of, ranked)))}
        # Any other file that changed matters only if it is a new file of tests.
        files = [it for it in files if it in check.known_files or _may_hold_tests(it)]
        return sorted(files, key=lambda it: order.get(it, -1))

    def _run_once(self, suite: Suite, files: Sequence[str] | None) -> EventLog:
        check, package = self._plan.check, suite.package(self._root)
        only_lists = bool(check and check.only_lists) or self._plan.must_stop()
        request = NodeRequest(
            files,
            only=() if only_lists else None,
            skipped=self._settled,
            max_failures=1 if check and check.stops_first else None,
            traces=not only_lists,
        )
        are_known = check and set(check.known_files).issuperset(files or ())
        suite = narrowed(suite, self._root, files if are_known else None)
        cache = f"{check.store}/check" if check else tempfile.gettempdir()
        folder = tempfile.mkdtemp(dir=self._plan.folder)
        request.write(folder, suite, self._root, package)
        report = EventLog(folder)
        process = subprocess.Popen(
            command_of(suite, package, HOOKS, cache, serves=False),
            cwd=os.path.join(self._root, suite.folder),
            env={**os.environ, **variables_of(suite, request, folder, cache, os.environ)},
            stdin=subprocess.DEVNULL,
        )
        while not _has_ended(process):
            report.read()
            if self._is_out_of_time():
                process.kill()
        report.close()
        if self._is_out_of_time():
            report.running.clear()
        elif not report.running:
            report.errors |= dict.fromkeys(report.loading - {"", *report.errors}, _DEATH)
            has_failed = report.errors or any(it["failure"] for it in report.ended.values())
            self._has_died |= bool(process.returncode and not has_failed)
        return report

    def _record(self, report: EventLog) -> None:
        self._found.update(report.found)
        finished = set(map(path_of, report.found)) if "" in report.finished else report.finished
        self._whole_files |= finished - report.filtered
        if unnamed := report.errors.pop("", None):
            self._has_died = True
            print(f"{unnamed['exception']}: {unnamed['message']}")
        self._errors.update(report.errors)
        for path, failure in report.errors.items():
            self._plan.report(path, failure)
        if self._plan.check and self._plan.check.only_lists:
            return
        self._recording.depend_on(report.configuration)
        shares = self._shares(report)
        endings = {**report.ended, **dict.fromkeys(report.running, _CRASHED)}
        for position, test in enumerate(sorted(report.found, key=path_of)):
            # Until a file is finished, what its tests share is not known.
            if test not in endings or not (path_of(test) in finished or test in report.running):
                continue
            it = endings[test]
            self._recording.record(
                Collected(test, path_of(test), position),
                Ending(it["outcome"], it["seconds"], it["wasRetried"]),
                self._ran(it["ran"]),
                [shares[group] for group in _groups_of(test) if group in shares],
            )
            self._settled.add(test)
            self._plan.report(test, it["failure"])
            if it["failure"]:
                self._failures[test] = it["failure"]

    def _shares(self, report: EventLog) -> dict[str, SharedContext]:
        """Loading counts for the run. A file's tests depend on which modules and data it took."""
        groups = {group: [*pieces] for group, pieces in report.shared.items()}
        loading = self._ran([it for pieces in report.loaded.values() for it in pieces]).lines
        self._recording.loaded(Ran(loading))
        for path, pieces in report.loaded.items():
            groups.setdefault(path, []).extend({**it, "lines": {}} for it in pieces)
        shares = {}
        for group, pieces in groups.items():
            ran = self._ran(pieces)
            self._recording.loaded(Ran({it: (1,) for it in ran.imported if it not in loading}))
            if any(ran):
                shares[group] = self._recording.share(ran)
        return shares

    def _ran(self, pieces: Sequence[Event]) -> Ran:
        def every(key: str) -> set[str]:
            return {it for piece in pieces for it in piece.get(key, ())}

        lines: dict[str, set[int]] = {}
        for piece in pieces:
            for path, numbers in piece.get("lines", {}).items():
                lines.setdefault(path, set()).update(numbers)
        return Ran(
            {path: it for path, it in lines.items() if it},
            [it for it in every("read") if not os.path.isdir(it)],
            list(_folders(every("listed"))),
            every("loaded"),
            "subprocess" * any(it.get("spawned") for it in pieces),
        )

    def _is_out_of_time(self) -> bool:
        return os.path.exists(f"{self._plan.folder}/{STOP}")


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    try:
        process.wait(_SECONDS_BETWEEN_LOOKS)
    except subprocess.TimeoutExpired:
        return False
    return True


def _may_hold_tests(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError:
        return False
    is_named_so = "test" in path.lower() or "spec" in path.lower()
    return is_named_so or any(it in content for it in (b"describe(", b"test(", b" it(", b"vitest"))


def _groups_of(test: str) -> list[str]:
    names = test.split("::")
    return ["::".join(names[:at]) for at in range(len(names))]


def _folders(listed: Iterable[str]) -> Iterator[str]:
    for path in listed:
        if path.endswith("/**"):
            yield from (folder for folder, _, _ in os.walk(path[:-3] or "."))
        else:
            yield path


if __name__ == "__main__":
    sys.exit(SuiteTracer([Suite(*it) for it in json.loads(sys.argv[1])]).run())
