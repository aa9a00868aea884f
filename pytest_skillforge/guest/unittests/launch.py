"""Starting the project's own test program, with a `Driver` to run the tests that it loads."""

from __future__ import annotations

import os
import runpy
import sys
import unittest
from collections.abc import Callable, Sequence

from ..databases import Databases
from .catalogue import Catalogue
from .program import Program


class Driver:
    """Subclasses say how the loaded tests run."""

    def __init__(
        self, program: Program, path_of: Callable[[str], str | None], databases: Databases
    ) -> None:
        self.program = program
        self.root = os.getcwd()
        self.catalogue = Catalogue(path_of)
        self.databases = databases
        self._enter_folder()

    def run(self, result: unittest.TestResult) -> None:
        """Run `catalogue.cases`. `result` is the program's own, which it will print."""
        raise NotImplementedError

    def _enter_folder(self) -> None:
        """Have the working folder and the import path that the program would have."""
        folder = os.path.normpath(os.path.join(self.root, self.program.folder))
        first = self.program.entry[0]
        sys.path[0] = folder if first == "-m" else os.path.dirname(os.path.join(folder, first))
        if self.program.installs_apps:
            sys.path.insert(1, self.root)  # as its instructions have it, with PYTHONPATH=..
        os.chdir(folder)

    def launch(self, files: Sequence[str] | None = None) -> None:
        """Run the program on these test files, or on what the user selected."""
        program = self.program
        labels = None if files is None else list(dict.fromkeys(map(program.label_of, files)))
        for root in sorted({program.import_root_of(path) for path in files or ()}):
            if (folder := os.path.normpath(os.path.join(self.root, root))) not in sys.path:
                sys.path.insert(0, folder)  # as discovery does
        if program.uses_django:
            from .django_runner import take_over

            take_over(self.catalogue, labels, self.databases, self.stand_in)
            _run_main([*program.entry, *(labels or program.selection), *program.options])
            return
        with self.catalogue.loading():
            chosen = program.selection if labels is None else self.catalogue.importable(labels)
            if labels is not None and not chosen:
                chosen = [__name__]  # which has no tests; naming nothing would discover them all
            main = _Loader(None, argv=["python -m unittest", *chosen, *program.options])
        main.test = self.stand_in(main.test)
        unittest.TestProgram.runTests(main)

    def stand_in(self, suite: unittest.TestSuite) -> unittest.TestSuite:
        """Take the suite's tests, and give the program a suite that calls `run`."""
        self.catalogue.take(suite)
        return _StandIn(self.run)


class _Loader(unittest.TestProgram):
    test: unittest.TestSuite

    def runTests(self) -> None:
        pass


class _StandIn(unittest.TestSuite):
    def __init__(self, run: Callable[[unittest.TestResult], None]) -> None:
        super().__init__()
        self._run = run

    def run(self, result: unittest.TestResult, debug: bool = False) -> unittest.TestResult:
        self._run(result)
        return result


def _run_main(words: list[str]) -> None:
    """What `python WORDS` does."""
    if words[0] == "-m":
        sys.argv[:] = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv[:] = words
        runpy.run_path(os.path.abspath(words[0]), run_name="__main__")
