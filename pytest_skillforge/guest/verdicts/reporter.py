"""Running a request's tests within its limits and reporting them, whatever the runner."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Sequence
from time import monotonic, process_time
from typing import NoReturn

from .channel import Channel, Message
from .failures import LONGEST_REPORT, imported_elsewhere, shortened
from .fork_server import limit_processor_time
from .late_imports import imported_since

_EXPLAINED_FAILURES = 20
_LEAST_LIMIT = 1e-6  # 0 would lift it


class Reporter:
    def __init__(self, channel: Channel, root: str) -> None:
        self.channel = channel
        self.root = root
        self.explanations_left = 0
        self.explaining = 0.0  # processor time, which is not the tested code's

    def run_test(self, test: str, following: str | None) -> Message:
        """Its `outcome`, with the details of a failure."""
        raise NotImplementedError

    def clean_up(self) -> None:
        """After the last test, which may have been promised a `following` one."""

    def report(
        self, request: Message, tests: list[str], missing: Sequence[str], errors: Sequence[str]
    ) -> NoReturn:
        """Run the tests and exit, skipping the runner's summary and the interpreter's shutdown."""
        try:
            errors = [shortened(it, LONGEST_REPORT) for it in errors[:3]]
            self.channel.send(
                "collected", missing=missing, errors=errors, order=tests, processor=process_time()
            )
            self._run_all(request, tests)
        except BaseException:  # pytest.exit, or altered code that broke the runner itself
            self.channel.send("broken", detail=traceback.format_exc(limit=-3)[-LONGEST_REPORT:])
        finally:
            os._exit(0)

    def _run_all(self, request: Message, tests: list[str]) -> None:
        started, collected = monotonic(), process_time()
        self.explanations_left = _EXPLAINED_FAILURES if request["explain"] else 0
        failures, loaded = 0, set(sys.modules)
        for test, following in zip(tests, [*tests[1:], None]):
            before = process_time()
            left = request["processor_limit"] - (before - collected - self.explaining)
            limit_processor_time(max(min(left, request["test_limit"]), _LEAST_LIMIT))
            details = self.run_test(test, following)
            self.channel.send("test", test=test, processor=process_time() - before, **details)
            failures += details["outcome"] == "failed"
            if failures and failures == request["max_failures"]:
                break
        self.clean_up()
        self.channel.send(
            "done",
            processor=process_time() - collected,
            seconds=monotonic() - started,
            imported_elsewhere=imported_elsewhere(self.root, request["changed"]),
            imported=[] if request["changed"] else imported_since(loaded, self.root),
        )
