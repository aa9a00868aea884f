"""Runs that import the repository anew, with the change on disk."""

from __future__ import annotations

import os

import pytest

from .channel import Channel, Message
from .fork_server import Forker, limit_processor_time
from .plugin import VerdictPlugin, names_in
from .servers import fork_early


class ColdPlugin(VerdictPlugin):
    def __init__(self, channel: Channel, root: str, *, forks: bool) -> None:
        super().__init__(channel, root)
        self._forker = Forker(channel) if forks else None
        self._request: Message = {}
        self._names: set[str] | None = None
        if not forks:
            self._accept(channel.receive())

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        paths = [os.path.join(self.root, path) for path in self._request["files"]]
        session.config.args[:] = [
            os.path.relpath(it, self.root) for it in paths if os.path.exists(it)
        ]
        if not session.config.args:
            self.run(session, self._request, self._request["tests"] or ())

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[pytest.Item] | None:
        """Most of the time of collection goes on tests that were not asked for."""
        unwanted = self._names is not None and name not in self._names
        return [] if unwanted and name.startswith(("test", "Test")) else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        selected = {self.id_of(item): item for item in session.items}
        self.items.update(selected)
        tests = self._request["tests"]
        self.run(session, self._request, selected if tests is None else tests)

    def _accept(self, request: Message) -> None:
        self._request = request
        limit_processor_time(request["startup_limit"])
        if request["tests"] is not None:
            self._names = {name for test in request["tests"] for name in names_in(test)}

    def before_conftests(self) -> None:
        """With forks, this returns in each fork and never in the server."""
        if self._forker:
            self._accept(fork_early(self.channel, self.root, self._forker))
