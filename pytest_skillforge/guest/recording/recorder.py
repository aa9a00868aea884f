"""The pytest hooks that record a run. Whatever goes wrong here, the run goes on unchanged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from os import getpid
from typing import Any

import pytest

from .attribution import Attribution, LineContext, SharedContext
from .blind_spots import loaded_modules
from .records import Result, ids
from .repository import Repository
from .writer import Writer

Wrapper = Generator[None, Any, None]

_PARTIAL = {
    "subprocess": "started other processes, whose lines are not recorded",
    "displaced": "ran while another tool had taken over tracing",
    "greenlets": "first imported greenlet while running",
}
_MARKS = {"passed": "p", "failed": "f", "error": "f", "crashed": "f"}


class Recorder:
    """Pytest 7 may come with a pluggy that knows only old-style wrappers."""

    def __init__(
        self,
        repository: Repository,
        folder: str,
        prepare: Callable[[str], None],
        spare_coverage: str | None = None,
    ) -> None:
        self.tests: dict[pytest.Item, tuple[str, str, int]] = {}  # id, path, position
        self._files: list[str] = []  # collected without an error, with or without tests
        self._repository = repository
        self._attribution = Attribution(repository, spare_coverage)
        self._writer = Writer(repository, self._attribution.imports, folder, prepare)
        self._process = getpid()
        self._collected = False
        self._notices: list[str] = []
        self._counts: Counter[str] = Counter()
        self._reports: list[pytest.TestReport] = []
        self._fixtures: dict[Any, SharedContext] = {}  # the wide ones that are set up now
        self._used: set[SharedContext] = set()
        self._imported_before = [filename for filename, _ in loaded_modules()]
        obstacle = self._attribution.engine.start()
        self._active = self._started = not obstacle
        if obstacle:
            self._notices.append(f"not tracing: {obstacle}. `skillforge-synth trace` can.")

    def close(self) -> None:
        self._active = False
        if self._started:
            self._started = False
            self._attribution.stop()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        # Named now, before plugins add to the id, and from our root, which may not be pytest's.
        if path := self._repository.path_of(str(item.path)):
            _, separator, name = item.nodeid.partition("::")
            self.tests[item] = (path + separator + name, path, len(self.tests))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        made = yield
        if isinstance(collector, pytest.File) and not made.excinfo and made.get_result().passed:
            self._files.append(str(collector.path))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        self._safely(self._end_collection, session.config)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        context = LineContext()
        self._reports, self._used = [], set()
        self._safely(self._attribution.enter, context)
        ending = yield
        self._safely(self._attribution.leave, context)
        if ending.excinfo is None and item in self.tests:
            self._safely(self._record, item, context)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        if self._fixtures:
            self._safely(self._note_fixtures, item)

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
        self._safely(self._attribution.enter, context)
        yield
        self._safely(self._attribution.leave, context)
        # Later tests get the cached value, and so never ask for what this one asked for late.
        late = (self._fixtures.get(it) for it in _fixtures_of(request) if it not in declared)
        context.asked_for = {each for it in late if it for each in (it, *it.asked_for)}
        # The last finalizer added runs first, so this marks the start of the teardown.
        request.addfinalizer(lambda: self._safely(self._attribution.enter, context))

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if context := self._fixtures.pop(fixturedef, None):
            self._safely(self._attribution.leave, context)
            self._writer.update(context)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Wrapper:
        yield
        if self._collected and self.tests and getpid() == self._process:
            self._safely(self._finish, session.config)
        self.close()
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput["skillforge"] = (self._notices, dict(self._counts))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        notices, counts = getattr(node, "workeroutput", {}).pop("skillforge", ((), {}))
        self._notices += notices
        self._counts.update(counts)
        if error and not counts:
            self._notices.append("the trace is incomplete: a worker crashed.")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        lines = list(dict.fromkeys(self._notices))
        if stored := self._counts["stored"]:
            lines.append(f"traced {_tests(stored)}.")
            for reason, explanation in _PARTIAL.items():
                if count := self._counts[reason]:
                    lines.append(f"partly traced: {_tests(count)} {explanation}.")
        for line in lines:
            terminalreporter.write_line(f"skillforge: {line}")

    def _safely(self, action: Callable[..., None], *arguments: object) -> None:
        if self._active:
            try:
                action(*arguments)
            except Exception as error:
                self._notices.append(f"the trace was not stored in full: {error}.")
                self._active = False
                self._attribution.engine.stop()

    def _end_collection(self, config: pytest.Config) -> None:
        self._attribution.pause()
        self._attribution.flush()
        if self._attribution.engine.slows_all_code:
            config.pluginmanager.register(_Phases(self._attribution))
        self._collected = True
        self._attribution.watch_imports()
        self._attribution.find_caches()
        repository = self._repository
        filenames = [*filter(repository.may_hold, self._imported_before), config.inipath or ""]
        self._writer.depend_on(filter(None, map(repository.path_of, map(str, filenames))))
        self._writer.depend_on_config_above({path for _, path, _ in self.tests.values()})

    def _note_fixtures(self, item: pytest.Item) -> None:
        used = _fixtures_of(getattr(item, "_request", None))
        extended = {it.argname for it in used if it.argname in it.argnames}
        for definition, context in self._fixtures.items():
            if definition.argname in extended or definition in used:
                self._used |= {context, *context.asked_for}

    def _record(self, item: pytest.Item, context: LineContext) -> None:
        outcome = _outcome_of(self._reports)
        if outcome is None or getpid() != self._process:
            return
        id, path, position = self.tests[item]
        result = Result(
            id,
            path,
            position,
            outcome,
            _seconds_of(self._reports),
            _history_of(outcome, self._reports),
            context.partial,
            self._writer.spans_of(context, path),
            ids(fixture.id for fixture in self._used),
            self._attribution.imports.id,
        )
        self._counts[context.partial] += 1
        self._writer.add(result, self._used)
        self._attribution.find_caches()
        self._writer.flush_if_due()

    def _finish(self, config: pytest.Config) -> None:
        self._attribution.flush()
        self._writer.flush()
        self._counts["stored"] = self._writer.stored
        self._writer.tidy(self.whole_files(config))
        if installs := self._repository.outdated_installs:
            self._notices.append(
                f"{min(installs)} differs from its source, so tests that ran it are not recorded "
                "as current. Install the project again, or as editable."
            )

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


def _tests(count: int) -> str:
    return f"{count} test{'' if count == 1 else 's'}"


def _outcome_of(reports: Sequence[pytest.TestReport]) -> str | None:
    """One outcome from a test's phases, subtests and reruns. None if it did not finish."""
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


def _history_of(outcome: str, reports: Sequence[pytest.TestReport]) -> str:
    was_rerun = any(str(report.outcome) == "rerun" for report in reports)
    return "f" * was_rerun + _MARKS.get(outcome, "")


def _seconds_of(reports: Sequence[pytest.TestReport]) -> float:
    """The last report of each phase covers its subtests and leaves out earlier tries."""
    return sum({report.when: report.duration for report in reports}.values())
