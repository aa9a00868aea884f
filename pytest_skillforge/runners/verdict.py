"""The result of running some tests."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pytest_skillforge.base import without_volatile
from skillforge_runtime.base import TestId

Outcome = Literal["passed", "failed", "inconclusive"]
COMPILE_ERROR = "compile error"


@dataclass(frozen=True)
class Frame:
    path: str  # from the repository's root
    line: int
    function: str


@dataclass(frozen=True)
class Failure:
    test: TestId
    exception: str  # the class's name
    message: str
    frames: tuple[Frame, ...]  # the repository's own frames, outermost first
    report: str = ""  # the runner's account, bounded, with `>` before the failing lines

    @property
    def symptom(self) -> str:
        """The exception and message, without what varies by run: prompts are cache keys."""
        message = self.message.removeprefix(f"{self.exception}: ")
        return f"{self.exception}: {without_volatile(message)}"


@dataclass(frozen=True)
class Verdict:
    """Passed needs an explicit pass from every test; a skip or an xfail is no pass."""

    outcome: Outcome
    passed: tuple[TestId, ...] = ()
    failures: tuple[Failure, ...] = ()
    # Why it is inconclusive: timeout, crash, memory, missing test, skipped, collection error,
    # compile error.
    reason: str = ""
    detail: str = ""
    warm: bool = False
    skipped: Mapping[TestId, str] = field(default_factory=dict)  # test -> why
    unfinished: TestId | None = None  # the test that was running at a timeout or a crash
    imported_elsewhere: tuple[str, ...] = ()  # files imported in place of the changed ones
