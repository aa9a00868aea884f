"""`skillforge-synth trace` and `check`: records the Go tests that the plan lacks."""

from __future__ import annotations

import contextlib
import json
import os
import posixpath
import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

from ..recording.external import ExternalRecording, Ran
from ..recording.plan import Plan
from ..recording.recording import Collected, Ending
from ..recording.records import NO_TESTS, in_order
from .binary import Binary, Counts, Started
from .catalogue import GoTest, PackageTests
from .packages import Package, PackageList, run_go
from .report import Ended, verbose_flag
from .sharing import share
from .suite import GoSuite

_SECONDS_WORTH_REPEATING = 5.0
_RECORDED = {"missing test": "skipped", "collection error": "error", "crash": "crashed"}
_BLAMED = re.compile(r"(?m)^(?:vet: )?([^\s:][^:\n]*\.go):\d")


class TracedTest(NamedTuple):
    ended: Ended
    seconds: float
    ran: Ran
    failed_alone: bool = False

    @property
    def has_failed(self) -> bool:
        return self.ended.outcome not in ("passed", "skipped", "missing test")


class GoTracer:
    def __init__(self, suite: GoSuite) -> None:
        self._suite, self._plan, self._root = suite, Plan(), os.path.realpath(os.getcwd())
        self._packages = packages = PackageList(self._root, suite)
        asked = run_go(["go", "env", "GOVERSION", "GOROOT"], self._root, suite, "")
        version, home = asked.stdout.splitlines()
        self._verbose = verbose_flag(version)
        stamped = [f"{home}/VERSION", *(it for files in packages.outside.values() for it in files)]
        self._recording = ExternalRecording(self._plan, self._root, (".go",), stamped)
        self._catalogues = [PackageTests(self._root, it) for it in packages.chosen]
        self._positions: dict[str, int] = {}
        for catalogue in self._catalogues:
            # `check` goes on counting the tests of a package that an edit has broken.
            for case in catalogue.cases if self._plan.check or not catalogue.package.error else ():
                if suite.has_test(case.function.name):
                    self._positions.setdefault(case.id, len(self._positions))
        self._errors: list[str] = []
        self._has_failed = False

    def run(self) -> int:
        plan, check = self._plan, self._plan.check
        for path, error in self._packages.errors.items():
            self._blame([path], error)
        for package in self._packages.chosen:
            if package.error and (package.tests or check):
                self._blame(package.tests or package.sources or [package.folder], package.error)
        self._announce()
        if check and check.only_lists:
            return 0
        for catalogue, cases in self._work():
            if not plan.must_stop() and plan.takes(f"{catalogue.package.folder}/"):
                self._trace(catalogue, cases)
        self._recording.finish(self._announce())
        return 1 if self._has_failed else 0 if self._positions else NO_TESTS

    def _announce(self) -> dict[str, list[str]]:
        whole_files: dict[str, list[str]] = {}
        for catalogue in self._catalogues:
            whole_files.update({path: [] for path in catalogue.package.tests})
            for case in catalogue.cases:
                whole_files[case.path].append(case.id)
        selected = [(it, it.rpartition("::")[0], at) for it, at in self._positions.items()]
        self._plan.announce(selected, self._errors, whole_files, divisible=True)
        return whole_files

    def _work(self) -> list[tuple[PackageTests, list[GoTest]]]:
        """For `check`, also packages with no test to run, since an edit may not compile."""
        check = self._plan.check
        sound = [it for it in self._catalogues if not it.package.error]
        due = [
            (case, it)
            for it in sound
            for case in it.cases
            if case.id in self._positions and case.id not in self._plan.current
        ]
        if check:
            due = in_order(due, lambda it: (it[0].id, it[0].path), check.ranks, check.costs)
        work: dict[PackageTests, list[GoTest]] = {}
        for case, catalogue in due:
            work.setdefault(catalogue, []).append(case)
        for catalogue in sound if check else ():
            if check and self._is_compiled_from(catalogue.package, check.files):
                work.setdefault(catalogue, [])
        return list(work.items())

    def _is_compiled_from(self, package: Package, files: Sequence[str] | None) -> bool:
        if not files:  # nothing is known, or files were only removed
            return True
        folders = {it.folder for it in self._packages.linked_by(package)}
        others = (it for it in files if not it.endswith("_test.go") or it in package.tests)
        return any(posixpath.dirname(it) in folders for it in others)

    def _trace(self, catalogue: PackageTests, cases: Sequence[GoTest]) -> None:
        package, check = catalogue.package, self._plan.check
        linked = self._packages.linked_by(package)
        binary = Binary(self._recording.repository, self._suite, linked, self._verbose)
        with contextlib.closing(binary):
            # `go test` fails on what vet finds, so `check` must. A trace can do without.
            if not (error := binary.build(package, vet=bool(check))):
                if cases:
                    self._run_tests(binary, catalogue, cases)
            elif check:
                self._blame(package.tests or package.sources, error)
            else:
                self._say(error)
                for case in cases:
                    self._recording.record(self._collected(case), Ending("error", 0.0), Ran())
                    self._plan.end()

    def _run_tests(self, binary: Binary, catalogue: PackageTests, cases: Sequence[GoTest]) -> None:
        plan, package = self._plan, catalogue.package
        before = binary.start([]).counts
        linked = self._packages.linked_by(package)
        shared = [share(self._recording, catalogue, linked, binary.lines(before, set()))]

        def record(case: GoTest, it: TracedTest) -> None:
            outcome = _RECORDED.get(
                it.ended.outcome, "failed" if it.has_failed else it.ended.outcome
            )
            ending = Ending(outcome, it.seconds, it.failed_alone)
            self._recording.record(self._collected(case), ending, it.ran, shared)
            if it.has_failed:
                failure = it.ended.as_failure()
                self._say(f"{case.id}: {failure['exception']}: {failure['message']}")
                here = [(case.path, case.function.first, case.function.name)]
                plan.report(case.id, {**failure, "frames": it.ended.frames or here})
            else:
                plan.report(case.id, None)

        held: dict[GoTest, TracedTest] = {}  # until it is known how they fare beside the others
        for case in cases:
            if not plan.takes(f"{package.folder}/"):
                break
            plan.begin(self._positions[case.id])
            traced = _traced(binary, binary.start([case.function.name]), case, before)
            if plan.check or traced.has_failed:
                held[case] = traced
            else:
                record(case, traced)
            plan.end()
            stops = plan.check and (plan.check.stops_first or traced.ended.outcome == "timeout")
            if stops and traced.has_failed:
                break
        if held and plan.takes(f"{package.folder}/"):
            held.update(self._together(binary, catalogue, held, before))
        for case, traced in held.items():
            record(case, traced)

    def _together(
        self,
        binary: Binary,
        catalogue: PackageTests,
        alone: dict[GoTest, TracedTest],
        before: Counts,
    ) -> dict[GoTest, TracedTest]:
        """The outcomes that differ in one process, where `go test` would run them."""
        failed = [case for case, it in alone.items() if it.has_failed]
        if any(alone[it].ended.outcome == "timeout" for it in failed):
            return {}
        if self._plan.check:
            is_slow = sum(it.seconds for it in alone.values()) > _SECONDS_WORTH_REPEATING
            cases = [] if is_slow and not failed else list(alone)
        else:
            last = max(map(catalogue.cases.index, failed))
            cases = [it for it in catalogue.cases[: last + 1] if it.id in self._positions]
        if len(cases) < 2:
            return {}
        started = binary.start([it.function.name for it in cases])
        changed = {}
        for case, was in alone.items():
            now = _traced(binary, started, case, before, alone=False)._replace(seconds=was.seconds)
            if now.has_failed and not was.has_failed:
                changed[case] = now._replace(ran=was.ran)
            elif was.has_failed and now.ended.outcome == "passed" and started.counts:
                changed[case] = now._replace(failed_alone=True)
        return changed

    def _collected(self, case: GoTest) -> Collected:
        return Collected(case.id, case.path, self._positions[case.id])

    def _blame(self, paths: Sequence[str], error: str) -> None:
        """`check` names the file at fault, once; a trace, the test files that it leaves out."""
        if self._plan.check:
            paths = _BLAMED.findall(error)[:1] or paths[:1]
        if new := [it for it in paths if it not in self._errors]:
            self._errors += new
            self._say(error)
            self._plan.report(new[0], {"exception": "", "message": error, "frames": []})

    def _say(self, failure: str) -> None:
        self._has_failed = True
        print(failure, flush=True)


def _traced(
    binary: Binary, started: Started, case: GoTest, before: Counts, *, alone: bool = True
) -> TracedTest:
    # Coverage does not look into test files.
    lines = {**binary.lines(started.counts, before), case.path: set(case.function.lines)}
    ended = started.report.of(case.function.name, alone=alone)
    return TracedTest(ended, started.seconds, started.files._replace(lines=lines))


if __name__ == "__main__":
    sys.exit(GoTracer(GoSuite(*json.loads(sys.argv[1]))).run())
