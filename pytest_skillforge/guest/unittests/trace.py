"""`skillforge-synth trace`: records the tests of a `Program` that the plan lacks."""

from __future__ import annotations

import contextlib
import os
import sys
import unittest
from collections.abc import Iterator
from fnmatch import fnmatch
from time import perf_counter

from ..databases import Databases
from ..recording.attribution import LineContext, SharedContext
from ..recording.plan import Plan
from ..recording.recording import Collected, Ending
from ..recording.records import in_order
from ..verdicts.channel import Message
from ..verdicts.failures import Comparisons, describe
from .catalogue import Case
from .launch import Driver
from .program import Program
from .running import Reported, Sequencer


class TracingDriver(Driver):
    def __init__(self, program: Program) -> None:
        self._plan = plan = Plan()
        self._recording = plan.start_recording(os.getcwd())
        databases = Databases("check" if plan.check else "trace")
        super().__init__(program, self._recording.repository.path_of, databases)
        self._shared: dict[str, SharedContext] = {}  # of the present module and class

    def start(self) -> None:
        """Naming files would override what the user selected, and find no new test module."""
        check = self._plan.check
        if check is None or check.files is None or check.has_arguments:
            return self.launch()
        others = set(check.files).difference(check.known_files)
        may_be_new = any(fnmatch(f"/{it}", "*/*test*.py") for it in others)
        files = [it for it in check.files if it not in others]
        return self.launch(None if may_be_new or not files else files)

    def run(self, result: unittest.TestResult) -> None:
        catalogue, recording = self.catalogue, self._recording
        selected = [it[:3] for it in catalogue.cases.values()]
        self._plan.announce(selected, list(catalogue.errors), catalogue.whole_files, divisible=True)
        for name, error in catalogue.errors.items():
            print(error, file=sys.stderr)
            self._plan.report(name, {"exception": "", "message": error, "frames": []})
        script = os.path.abspath(self.program.entry[0])
        recording.end_collection({path for _, path, _ in selected}, script)
        sequencer, cases = Sequencer(result, self._around), self._taken()
        following = next(cases, None)
        while case := following:
            following = next(cases, None)
            self._trace(sequencer, case, following)
            if self._plan.must_stop():
                sequencer.tear_down()
                break
        recording.finish(catalogue.whole_files)
        recording.close()

    def _taken(self) -> Iterator[Case]:
        tests, check = list(self.catalogue.cases), self._plan.check
        # Django runs first the tests that leave the database as they found it.
        if check and not self.program.uses_django:
            names = self.catalogue.cases.__getitem__
            tests = in_order(tests, lambda it: names(it)[:2], check.ranks, check.costs)
        for test in tests:
            case = self.catalogue.cases.pop(test)
            if test not in self._plan.current and self._plan.takes(case.path):
                yield case

    def _trace(self, sequencer: Sequencer, case: Case, following: Case | None) -> None:
        recording, context = self._recording, LineContext()
        self._plan.begin(case.position)
        recording.enter(context)
        started = perf_counter()
        recording.safely(recording.attribution.engine.resume)
        reported = sequencer.run(case.test, following and following.test)
        recording.safely(recording.attribution.pause)
        ending = Ending(reported.outcome or "skipped", perf_counter() - started)
        recording.leave(context)
        recording.record(Collected(*case[:3]), ending, context, list(self._shared.values()))
        if self._plan.check:
            self._plan.report(case.id, self._failure(reported))
        self._plan.end()

    def _failure(self, reported: Reported) -> Message | None:
        if reported.outcome == "xpassed":
            return {"exception": "", "message": "unexpected success", "frames": []}
        if reported.error is None or reported.outcome not in ("failed", "error"):
            return None
        failure = describe(reported.error, self.root, Comparisons())
        return failure | {"message": f"{failure['message']} {reported.note}".strip()}

    @contextlib.contextmanager
    def _around(self, scope: str, is_teardown: bool) -> Iterator[None]:
        if not is_teardown:
            self._shared[scope] = SharedContext()
        context = self._shared[scope]
        self._recording.enter(context)
        yield
        (self._recording.end_shared if is_teardown else self._recording.leave)(context)


if __name__ == "__main__":
    TracingDriver(Program.from_json(sys.argv[1])).start()
