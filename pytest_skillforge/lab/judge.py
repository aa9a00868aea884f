"""Sending each request to the fastest station that is sure to judge it rightly."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Mapping, Sequence

from pytest_skillforge.lab.protocol import Verdict
from pytest_skillforge.lab.runs import Limits, Request, Run
from pytest_skillforge.lab.site import Site
from pytest_skillforge.lab.stations import Declined, EarlyStation, Station, WarmStation
from pytest_skillforge.patches import Changes

_HEADROOM = 3  # a limit is fair when the unaltered code needs at most a third of it

log = logging.getLogger(__name__)


class Judge:
    """Thread-safe. It makes as many stations as there are callers at one time."""

    def __init__(self, site: Site, arguments: Sequence[str]) -> None:
        self._site = site
        self._arguments = list(arguments)
        self._bytecode = site.new_bytecode()
        self._paths = frozenset(site.snapshot.paths)
        self._idle: dict[type[Station], list[Station]] = {
            kind: [] for kind in (WarmStation, EarlyStation, Station)
        }
        self._given_up: set[type[Station]] = set()
        self._compiled: set[str] = set()  # test files that an unaltered new process has imported
        self._startup = 0.0
        self._processor_of: dict[str, float] = {}  # the most that each test took, unaltered
        self.fallbacks: Counter[str] = Counter()  # why requests were not run warm

    def verdict(
        self,
        changes: Changes,
        tests: Sequence[str],
        seconds: float,
        fresh: bool,
        max_failures: int | None,
    ) -> Verdict:
        tests = list(dict.fromkeys(tests))
        files = list(dict.fromkeys(test.partition("::")[0] for test in tests))
        generous = Limits.generous(seconds)
        control = Request({}, files, tests, generous, max_failures, explain=fresh)
        if not changes:
            return self._run(control, fresh).verdict(tests, self._paths)
        self._compile(files)
        known = all(test in self._processor_of for test in tests)
        processor = sum(self._processor_of[test] for test in tests) if known else seconds
        limits = Limits.scaled(processor, seconds, self._startup)
        request = dataclasses.replace(control, changes=changes, limits=limits)
        run = self._run(request, fresh)
        if run.timed_out and (fairer := self._fairer(limits, self._run(control, fresh), run)):
            run = self._run(dataclasses.replace(request, limits=fairer), fresh)
        adds_no_file = changes.keys() <= self._paths
        return run.verdict(tests, self._paths if adds_no_file else self._paths.union(changes))

    def outcomes(
        self, changes: Changes, paths: Sequence[str], timeout: float
    ) -> Mapping[str, bool]:
        limits = Limits(processor=timeout, seconds=timeout, startup=timeout / 4)
        run = self._run(Request(changes, list(paths), None, limits), fresh=True)
        return {it["test"]: it["outcome"] == "passed" for it in run.tests}

    def _compile(self, files: Sequence[str]) -> None:
        """Altered runs may read bytecode but not write it, so an unaltered one goes first."""
        if new := [path for path in files if path not in self._compiled]:
            self._run(Request({}, new, [], Limits.generous(0)), fresh=True)

    def _fairer(self, limits: Limits, control: Run, run: Run) -> Limits | None:
        """Tests can take far longer alone than in the suite, where another paid for a fixture."""
        done = control.events.get("done")
        if done is None:
            return None
        fairer = Limits.scaled(done["processor"], done["seconds"], self._startup)
        if run.exit_code is None:
            return fairer if _HEADROOM * done["seconds"] > limits.seconds else None
        was_tight = _HEADROOM * done["processor"] > limits.processor
        return fairer if was_tight or fairer.startup > limits.startup else None

    def _run(self, request: Request, fresh: bool) -> Run:
        for kind in self._forks_for(request, fresh):
            try:
                if kind not in self._given_up:
                    return self._run_at(kind, request)
            except Declined as reason:
                log.debug("No %s fork: %s.", kind.mode, reason)
                self.fallbacks[str(reason)] += 1
                if reason.lasting:
                    self._given_up.add(kind)
        run = self._run_at(Station, request)
        if not request.changes:
            self._compiled.update(request.files)
            startup = run.events.get("collected", {}).get("processor", 0)
            self._startup = max(self._startup, startup)
        return run

    def _forks_for(self, request: Request, fresh: bool) -> Sequence[type[EarlyStation]]:
        if fresh:  # unaltered code that a new process has already run need only be imported anew
            is_repeat = not request.changes and self._compiled.issuperset(request.files)
            return [EarlyStation] if is_repeat else []
        edits_only = all(map(self._is_edit_of_a_module, request.changes.items()))
        return [WarmStation, EarlyStation] if edits_only else []

    def _run_at(self, kind: type[Station], request: Request) -> Run:
        try:
            station = self._idle[kind].pop()
        except IndexError:
            station = kind(self._site, self._bytecode, self._arguments)
        try:
            run = station.run(request)
        except Declined:
            self._idle[kind].append(station)
            raise
        self._idle[kind].append(station)  # not after any other failure: its state is unknown
        for event in () if request.changes else run.tests:
            before = self._processor_of.get(event["test"], 0.0)
            self._processor_of[event["test"]] = max(before, event["processor"])
        return run

    def _is_edit_of_a_module(self, change: tuple[str, bytes | None]) -> bool:
        path, content = change
        is_module = content is not None and path.endswith(".py") and path in self._paths
        return is_module and not (self._site.snapshot.tree / path).is_symlink()
