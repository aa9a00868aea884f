"""The pytest hooks that record a run."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import Any

import pytest

from .attribution import Attribution, LineContext, SharedContext
from .recording import Collected, Ending, Recording

Wrapper = Generator[None, Any, None]


class Recorder:
    """Pytest 7 may come with a pluggy that knows only old-style wrappers."""

    def __init__(self, recording: Recording) -> None:
        self.tests: dict[pytest.Item, Collected] = {}
        self._files: list[str] = []  # collected without an error, with or without tests
        self._recording = recording
        self._repository = recording.repository
        self._reports: list[pytest.TestReport] = []
        self._fixtures: dict[Any, SharedContext] = {}  # the wide ones that are set up now
        self._used: set[SharedContext] = set()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        # Named now, before plugins add to the id, and from our root, which may not be pytest's.
        if path := self._repository.path_of(str(item.path)):
            _, separator, name = item.nodeid.partition("::")
            self.tests[item] = Collected(path + separator + name, path, len(self.tests))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        made = yield
        if isinstance(collector, pytest.File) and not made.excinfo and made.get_result().passed:
            self._files.append(str(collector.path))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        recording, config = self._recording, session.config
        recording.end_collection({it.path for it in self.tests.values()}, str(config.inipath or ""))
        if recording.attribution.engine.slows_all_code:
            recording.safely(config.pluginmanager.register, _Phases(recording.attribution))
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        context = LineContext()
        self._reports, self._used = [], set()
        self._recording.enter(context)
        call = yield
        self._recording.leave(context)
        if call.excinfo is None and item in self.tests and (ending := _ending_of(self._reports)):
            self._recording.record(self.tests[item], ending, context, self._used)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        if self._fixtures:
            self._recording.safely(self._note_fixtures, item)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.tests:  # an xdist controller only hears of tests
            self._reports.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Wrapper:
        if request.scope == "function":
            yield
            return
        context = self._fixtures[fixturedef] = SharedContext()
        self._used.add(context)
        declared = _fixtures_of(request)
        self._recording.enter(context)
        yield
        self._recording.leave(context)
        # Later tests get the cached value, and so never ask for what this one asked for late.
        late = (self._fixtures.get(it) for it in _fixtures_of(request) if it not in declared)
        context.asked_for = {each for it in late if it for each in (it, *it.asked_for)}
        # The last finalizer added runs first, so this marks the start of the teardown.
        request.addfinalizer(lambda: self._recording.enter(context))

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if context := self._fixtures.pop(fixturedef, None):
            self._recording.end_shared(context)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Wrapper:
        yield
        recording = self._recording
        if self.tests:
            recording.finish(self.whole_files(session.config))
        recording.close()
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput["skillforge"] = (recording.notices, dict(recording.counts))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        notices, counts = getattr(node, "workeroutput", {}).pop("skillforge", ((), {}))
        self._recording.notices += notices
        self._recording.counts.update(counts)
        if error and not counts:
            self._recording.notices.append("the trace is incomplete: a worker crashed.")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in self._recording.summary():
            terminalreporter.write_line(f"skillforge: {line}")

    def _note_fixtures(self, item: pytest.Item) -> None:
        used = _fixtures_of(getattr(item, "_request", None))
        extended = {it.argname for it in used if it.argname in it.argnames}
        for definition, context in self._fixtures.items():
            if definition.argname in extended or definition in used:
                self._used |= {context, *context.asked_for}

    def whole_files(self, config: pytest.Config) -> dict[str, list[str]]:
        """The tests of each file that was collected in full."""
        found: dict[str, list[str]] = {}
        if not any("::" in argument for argument in config.args) and not config.getoption("lf", 0):
            found = {path: [] for path in map(self._repository.path_of, self._files) if path}
            for id, path, _ in self.tests.values():
                found.setdefault(path, []).append(id)
        return found


class _Phases:
    """Records during setup, call and teardown only, and spares pytest's own work in between."""

    def __init__(self, attribution: Attribution) -> None:
        self._attribution = attribution

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        self._attribution.engine.resume()
        yield
        self._attribution.pause()

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call


def _fixtures_of(request: object) -> list[Any]:
    """Unlike `fixturenames`, this tells overrides apart and knows what was asked for late."""
    return list(getattr(request, "_fixture_defs", {}).values())


def _ending_of(reports: Sequence[pytest.TestReport]) -> Ending | None:
    """None if the test did not finish."""
    outcome = _outcome_of(reports)
    # The last report of each phase covers its subtests and leaves out earlier tries.
    seconds = sum({report.when: report.duration for report in reports}.values())
    was_rerun = any(str(report.outcome) == "rerun" for report in reports)
    return Ending(outcome, seconds, was_rerun) if outcome else None


def _outcome_of(reports: Sequence[pytest.TestReport]) -> str | None:
    """One outcome from a test's phases, subtests and reruns."""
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
