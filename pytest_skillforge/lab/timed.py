"""A lab with a deadline."""

from collections.abc import Mapping, Sequence

from pytest_skillforge.base.deadline import wait_until
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.repo import Changes
from pytest_skillforge.runners.verdict import Verdict
from skillforge_runtime.base import TestId


class TimedLab:
    """Raises `OutOfTime` at the deadline, even in the middle of a run, which ends with the lab."""

    def __init__(self, lab: Lab, deadline: float) -> None:
        self._lab, self._deadline = lab, deadline
        self.snapshot, self.conditions, self.variables = lab.snapshot, lab.conditions, lab.variables
        self.workspace = lab.workspace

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
        return wait_until(
            self._deadline,
            lambda: self._lab.verdict(
                changes,
                tests,
                seconds=seconds,
                fresh=fresh,
                max_failures=max_failures,
                switch=switch,
            ),
        )

    def outcomes(
        self, changes: Changes, paths: Sequence[str], *, timeout: float
    ) -> Mapping[TestId, bool]:
        return wait_until(
            self._deadline, lambda: self._lab.outcomes(changes, paths, timeout=timeout)
        )
