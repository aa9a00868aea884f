"""One outcome for a test, from the reports of its phases, subtests and reruns."""

from __future__ import annotations

from collections.abc import Sequence

import pytest

_MARKS = {"passed": "p", "failed": "f", "error": "f", "crashed": "f"}


def outcome_of(reports: Sequence[pytest.TestReport]) -> str | None:
    """None for a test that did not run to its end."""
    for report in reports:
        if report.failed:
            return "failed" if report.when == "call" else "error"
    # Subtests report before the call that holds them.
    deciding = [report for report in reports if report.when == "call" or report.skipped]
    if not deciding:
        return None
    expected_to_fail = hasattr(deciding[-1], "wasxfail")
    if deciding[-1].skipped:
        return "xfailed" if expected_to_fail else "skipped"
    return "xpassed" if expected_to_fail else "passed"


def history_of(outcome: str, reports: Sequence[pytest.TestReport] = ()) -> str:
    was_rerun = any(str(report.outcome) == "rerun" for report in reports)
    return "f" * was_rerun + _MARKS.get(outcome, "")


def seconds_of(reports: Sequence[pytest.TestReport]) -> float:
    """The last report of each phase covers its subtests and leaves out earlier tries."""
    return sum({report.when: report.duration for report in reports}.values())
