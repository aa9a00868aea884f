"""The plugin that `skillforge-synth trace` loads: it runs only the tests that the plan lacks."""

from __future__ import annotations

import pytest

from ..pytest_arguments import make_relative
from .check_plugin import CheckHooks
from .plan import Plan
from .recorder import Recorder, Wrapper
from .recording import Recording


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Wrapper:
    follow(early_config, Plan(), str(early_config.invocation_params.dir))
    yield


def follow(config: pytest.Config, plan: Plan, root: str) -> Recording:
    # A `--cov` in the suite's options would take the only trace function that old Pythons have.
    config.known_args_namespace.cov_source = []
    recording = plan.start_recording(root)
    recorder = Recorder(recording)
    config.pluginmanager.register(recorder, "skillforge-recorder")
    config.pluginmanager.register(_FollowPlan(recorder, plan))
    if plan.check:  # later, so that it sees the tests that the plan leaves
        config.pluginmanager.register(
            CheckHooks(recorder, plan, plan.check, recording.repository.root)
        )
    config.add_cleanup(recording.close)
    return recording


class _FollowPlan:
    def __init__(self, recorder: Recorder, plan: Plan) -> None:
        self._recorder = recorder
        self._plan = plan
        self._errors: list[str] = []

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        make_relative(session.config)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._errors.append(report.nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Wrapper:
        yield
        tests, plan = self._recorder.tests, self._plan
        selected = [tests[item] for item in items if item in tests]
        whole_files = self._recorder.whole_files(config)
        plan.announce(selected, self._errors, whole_files, divisible=self._runs_the_loop(config))
        runs = {item for item in items if item in tests and tests[item][0] not in plan.current}
        if plan.check and (plan.check.only_lists or plan.is_broken(self._errors)):
            runs = set()
        if plan.check and plan.check.is_for_a_person:
            config.hook.pytest_deselected(items=[item for item in items if item not in runs])
        items[:] = [item for item in items if item in runs]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not self._runs_the_loop(session.config):
            return None
        tests = self._recorder.tests
        items = (it for it in session.items if self._plan.takes(tests[it][1]))
        item = next(items, None)
        while item is not None and not (session.shouldfail or session.shouldstop):
            following = next(items, None)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            item = None if self._plan.must_stop() else following
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self._plan.begin(self._recorder.tests[item][2])
        ending = yield
        if ending.excinfo is None:
            self._plan.end()

    def pytest_unconfigure(self) -> None:
        self._plan.close()

    def _runs_the_loop(self, config: pytest.Config) -> bool:
        """Not where another plugin does, as xdist."""
        loops = config.hook.pytest_runtestloop.get_hookimpls()
        others = (it for it in loops if it.plugin is not self and it.plugin_name != "main")
        is_taken = any(not (it.hookwrapper or getattr(it, "wrapper", False)) for it in others)
        return not (is_taken or config.getoption("collectonly"))
