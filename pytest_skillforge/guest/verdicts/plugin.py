"""The plugin that every mode shares: it overrides the user's options, runs tests and reports."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Generator, Iterable
from typing import Any, NoReturn

import pytest

from .channel import Channel, Message
from .failures import LONGEST_REPORT, Comparisons, describe, shortened
from .fork_server import limit_processor_time
from .pytest_django import DjangoSupport
from .reporter import Reporter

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
    "reuse_db": False,
    "showlocals": False,
    "skillforge_check": False,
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


def _override_options(options: object) -> None:
    for name, value in _OVERRIDES.items():
        if hasattr(options, name):
            setattr(options, name, value)
    if getattr(options, "randomly_seed", None) in ("default", "last"):
        options.randomly_seed = 0  # type: ignore[attr-defined]


def names_in(test: str) -> list[str]:
    """Its classes and its function, without the file and the parameters."""
    return test.partition("::")[2].partition("[")[0].split("::")


class VerdictPlugin(Reporter):
    def __init__(self, channel: Channel, root: str) -> None:
        super().__init__(channel, root)
        self.django = DjangoSupport(channel.worker)
        self.items: dict[str, pytest.Item] = {}
        self.collection_errors: list[str] = []
        self._session: Any = None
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

    def pytest_collection_finish(self) -> None:
        self.django.start()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.items.setdefault(self.id_of(item), item)  # even if -k or -m drops it later

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.collection_errors.append(report.longreprtext)

    def pytest_internalerror(self, excrepr: object) -> None:
        self.channel.send("broken", detail=shortened(str(excrepr), LONGEST_REPORT))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> Wrapper:
        explanations = (yield).get_result()
        if self.explanations_left and explanations and explanations[-1]:
            self._comparisons.note(explanations[-1][0], op, left, right)  # the last is pytest's own

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        if self.explanations_left:
            left, before = limit_processor_time(0), time.process_time()
            yield
            self.explaining += time.process_time() - before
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
            if self.explanations_left:
                self.explanations_left -= 1
                account = self._comparisons.spelled_out(report.longreprtext)
                self._details["report"] = shortened(account, LONGEST_REPORT)
        elif report.when == "call":
            passed = report.passed and not hasattr(report, "wasxfail")
            self._outcome = "passed" if passed else "skipped"

    def id_of(self, item: pytest.Item) -> str:
        """From the repository's root, wherever pytest takes its rootdir to be."""
        _, separator, name = item.nodeid.partition("::")
        return str(item.path).removeprefix(self.root + os.sep) + separator + name

    def run(self, session: pytest.Session, request: Message, tests: Iterable[str]) -> NoReturn:
        tests = list(tests)
        missing = [test for test in tests if test not in self.items]
        ids = {self.items[test]: test for test in tests if test in self.items}
        self._session = session
        session.items = list(ids)
        session.testscollected = len(ids)
        self.django.sort(session.items)
        tests = [ids[item] for item in session.items]
        self.report(request, tests, missing, self.collection_errors)

    def run_test(self, test: str, following: str | None) -> Message:
        self._outcome, self._details = "skipped", {}
        self._comparisons = Comparisons()
        item, next_item = self.items[test], self.items[following] if following else None
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
        return {"outcome": self._outcome, **self._details}

    def clean_up(self) -> None:
        with contextlib.suppress(Exception):
            self._session._setupstate.teardown_exact(None)
