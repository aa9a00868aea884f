"""The verdict runner for a `Program`, in the modes of the package `verdicts`."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import traceback
import unittest
from collections.abc import Iterable
from typing import NoReturn

from ..databases import Databases
from ..verdicts.channel import Channel, Message
from ..verdicts.failures import account_of, describe, path_in
from ..verdicts.fork_server import limit_processor_time
from ..verdicts.reporter import Reporter
from ..verdicts.servers import WarmServer, fork_early
from ..verdicts.used_before_fork import Watcher
from .launch import Driver
from .program import Program
from .running import QuietResult, Sequencer

# What nearly every run of a Django suite imports, and what needs no settings to be imported.
_DJANGO = (
    "django.test.runner",
    "django.contrib.admin",
    "django.core.management.commands.migrate",
    "django.core.management.commands.test",
)
# What Django imports in turn, for when Django itself is the code that changes.
_LIBRARIES = ("asgiref.sync", "email.mime.text", "http.server", "sqlite3", "sqlparse", "pdb")


class VerdictDriver(Driver, Reporter):
    def __init__(self, channel: Channel, program: Program) -> None:
        root = os.getcwd()
        Reporter.__init__(self, channel, root)
        Driver.__init__(self, program, lambda it: path_in(root, it), Databases(channel.worker))
        self._server: WarmServer | None = None
        self._request: Message = {}
        self._sequencer = Sequencer(QuietResult())

    def start(self, mode: str, watcher: Watcher) -> None:
        program = self.program
        if mode != "fresh" and program.uses_django:
            _import(_LIBRARIES if program.installs_apps else ())
            _import(() if program.installs_apps and mode == "early" else _DJANGO)
        if mode == "fresh":
            self._request = self.channel.receive()
        elif mode == "early":
            self._request = fork_early(self.channel, self.root)
        elif program.installs_apps:
            # Setting up all of its apps takes some fifty times as long as setting up one.
            self._request = WarmServer(self.channel, self.root, watcher).serve(sets_up=True)
        else:
            self._server = WarmServer(self.channel, self.root, watcher)
            self.launch()
            return
        limit_processor_time(self._request["startup_limit"])
        paths = self._request["files"]
        if files := [it for it in paths if os.path.exists(os.path.join(self.root, it))]:
            self.launch(files)
        else:
            self.run(QuietResult())

    def run(self, result: unittest.TestResult) -> NoReturn:
        cases, request = self.catalogue.cases, self._request
        if self._server:
            self.catalogue.errors.clear()  # tests that are missing here go to a new process
            request = self._server.serve(cases, self.databases.prepare_to_fork)
            self.databases.enter_fork()
        tests = request["tests"]
        if tests is None:
            tests = [it.id for it in cases.values() if it.path in request["files"]]
        missing = [it for it in tests if it not in cases]
        found = self._in_order([it for it in tests if it in cases])
        self.report(request, found, missing, list(self.catalogue.errors.values()))

    def run_test(self, test: str, following: str | None) -> Message:
        cases = self.catalogue.cases
        reported = self._sequencer.run(cases.pop(test).test, following and cases[following].test)
        if reported.outcome == "passed":
            return {"outcome": "passed"}
        if reported.outcome not in ("failed", "error") or reported.error is None:
            return {"outcome": "skipped", "message": reported.note or reported.outcome}
        details = describe(reported.error, self.root)
        if reported.note:
            details["message"] += f"\nIn the subtest {reported.note[:300]}"
        if self.explanations_left:
            self.explanations_left -= 1
            details["report"] = account_of(details, self.root)
        return {"outcome": "failed", **details}

    def clean_up(self) -> None:
        with contextlib.suppress(Exception):
            self._sequencer.tear_down()
        self.databases.destroy()

    def _in_order(self, tests: list[str]) -> list[str]:
        """Each class together, so that it is set up once. Django's rule is that those which empty
        the database come after those which roll back.
        """
        rolls_back = getattr(sys.modules.get("django.test"), "TestCase", ())
        classes: dict[type, list[str]] = {}
        for test in tests:
            classes.setdefault(type(self.catalogue.cases[test].test), []).append(test)
        empties = getattr(sys.modules.get("django.test"), "TransactionTestCase", ())
        order = sorted(
            classes, key=lambda it: issubclass(it, empties) and not issubclass(it, rolls_back)
        )
        return [test for it in order for test in classes[it]]


def _import(modules: Iterable[str]) -> None:
    for module in modules:
        with contextlib.suppress(ImportError):  # the program will report one that it needs
            importlib.import_module(module)


def main() -> int:
    channel = Channel()
    setup = channel.receive_setup()
    watcher = Watcher(os.getcwd())
    if setup["mode"] == "warm":
        watcher.start()
    try:
        program = Program.from_json(setup["arguments"][0])
        VerdictDriver(channel, program).start(setup["mode"], watcher)
    except SystemExit as ending:
        if isinstance(ending.code, str):
            print(ending.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc(limit=-5)
    return 1  # the program never came to its tests


if __name__ == "__main__":
    code = main()
    sys.stderr.flush()
    os._exit(code)  # without waiting for threads that an import started
