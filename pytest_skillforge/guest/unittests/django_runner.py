"""Taking over the first test runner that a Django program makes, of whichever subclass."""

from __future__ import annotations

import unittest
from collections.abc import Callable, Sequence
from typing import Any

from django.test.runner import DiscoverRunner

from ..databases import Databases
from .catalogue import Catalogue

# Options that would stop, spread, reorder or slow a run, or keep its database.
_OVERRIDES = {
    "debug_sql": False,
    "failfast": False,
    "interactive": False,
    "keepdb": False,
    "parallel": 1,
    "pdb": False,
    "reverse": False,
    "shuffle": False,
}


def take_over(
    catalogue: Catalogue,
    labels: Sequence[str] | None,
    databases: Databases,
    stand_in: Callable[[unittest.TestSuite], unittest.TestSuite],
) -> None:
    """With `labels`, load those modules in place of what the program asks for."""
    original = DiscoverRunner.__init__

    def initialise(runner: Any, *args: Any, **options: Any) -> None:
        DiscoverRunner.__init__ = original  # tests may make runners of their own
        original(runner, *args, **options)
        build, set_up, run = runner.build_suite, runner.setup_databases, runner.run_suite

        def build_suite(asked: Any = None, *args: Any, **options: Any) -> Any:
            vars(runner).update(_OVERRIDES)
            if labels is not None and not (asked := catalogue.importable(labels)):
                return runner.test_suite()
            with catalogue.loading():
                return build(asked, *args, **options)

        runner.build_suite = build_suite
        runner.setup_databases = lambda **options: databases.create(lambda: set_up(**options))
        runner.run_suite = lambda suite, **options: run(stand_in(suite), **options)

    DiscoverRunner.__init__ = initialise
