"""Running tests one by one, with their class and module fixtures, and reading the result."""

from __future__ import annotations

import contextlib
import unittest
from collections.abc import Callable
from typing import Any, NamedTuple

# Surrounds the set-up or, with True, the teardown of a "class" or a "module".
Around = Callable[[str, bool], contextlib.AbstractContextManager]  # type: ignore[type-arg]

_EVENTS = {
    "addSuccess": "passed",
    "addExpectedFailure": "xfailed",
    "addUnexpectedSuccess": "xpassed",
    "addSkip": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
}
_RANKS = ("", "passed", "xfailed", "xpassed", "skipped", "error", "failed")


class Reported(NamedTuple):
    outcome: str = ""  # empty if the test reported nothing
    error: BaseException | None = None
    note: str = ""  # why it was skipped, or the subtest that failed


class QuietResult(unittest.TestResult):
    """Drawing a traceback takes longer than running most tests."""

    def _exc_info_to_string(self, *_: object) -> str:
        return ""


class Sequencer:
    """Does what `TestSuite.run` does, but tears a class down with its last test, as pytest does.

    So every failure belongs to a test: that of a `setUpClass` to each test of the class.
    """

    def __init__(
        self, result: unittest.TestResult, around: Around = lambda *_: contextlib.nullcontext()
    ) -> None:
        self._result: Any = result
        self._around = around
        self._suite: Any = unittest.TestSuite()
        self._reported = Reported()
        self._obstacles: dict[str, Reported] = {}  # from the set-up of the present module and class
        result.failfast = False  # it would also end a test at its first failing subtest
        for name, outcome in _EVENTS.items():
            if hasattr(result, name):
                setattr(result, name, self._listening(getattr(result, name), name, outcome))

    def run(self, test: Any, following: Any) -> Reported:
        """`following` is the test that will run next, or None."""
        self._reported = Reported()
        self._set_up("module", self._suite._handleModuleFixture, test)
        self._set_up("class", self._suite._handleClassSetUp, test)
        self._result._previousTestClass = test.__class__
        self._reported = max(self._obstacles.values(), key=_rank)
        if not self._reported.outcome:
            test(self._result)
        self.tear_down(following)
        return self._reported

    def tear_down(self, following: Any = None) -> None:
        """Of what the last test used, all that `following` does not."""
        last = self._result._previousTestClass
        if last is None or last is following.__class__:
            return
        with self._around("class", True):
            self._suite._tearDownPreviousClass(None, self._result)
        del self._obstacles["class"]
        if following is None or last.__module__ != following.__class__.__module__:
            with self._around("module", True):
                self._suite._handleModuleTearDown(self._result)
            del self._obstacles["module"]
            self._result._previousTestClass = None

    def _set_up(self, scope: str, handle: Callable[[Any, Any], None], test: Any) -> None:
        if scope not in self._obstacles:
            with self._around(scope, False):
                handle(test, self._result)
            found, self._reported = self._reported, Reported()
            is_failure = found.outcome == "failed"
            self._obstacles[scope] = found._replace(outcome="error") if is_failure else found

    def _listening(self, add: Callable[..., None], name: str, outcome: str) -> Callable[..., None]:
        def listen(test: Any, *details: Any) -> None:
            reported = Reported(outcome)
            if name == "addSkip":
                reported = Reported(outcome, note=details[0])
            elif name == "addSubTest" and details[1] is None:
                reported = Reported()
            elif name == "addSubTest":
                reported = Reported(outcome, details[1][1], _described(details[0]))
            elif details:
                reported = Reported(outcome, details[0][1])
            if _rank(reported) > _rank(self._reported):
                self._reported = reported
            add(test, *details)

        return listen


def _rank(reported: Reported) -> int:
    return _RANKS.index(reported.outcome)


def _described(subtest: Any) -> str:
    try:
        return str(subtest._subDescription())
    except Exception:  # altered code may have broken a __repr__
        return ""
