"""The plugin that every mode shares: it overrides the user's options, runs tests and reports."""

from __future__ import annotations

import contextlib
import os
import sys
import time
import traceback
from collections.abc import Generator, Iterable
from typing import Any, NoReturn

import pytest

from .channel import Channel, Message
from .failures import Comparisons, describe, imported_elsewhere, shortened
from .fork_server import limit_processor_time

Wrapper = Generator[None, Any, None]

# Options from addopts or the command line that would stop, spread, repeat or slow a run.
_OVERRIDES: dict[str, object] = {
    "basetemp": None,
    "collectonly": False,
    "color": "no",
    "cov_source": [],
    "dist": "no",
    "distload": False,
    "force_reruns": None,
    "forked": False,
    "fulltrace": False,
    "log_file": os.devnull,
    "looponfail": False,
    "maxfail": 0,
    "no_cov": True,
    "numprocesses": 0,
    "reruns": 0,
    "showlocals": False,
    "skillforge_trace": False,
    "stepwise": False,
    "tbstyle": "short",
    "testmon": False,
    "timeout": 0,
    "trace": False,
    "tx": [],
    "usepdb": False,
    "xmlpath": None,
}
_EXPLAINED_FAILURES = 20
_LONGEST_REPORT = 6000
_LEAST_LIMIT = 1e-6  # 0 would lift it


def _override_options(options: object) -> None:
    for name, value in _OVERRIDES.items():
        if hasattr(options, name):
            setattr(options, name, value)
    if getattr(options, "randomly_seed", None) in ("default", "last"):
        options.randomly_seed = 0  # type: ignore[attr-defined]


def names_in(test: str) -> list[str]:
    """Its classes and its function, without the file and the parameters."""
    return test.partition("::")[2].partition("[")[0].split("::")


class VerdictPlugin:
    def __init__(self, channel: Channel, root: str) -> None:
        self.channel = channel
        self.root = root
        self.items: dict[str, pytest.Item] = {}
        self.collection_errors: list[str] = []
        self._explanations_left = 0
        self._explaining = 0.0  # processor time, which is not the tested code's
        self._comparisons = Comparisons()
        self._outcome = ""
        self._details: Message = {}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        _override_options(config.option)
        # Where xdist is installed, this plugin starts a thread for workers that will never come.
        if rerunfailures := sys.modules.get("pytest_rerunfailures"):
            vars(rerunfailures)["HAS_PYTEST_HANDLECRASHITEM"] = False
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        _override_options(early_config.known_args_namespace)
        self.before_conftests()
        yield

    def before_conftests(self) -> None:
        pass

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.items.setdefault(self.id_of(item), item)  # even if -k or -m drops it later

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.collection_errors.append(shortened(report.longreprtext, _LONGEST_REPORT))

    def pytest_internalerror(self, excrepr: object) -> None:
        self.channel.send("broken", detail=shortened(str(excrepr), _LONGEST_REPORT))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> Wrapper:
        explanations = (yield).get_result()
        if self._explanations_left and explanations and explanations[-1]:
            self._comparisons.note(explanations[-1][0], op, left, right)  # the last is pytest's own

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        if self._explanations_left:
            left, before = limit_processor_time(0), time.process_time()
            yield
            self._explaining += time.process_time() - before
            limit_processor_time(left)
        else:
            # Drawing a traceback takes pytest longer than running most tests.
            for method in ("repr_failure", "_repr_failure_py"):
                setattr(item, method, lambda *_, **__: "")
            yield
        if call.excinfo and self._outcome != "failed":
            self._details = describe(call.excinfo.value, self.root, self._comparisons)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Passed takes an explicit pass of the call, and no failure in any phase or subtest."""
        if self._outcome == "failed":
            return
        if report.failed:
            self._outcome = "failed"
            if self._explanations_left:
                self._explanations_left -= 1
                account = self._comparisons.spelled_out(report.longreprtext)
                self._details["report"] = shortened(account, _LONGEST_REPORT)
        elif report.when == "call":
            passed = report.passed and not hasattr(report, "wasxfail")
            self._outcome = "passed" if passed else "skipped"

    def id_of(self, item: pytest.Item) -> str:
        """From the repository's root, wherever pytest takes its rootdir to be."""
        _, separator, name = item.nodeid.partition("::")
        return str(item.path).removeprefix(self.root + os.sep) + separator + name

    def run(self, session: pytest.Session, request: Message, tests: Iterable[str]) -> NoReturn:
        """Run the tests and exit, skipping pytest's summary and the interpreter's shutdown."""
        try:
            self._run(session, request, list(tests))
        except BaseException:  # pytest.exit, or altered code that broke pytest itself
            self.channel.send("broken", detail=traceback.format_exc(limit=-3)[-_LONGEST_REPORT:])
        finally:
            os._exit(0)

    def _run(self, session: pytest.Session, request: Message, tests: list[str]) -> None:
        missing = [test for test in tests if test not in self.items]
        tests = [test for test in tests if test in self.items]
        started, collected = time.monotonic(), time.process_time()
        errors = self.collection_errors[:3]
        self.channel.send("collected", missing=missing, errors=errors, processor=collected)
        self._explanations_left = _EXPLAINED_FAILURES if request["explain"] else 0
        session.items = [self.items[test] for test in tests]
        session.testscollected = len(tests)
        failures = 0
        for test, item, following in zip(tests, session.items, [*session.items[1:], None]):
            self._outcome, self._details = "skipped", {}
            self._comparisons = Comparisons()
            before = time.process_time()
            left = request["processor_limit"] - (before - collected - self._explaining)
            limit_processor_time(max(min(left, request["test_limit"]), _LEAST_LIMIT))
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            self._details["processor"] = time.process_time() - before
            self.channel.send("test", test=test, outcome=self._outcome, **self._details)
            failures += self._outcome == "failed"
            if failures and failures == request["max_failures"]:
                with contextlib.suppress(Exception):
                    session._setupstate.teardown_exact(None)
                break
        self.channel.send(
            "done",
            processor=time.process_time() - collected,
            seconds=time.monotonic() - started,
            imported_elsewhere=imported_elsewhere(self.root, request["changed"]),
        )
