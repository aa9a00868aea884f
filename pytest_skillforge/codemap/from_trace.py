"""Tell the code map how to test each function that a trace reached."""

import contextlib
from collections import defaultdict
from functools import cache

from pytest_skillforge.base import Store
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.runners.registry import runner_arguments
from pytest_skillforge.settings.suite import SuiteSettings
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.codemap import CodeMap, HowToTest, write_traced

_TESTS_TRIED = 20


def record_trace(
    snapshot: Snapshot, trace: TraceMap, settings: SuiteSettings, store: Store
) -> None:
    runner, arguments = trace.runner, runner_arguments(settings, snapshot.root)
    # A command for a whole test or file is offered only where all of that passes.
    passes: dict[str, bool] = defaultdict(lambda: True)
    for test, record in trace.tests.items():
        for group in (test.without_parameters, test.path):
            passes[group] &= test in trace.passing or record.outcome in ("skipped", "xfailed")

    source_of = cache(runner.source_of)

    @cache
    def command(test: TestId) -> str:
        return runner.command([test], arguments)

    def how_to_test(entity: EntityId) -> HowToTest:
        name = entity.short_name.strip("_").lower()

        def doubt(test: TestId) -> tuple[bool, ...]:
            """Of the most specific, one that is named after the function, or calls it itself."""
            called, calls_it = test.short_name.lower(), f"{entity.short_name}(" in source_of(test)
            return (
                test in trace.may_depend_on_order,
                runner.is_inline(test),
                not called.endswith(name),
                name not in called,
                not calls_it,
            )

        test = min(trace.tests_reaching(entity)[:_TESTS_TRIED], key=doubt)
        targets = [test.without_parameters if passes[test.without_parameters] else test]
        targets *= test not in trace.may_depend_on_order
        if runner.is_inline(test):
            return HowToTest(test.path, "", [command(test)])
        targets += [TestId(test.path)] if passes[test.path] else []
        commands = [it for it in map(command, targets) if it.isprintable()]
        return HowToTest(test.path, test.short_name, commands)

    tests: dict[str, HowToTest] = {it: how_to_test(it) for it, n in trace.reach.items() if n}
    left_out = {it for it in snapshot.paths if it.endswith(runner.extensions)} - {
        *trace.source_paths
    }
    with contextlib.suppress(OSError):  # pointers can do without, and a run without them
        write_traced(str(store.folder), tests, sorted(left_out))
    CodeMap(str(snapshot.root), str(store.folder)).update()
