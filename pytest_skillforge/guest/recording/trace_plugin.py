"""The plugin that `skillforge-synth trace` loads: it runs only the tests that the plan lacks."""

from __future__ import annotations

import json
import os

import pytest

from .recorder import Recorder, Wrapper
from .recording import Recording
from .records import COLLECTION, PLAN, RUNNING
from .repository import Repository


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Wrapper:
    # A `--cov` in the suite's options would take the only trace function that old Pythons have.
    early_config.known_args_namespace.cov_source = []
    folder = os.environ["SKILLFORGE_RESULTS"]
    with open(os.path.join(folder, PLAN), encoding="utf-8") as file:
        plan = json.load(file)
    repository = Repository(str(early_config.invocation_params.dir), may_be_edited=False)
    recording = Recording(repository, folder, lambda _: None, plan["spare_coverage"])
    recorder = Recorder(recording)
    early_config.pluginmanager.register(recorder, "skillforge-recorder")
    early_config.pluginmanager.register(_Plan(recorder, folder, set(plan["current"])))
    early_config.add_cleanup(recording.close)
    yield


class _Plan:
    def __init__(self, recorder: Recorder, folder: str, current: set[str]) -> None:
        self._recorder = recorder
        self._folder = folder
        self._current = current
        self._errors: list[str] = []
        self._marker = os.open(f"{folder}/{RUNNING}{os.getpid()}", os.O_WRONLY | os.O_CREAT)
        self._seek, self._write = os.lseek, os.write  # before any test can replace them

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._errors.append(report.nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Wrapper:
        yield
        tests = self._recorder.tests
        selected = sorted((tests[item] for item in items if item in tests), key=lambda it: it[2])
        collection = {
            "selected": selected,
            "errors": self._errors,
            "whole_files": self._recorder.whole_files(config),
        }
        partial = f"{self._folder}/{os.getpid()}.part"
        with open(partial, "w", encoding="utf-8") as file:
            json.dump(collection, file)
        os.replace(partial, os.path.join(self._folder, COLLECTION))
        items[:] = [item for item in items if item in tests and tests[item][0] not in self._current]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self._mark(self._recorder.tests[item][2])
        ending = yield
        if ending.excinfo is None:
            self._mark(-1)

    def pytest_unconfigure(self) -> None:
        os.close(self._marker)

    def _mark(self, position: int) -> None:
        self._seek(self._marker, 0, 0)
        self._write(self._marker, b"%12d" % position)
