"""Deciding whose lines they are: the test's, a wide fixture's, or an import's."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

from .blind_spots import Caches, Children, watch_imports
from .hits import Lines, include
from .monitor import Monitor
from .repository import Repository
from .tracers import Tracer


class Account:
    def __init__(self) -> None:
        self.lines: Lines = {}
        self.partial = ""

    def add(self, lines: Lines) -> None:
        if not self.lines:
            self.lines = lines
            return
        for filename, numbers in lines.items():
            include(self.lines, filename, numbers)


class SharedAccount(Account):
    def __init__(self) -> None:
        super().__init__()
        self.id = int.from_bytes(os.urandom(8), "big", signed=True)
        self.asked_for: set[SharedAccount] = set()  # by a fixture, while it was set up


class Attribution:
    """A stack of accounts. Lines go to the topmost, whichever thread ran them."""

    def __init__(self, repository: Repository, spare_coverage: str | None) -> None:
        wanted = repository.may_hold
        self.engine = (
            Monitor(wanted) if hasattr(sys, "monitoring") else Tracer(wanted, spare_coverage)
        )
        self.imports = SharedAccount()
        self._stack: list[Account] = [self.imports]
        self._children = Children()
        self._caches = Caches()
        self._stop_watching: Callable[[], None] = lambda: None

    def watch_imports(self) -> None:
        """From here on, imports are the exception."""
        self._stop_watching = watch_imports(self._before_import, self._after_import)

    def enter(self, account: Account) -> None:
        self.settle()
        self._stack.append(account)

    def leave(self, account: Account) -> None:
        if account in self._stack[1:]:
            self.settle()
            del self._stack[self._stack.index(account, 1) :]

    def pause(self) -> None:
        if reason := self.engine.pause():
            self._stack[-1].partial = reason

    def settle(self) -> None:
        account, lines = self._stack[-1], self.engine.drain()
        self._caches.credit(lines)
        account.add(lines)
        if not self.engine.slows_all_code:  # it is never paused, which is when the other tells
            self.pause()
        if self._children.were_busy():
            account.partial = account.partial or "subprocess"

    def find_caches(self) -> None:
        self._caches.discover(self.imports.lines)

    def stop(self) -> None:
        self._stop_watching()
        self.settle()
        self.engine.stop()

    # These two run inside the suite's own code, so they touch nothing that it could have replaced.
    def _before_import(self) -> None:
        self._stack[-1].add(self.engine.drain())

    def _after_import(self) -> None:
        self.imports.add(self.engine.drain())
