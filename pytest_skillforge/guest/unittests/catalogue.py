"""Giving the tests that unittest loads their ids: `path/from/root.py::Class::method`."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import sys
import traceback
import unittest
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any, NamedTuple

# A test that has no name in its module, such as a doctest, counts as a case of this function.
UNNAMED = "load_tests"


class Case(NamedTuple):
    id: str
    path: str
    position: int
    test: Any


class Catalogue:
    def __init__(self, path_of: Callable[[str], str | None]) -> None:
        self.cases: dict[str, Case] = {}  # in the runner's order
        self.errors: dict[str, str] = {}  # what could not be loaded -> why
        self.whole_files: dict[str, list[str]] = {}
        self._path_of = functools.lru_cache(None)(path_of)
        self._loaded: dict[int, tuple[object, str | None]] = {}  # by `id`, with the test's id

    @contextlib.contextmanager
    def loading(self) -> Iterator[None]:
        """Note which module each test is loaded from meanwhile."""
        original = unittest.TestLoader.loadTestsFromModule

        def load(loader: unittest.TestLoader, module: ModuleType, *args: Any, **more: Any) -> Any:
            suite = original(loader, module, *args, **more)
            self._note(module, list(tests_in(suite)), is_whole=not loader.testNamePatterns)
            return suite

        unittest.TestLoader.loadTestsFromModule = load  # type: ignore[method-assign,assignment]
        try:
            yield
        finally:
            unittest.TestLoader.loadTestsFromModule = original  # type: ignore[method-assign]

    def importable(self, labels: Iterable[str]) -> list[str]:
        """unittest gives up at a named module with a syntax error, where discovery goes on."""
        found = []
        for label in labels:
            try:
                importlib.import_module(label)
            except unittest.SkipTest:
                continue
            except (Exception, SystemExit):
                self.errors[label] = traceback.format_exc(limit=-3)
            else:
                found.append(label)
        return found

    def take(self, suite: unittest.TestSuite) -> None:
        """Empties the suite, so that a test and all that it holds are freed once it has run."""
        for test in tests_in(suite):
            if type(test).__name__ == "_FailedTest":
                self.errors[self._file_named(test._testMethodName)] = str(test._exception)
            elif name := self._loaded.get(id(test), (test, self._id_of(test, None)))[1]:
                case = Case(name, name.partition("::")[0], len(self.cases), test)
                self.cases.setdefault(name, case)
        self._loaded.clear()
        vars(suite)["_tests"] = []

    def _note(self, module: ModuleType, tests: list[Any], *, is_whole: bool) -> None:
        seen: Counter[str | None] = Counter()
        for test in tests:
            if id(test) not in self._loaded:
                name = self._id_of(test, module)
                # `load_tests` may make one method into several tests. An alias of a class does not.
                seen[name] += hasattr(module, UNNAMED)
                if name and seen[name] > 1:
                    name = f"{name}[{seen[name]}]"
                self._loaded[id(test)] = test, name
        if is_whole and (path := self._file_of(module)):
            names = filter(None, (self._loaded[id(test)][1] for test in tests))
            self.whole_files[path] = [it for it in names if it.startswith(path + "::")]

    def _id_of(self, test: Any, loaded_from: ModuleType | None) -> str | None:
        """Named where its class is defined, or else where it was found. None outside the root."""
        kind, method = type(test), getattr(test, "_testMethodName", "")
        home, names = sys.modules.get(kind.__module__), kind.__qualname__.split(".")
        found: object = home
        for name in names:
            found = getattr(found, name, None)
        if found is kind and (path := self._file_of(home)):
            return "::".join([path, *names, method])
        if not (path := self._file_of(loaded_from)):
            return None
        alias = next((name for name, it in vars(loaded_from).items() if it is kind), None)
        if alias and method != "runTest":
            return f"{path}::{alias}::{method}"
        return f"{path}::{UNNAMED}[{getattr(test, 'id', lambda: kind.__name__)()}]"

    def _file_named(self, label: str) -> str:
        """The path of a module that could not be imported, or else its name."""
        stems = (os.path.join(folder, *label.split(".")) for folder in sys.path)
        files = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
        return next(filter(None, map(self._path_of, filter(os.path.isfile, files))), label)

    def _file_of(self, module: ModuleType | None) -> str | None:
        filename = getattr(module, "__file__", None)
        return self._path_of(os.path.abspath(filename)) if filename else None


def tests_in(suite: Any) -> Iterator[Any]:
    if not isinstance(suite, Iterable):
        yield suite
        return
    for member in suite:
        yield from tests_in(member)
