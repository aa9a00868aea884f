"""One run of the verdict runner: what is asked of it, and the verdict from its events."""

import signal
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_skillforge.base.deadline import load_factor
from pytest_skillforge.repo import Changes
from pytest_skillforge.runners.verdict import Failure, Frame, Verdict
from skillforge_runtime.base import TestId

GuestMessage = dict[str, Any]

_RUNNER_EXIT_CODES = range(1, 6)


@dataclass(frozen=True)
class Limits:
    """Processor time ends endless loops early, even on a busy machine; the clock ends waits."""

    processor: float
    each_test: float  # processor time too: a loop in one test of many must not get the time of all
    seconds: float
    startup: float  # processor time for imports and collection

    @classmethod
    def scaled(cls, processor: float, slowest: float, seconds: float, startup: float) -> "Limits":
        """Any test may take as long as the slowest, which may have paid for a shared fixture."""
        clock = (5 + 10 * seconds) * load_factor()
        return cls(0.5 + 5 * processor, 1.5 + 5 * slowest, clock, 2 + 4 * startup)

    @classmethod
    def generous(cls, seconds: float) -> "Limits":
        """For unaltered code, whose times in the sandbox are not known yet."""
        processor = 30 + 20 * seconds
        return cls(processor, processor, (30 + 10 * seconds) * load_factor(), 100)

    def with_startup(self) -> float:
        """By the clock, for a run that imports and collects first."""
        return self.seconds + 2 * self.startup * load_factor()


@dataclass(frozen=True)
class RunRequest:
    changes: Changes
    files: Sequence[str]
    tests: Sequence[TestId] | None  # None for every test in the files
    limits: Limits
    max_failures: int | None = None
    explain: bool = False

    def message(self, seconds_limit: float) -> GuestMessage:
        return {
            "files": self.files,
            "tests": self.tests,
            "changed": list(self.changes),
            "max_failures": self.max_failures,
            "explain": self.explain,
            "processor_limit": self.limits.processor,
            "test_limit": self.limits.each_test,
            "startup_limit": self.limits.startup,
            "seconds_limit": seconds_limit,
        }


@dataclass
class Run:
    warm: bool = False
    tests: list[GuestMessage] = field(default_factory=list)
    events: dict[str, GuestMessage] = field(default_factory=dict)  # the others, by name
    exit_code: int | None = None  # None after a timeout
    output: str = ""

    def add(self, event: GuestMessage) -> None:
        if event["event"] == "test":
            self.tests.append(event | {"test": TestId(event["test"])})
        else:
            self.events[event["event"]] = event

    @property
    def timed_out(self) -> bool:
        return "done" not in self.events and self.exit_code in (None, 128 + signal.SIGPROF)

    @property
    def slowest(self) -> float:
        """The most processor time that one test took."""
        return max((it["processor"] for it in self.tests), default=0.0)

    def in_order(self, tests: Sequence[TestId]) -> list[TestId]:
        """As they were to run. A runner may keep the tests of a class together."""
        return list(map(TestId, self.events.get("collected", {}).get("order") or tests))

    def verdict(self, tests: Sequence[TestId], own_files: Container[str]) -> Verdict:
        def having(outcome: str) -> list[GuestMessage]:
            return [it for it in self.tests if it["outcome"] == outcome]

        failures = tuple(_failure(it, own_files) for it in having("failed"))
        skipped = {it["test"]: it.get("message", "") for it in having("skipped")}
        missing = self.events.get("collected", {}).get("missing", [])
        settled = {it["test"] for it in self.tests}.union(missing)
        cut_short = "collected" in self.events and "done" not in self.events
        waiting = (it for it in self.in_order(tests) if it not in settled)
        unfinished = next(waiting, None) if cut_short else None
        reason, detail = self._why_inconclusive(failures, missing, unfinished or "")
        if not reason and not failures and skipped:
            reason, detail = "skipped", "{}: {}".format(*next(iter(skipped.items())))
        return Verdict(
            "inconclusive" if reason else "failed" if failures else "passed",
            tuple(it["test"] for it in having("passed")),
            failures,
            reason,
            detail,
            self.warm,
            skipped,
            unfinished,
            tuple(self.events.get("done", {}).get("imported_elsewhere", ())),
        )

    def _why_inconclusive(
        self, failures: Sequence[Failure], missing: Sequence[str], unfinished: str
    ) -> tuple[str, str]:
        if self.timed_out:
            return "timeout", unfinished
        if "done" not in self.events:
            said = self.events.get("broken", {}).get("detail") or self.output[-4000:].strip()
            if "MemoryError" in said:
                return "memory", unfinished
            if "collected" not in self.events and self.exit_code in _RUNNER_EXIT_CODES:
                return "collection error", said
            return "crash", f"exit code {self.exit_code} {unfinished}\n{said}".strip()
        if errors := self.events["collected"]["errors"]:
            return "collection error", errors[0]
        if missing:
            return "missing test", missing[0]
        for failure in failures:
            if failure.exception == "MemoryError":
                return "memory", failure.test
            if failure.exception == "Failed" and failure.message.startswith("Timeout"):
                return "timeout", failure.test  # pytest-timeout's marker
        return "", ""


def _failure(event: GuestMessage, own_files: Container[str]) -> Failure:
    return Failure(
        event["test"],
        event.get("exception", "Failed"),
        event.get("message", ""),
        tuple(Frame(*frame) for frame in event.get("frames", ()) if frame[0] in own_files),
        event.get("report", ""),
    )
