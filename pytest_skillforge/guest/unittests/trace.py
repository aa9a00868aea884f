"""`skillforge-synth trace`: records the tests of a `Program` that the plan lacks."""

from __future__ import annotations

import contextlib
import os
import sys
import unittest
from collections.abc import Iterator
from time import perf_counter

from ..databases import Databases
from ..recording.attribution import LineContext, SharedContext
from ..recording.plan import Plan
from ..recording.recording import Collected, Ending, Recording
from ..recording.repository import Repository
from .catalogue import Case
from .launch import Driver
from .program import Program
from .running import Sequencer


class TracingDriver(Driver):
    def __init__(self, program: Program) -> None:
        repository = Repository(os.getcwd(), may_be_edited=False)
        super().__init__(program, repository.path_of, Databases("trace"))
        self._plan = plan = Plan()
        self._recording = Recording(repository, plan.folder, lambda _: None, plan.spare_coverage)
        self._shared: dict[str, SharedContext] = {}  # of the present module and class

    def run(self, result: unittest.TestResult) -> None:
        catalogue, recording = self.catalogue, self._recording
        selected = [it[:3] for it in catalogue.cases.values()]
        self._plan.announce(selected, list(catalogue.errors), catalogue.whole_files, divisible=True)
        for error in catalogue.errors.values():
            print(error, file=sys.stderr)
        script = os.path.abspath(self.program.entry[0])
        recording.end_collection({path for _, path, _ in selected}, script)
        sequencer, cases = Sequencer(result, self._around), self._taken()
        following = next(cases, None)
        while case := following:
            following = next(cases, None)
            self._trace(sequencer, case, following)
        recording.finish(catalogue.whole_files)
        recording.close()

    def _taken(self) -> Iterator[Case]:
        for test in list(self.catalogue.cases):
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
        self._plan.end()

    @contextlib.contextmanager
    def _around(self, scope: str, is_teardown: bool) -> Iterator[None]:
        if not is_teardown:
            self._shared[scope] = SharedContext()
        context = self._shared[scope]
        self._recording.enter(context)
        yield
        (self._recording.end_shared if is_teardown else self._recording.leave)(context)


if __name__ == "__main__":
    TracingDriver(Program.from_json(sys.argv[1])).launch()
