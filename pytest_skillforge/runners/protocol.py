"""What the stages must know of a test runner."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.guest.recording.records import Trace
from pytest_skillforge.repo import Changes, Tree
from pytest_skillforge.runners.verdict import Verdict
from pytest_skillforge.sandbox.protocol import Execution, RunnerNeeds
from pytest_skillforge.sandbox.session import SandboxSession
from skillforge_runtime.base import TestId

_OUTPUT_LINES = 20

CutOff = Literal["", "time", "interrupt"]


@dataclass(frozen=True)
class Pace:
    """How a trace may use the machine, and where one that was cut off left off."""

    jobs: int = 1
    deadline: float = math.inf  # by `time.monotonic`
    waiting: Sequence[TestId] | None = None  # the tests still to run, where that is known
    alone: Sequence[TestId] = ()  # those to run last, with no other process
    keep: Callable[[Trace], None] | None = None  # is given the passes so far, now and then


@dataclass(frozen=True)
class TracedRun:
    """One run of the suite that recorded each test's lines."""

    execution: Execution
    selected: tuple[TestId, ...] | None  # None when the runner did not get as far as collecting
    records: Trace = field(default_factory=Trace)  # of the tests that ran
    uncollected: tuple[str, ...] = ()  # files that could not be loaded
    whole_files: Mapping[str, Sequence[str]] = field(default_factory=dict)  # path -> all its tests
    cut_off: CutOff = ""
    alone: tuple[TestId, ...] = ()  # for the `Pace` of the run that carries on

    @property
    def ending(self) -> str:
        """The end of the output. A user's own traceback is shown without its alarming title."""
        output = self.execution.output.splitlines()
        lines = [it for it in output if not it.startswith("Traceback (")]
        return "\n".join("    " + line for line in lines[-_OUTPUT_LINES:] if line.strip())


class Verdicts(Protocol):
    """Runs tests on altered copies in one sandbox session. Thread-safe; see `Lab` for details."""

    def verdict(
        self,
        changes: Changes,
        tests: Sequence[TestId],
        seconds: float,
        fresh: bool,
        max_failures: int | None,
        switch: int = 0,
    ) -> Verdict: ...

    def outcomes(
        self, changes: Changes, paths: Sequence[str], timeout: float
    ) -> Mapping[TestId, bool]: ...

    @property
    def fallbacks(self) -> Counter[str]:
        """Why runs took the slow way, for benchmarks."""


class Runner(Protocol):
    """A test runner, for one tree. Outcomes come from its results, never from console text.

    `arguments` are the user's, from after `--`, with paths from the root.
    """

    name: str
    extensions: tuple[str, ...]  # of the source files that its tests run
    isolates_files: bool  # each test file starts afresh, and keeps its own order under `check`

    def needs(self, root: Path) -> RunnerNeeds:
        """What a sandbox must provide, for the checkout at `root`. Raises without a toolchain."""

    def is_test_file(self, path: str) -> bool:
        """Whether the runner would collect tests from this path, which need not exist yet."""

    def is_config(self, path: str) -> bool:
        """Whether the file changes how tests are found or run."""

    def source_of(self, test: TestId) -> str:
        """The test's code, or `""` where that cannot be found."""

    def is_inline(self, test: TestId) -> bool:
        """Whether it is an example inside documentation, as a doctest is."""

    def names_of(self, test: TestId, tree: Tree) -> set[str]:
        """The ways in which published tasks name this test of `tree`. Its id is one."""

    def files_of(self, names: Iterable[str], likely: Iterable[str], tree: Tree) -> list[str]:
        """The files of `tree` that hold the tests so named, apart from the `likely` ones."""

    def command(self, tests: Sequence[TestId], arguments: Sequence[str] = ()) -> str:
        """What a person types to run these tests, and none that the arguments name."""

    def suite_command(self, arguments: Sequence[str]) -> str:
        """What an agent in the sandbox types to run the suite."""

    def example_command(self, arguments: Sequence[str]) -> str:
        """The same for one made-up file of tests, to show the form."""

    def is_injected(self, new_path: str) -> bool:
        """Whether a file that an agent added could alter the runner itself."""

    def is_tampered_with(self, path: str, before: bytes, after: bytes) -> bool:
        """Whether an edit makes source code reach into the runner."""

    def trace(
        self,
        session: SandboxSession,
        arguments: Sequence[str],
        current: Iterable[TestId],
        pace: Pace | None = None,
    ) -> TracedRun:
        """Collect what the arguments select, and run all of it but the `current` tests.

        `runners.tracing.trace_with` does this for any command that follows the guest's `Plan`.
        """

    def traced_command(self, python: str, arguments: Sequence[str]) -> list[str]:
        """The command that follows the guest's `Plan`, with the part of it that `check` adds."""

    def why_no_tests(
        self, run: TracedRun, arguments: Sequence[str], program: str
    ) -> SkillForgeError:
        """The cause and the remedy, for a run that selected nothing. `program` ran it."""

    def verdicts(self, session: SandboxSession, arguments: Sequence[str]) -> Verdicts: ...
