"""Collect each test once, when it is first needed, and fork for each request."""

from __future__ import annotations

import contextlib
import inspect
import os
from collections.abc import Iterator

import pytest

from ..pytest_arguments import make_relative
from .channel import Channel
from .plugin import VerdictPlugin, names_in
from .servers import WarmServer
from .used_before_fork import Watcher


class WarmPlugin(VerdictPlugin):
    def __init__(self, channel: Channel, root: str, watcher: Watcher) -> None:
        super().__init__(channel, root)
        self._server = WarmServer(channel, root, watcher)
        self._files: dict[str, dict[type, pytest.File]] = {}
        self._functions: dict[tuple[str, str], list[tuple[pytest.Collector, str, object]]] = {}
        self._walking = True
        self._putting_off = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        make_relative(session.config)
        paths = (argument.partition("::")[0] for argument in session.config.args)
        session.config.args[:] = dict.fromkeys(paths)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        """The first collection only walks the folders. It opens no test file."""
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if not (self._walking and is_file):
            return None
        self._files.setdefault(str(collector.path), {}).setdefault(type(collector), collector)  # type: ignore[arg-type]
        return pytest.CollectReport(collector.nodeid, "passed", None, [])

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(
        self, collector: pytest.Collector, name: str, obj: object
    ) -> list[pytest.Item] | None:
        """A function waits too: it may have thousands of parameters, and never be asked for."""
        if not (self._putting_off and name.startswith("test") and inspect.isfunction(obj)):
            return None
        self._functions.setdefault((str(collector.path), name), []).append((collector, name, obj))
        return []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        self._walking = False
        request = self._server.serve(
            self.items, self.django.prepare_to_fork, lambda it: self._collect(session, it)
        )
        self.django.enter_fork()
        self.collection_errors.clear()  # tests that are missing here go to a new process
        self.run(session, request, request["tests"])

    def _collect(self, session: pytest.Session, tests: list[str]) -> None:
        items: list[pytest.Item] = []
        for test in tests:
            path = os.path.join(self.root, test.partition("::")[0])
            for file in self._files.pop(path, {}).values():
                self._putting_off = True
                items += _items_of(file)
                self._putting_off = False
            for collector, name, function in self._functions.pop((path, names_in(test)[-1]), ()):
                hook = collector.ihook.pytest_pycollect_makeitem
                # A test that is missing here goes to a cold run, which reports the error.
                with contextlib.suppress(Exception, pytest.fail.Exception, pytest.skip.Exception):
                    made = hook(collector=collector, name=name, obj=function) or []
                    for node in made if isinstance(made, list) else [made]:
                        items += session.genitems(node)
        hooks = session.config.hook
        hooks.pytest_collection_modifyitems(session=session, config=session.config, items=items)
        self.items.update((self.id_of(item), item) for item in items)
        session.items = items
        hooks.pytest_collection_finish(session=session)
        self.django.set_up_for(items)


def _items_of(file: pytest.File) -> Iterator[pytest.Item]:
    """Plugins have heard of this file's `collectstart` already, and some cannot bear a second."""
    report = file.ihook.pytest_make_collect_report(collector=file)
    for node in report.result if report.passed else ():
        yield from file.session.genitems(node)
    file.ihook.pytest_collectreport(report=report)
