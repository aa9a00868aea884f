"""What `check` adds to a traced run of pytest: less collection, an order, and failures."""

from __future__ import annotations

import posixpath
from pathlib import Path
from typing import Any

import pytest

from ..verdicts.failures import Comparisons, describe, shortened
from .plan import Plan
from .recorder import Recorder, Wrapper
from .records import CheckPlan, in_order

_LONGEST_REPORT = 2000


class CheckHooks:
    def __init__(self, recorder: Recorder, plan: Plan, check: CheckPlan, root: str) -> None:
        self._recorder, self._plan, self._check, self._root = recorder, plan, check, root
        self._wanted = {""}
        for path in check.files or ():
            while path not in self._wanted:
                self._wanted.add(path)
                path = posixpath.dirname(path)
        self._comparisons = Comparisons()
        self._failure: dict[str, Any] | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        if not self._check.is_for_a_person:
            config._inicache["cache_dir"] = f"{self._check.store}/check/pytest"
        if self._check.stops_first:
            config.option.maxfail = 1 if hasattr(config.option, "tx") and config.option.tx else 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if self._check.files is None or collection_path.name == "__init__.py":
            return None
        path = collection_path.as_posix().removeprefix(f"{self._root}/")
        return True if path not in self._wanted and not path.startswith("/") else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        yield
        tests = self._recorder.tests
        items[:] = in_order(items, lambda it: tests[it][:2], self._check.ranks, self._check.costs)

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any], report: Any) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            cause = error.__cause__ if isinstance(error, pytest.Collector.CollectError) else None
            failure = describe(cause or error, self._root, self._comparisons)
            self._plan.report(str(node.path).removeprefix(f"{self._root}/"), failure)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self._failure, self._comparisons = None, Comparisons()
        if (yield).excinfo is None:
            self._plan.report(self._recorder.tests[item].id, self._failure)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> Wrapper:
        explanations = (yield).get_result()
        if explanations and explanations[-1]:
            self._comparisons.note(explanations[-1][0], op, left, right)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        if call.excinfo and not self._check.is_for_a_person and isinstance(item, pytest.Function):
            # Drawing a traceback takes pytest longer than running most tests.
            for method in ("repr_failure", "_repr_failure_py"):
                setattr(item, method, lambda *_, **__: "")
        report = (yield).get_result()
        if call.when == "setup":  # a plugin may run the test again
            self._failure = None
        if report.failed and self._failure is None:
            self._failure = {"exception": "", "frames": []}
            if call.excinfo:
                self._failure = describe(call.excinfo.value, self._root, self._comparisons)
            if text := report.longreprtext:
                self._failure["message"] = shortened(text, _LONGEST_REPORT)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self._plan.current:
            session.exitstatus = pytest.ExitCode.OK
