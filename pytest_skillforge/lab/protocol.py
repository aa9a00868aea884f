"""What a stage may ask of the place where altered code runs."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from pytest_skillforge.repo import Changes, Snapshot
from pytest_skillforge.runners.verdict import Verdict
from pytest_skillforge.sandbox.protocol import Access, Execution
from skillforge_runtime.base import TestId


class Workspace(Protocol):
    """A private copy for an agent to work in. The original of a changed file is out of reach."""

    @property
    def root(self) -> Path:
        """Where its commands find the copy."""

    def run(self, command: str, timeout: float, *, access: Access | None = None) -> Execution:
        """A shell command, from the root, with no stdin. `access` is for an outside agent."""

    def read(self, path: str) -> bytes | None:
        """A regular file of the copy, ignored or not. Links are not followed."""

    def changes(self) -> Changes:
        """What differs from the copy as it was handed over, caches and ignored files aside."""


class Lab(Protocol):
    """Thread-safe: callers wait while `jobs` runs are under way."""

    @property
    def snapshot(self) -> Snapshot: ...

    @property
    def conditions(self) -> str:
        """A digest of what decides whether a test passes here: code, packages, sandbox, access."""

    @property
    def variables(self) -> frozenset[str]:
        """The names of the environment variables that the sandbox passes on."""

    def verdict(
        self,
        changes: Changes,
        tests: Sequence[TestId],
        *,
        seconds: float,
        fresh: bool = False,
        max_failures: int | None = None,
        switch: int = 0,
    ) -> Verdict:
        """Run `tests`, in that order, with `changes`. `seconds` is how long they usually take.

        The run is warm where that is safe, unless `fresh` asks for a new process. `switch` turns on
        one of the probes that `Language.switched` put into the changes.
        """

    def outcomes(
        self, changes: Changes, paths: Sequence[str], *, timeout: float
    ) -> Mapping[TestId, bool]:
        """For tests not known by id: whether each test in these files passes, in a new process.

        A file that cannot be collected contributes no tests.
        """

    def workspace(self, changes: Changes) -> AbstractContextManager[Workspace]: ...
