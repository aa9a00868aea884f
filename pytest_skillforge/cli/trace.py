"""`trace` and `spans`: record the lines that each test runs, and print them."""

from pathlib import Path

import click

from pytest_skillforge.base import Funnel, SkillForgeError, Store, line_ranges, say
from pytest_skillforge.cli.options import SuiteCommand, json_option, print_json, with_settings
from pytest_skillforge.cli.summary import print_funnel
from pytest_skillforge.codemap.from_trace import record_trace
from pytest_skillforge.repo import take_snapshot
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.suite import SuiteSettings
from pytest_skillforge.trace.map import TraceMap
from pytest_skillforge.trace.stage import ensure_trace, stored_trace
from skillforge_runtime.base import EntityId, TestId


@click.command("trace", cls=SuiteCommand)
@click.option("--force", is_flag=True, help="Also run the tests whose records are current.")
@with_settings(SuiteSettings, "jobs", "image", "dockerfile")
def trace_command(root: Path, settings: Settings, force: bool) -> None:
    """Record the lines that each test runs.

    The suite runs in a copy of the repository, and needs only its runner in its interpreter.
    """
    store, funnel = Store.of(root), Funnel()
    with store.writing(), take_snapshot(root) as snapshot:
        trace = ensure_trace(snapshot, settings, store, funnel, force=force)
        record_trace(snapshot, trace, settings, store)
        funnel.count("trace", "functions reached", len(trace.reach))
    print_funnel(funnel)


@click.command("spans")
@click.argument("tests", nargs=-1, metavar="[TEST]...")
@click.option("--entity", metavar="NAME", help="Only passing tests that reach path.py::name.")
@json_option
@with_settings("exclude")
def spans_command(
    root: Path, settings: Settings, tests: tuple[str, ...], entity: str | None, as_json: bool
) -> None:
    """Print the lines and functions that each traced test ran.

    TEST is a test's id, or its class, file or folder.
    """
    trace = stored_trace(root, settings, Store.of(root), with_outdated=bool(entity))
    if not trace.tests and not trace.outdated:
        raise SkillForgeError(
            "Nothing is traced yet.", "Run `skillforge-synth trace` or `pytest --skillforge-trace`."
        )
    if trace.outdated:
        total = len({*trace.outdated, *trace.tests})
        what = "Shown as they ran before" if entity else "Left out, because of"
        say(
            f"{what} an edit that can affect them: {len(trace.outdated)} of {total} tests. "
            "`skillforge-synth check` runs them again."
        )
    tests = tuple(name.removeprefix("./").rstrip("/") for name in tests)
    chosen = list(trace.tests_reaching(EntityId(entity)) if entity else trace.tests)
    for name in tests:
        if not any(test.is_within(name) for test in (*trace.tests, *trace.outdated)):
            raise SkillForgeError(
                f"No traced test matches {name!r}.", "Write it as from the repository's root."
            )
    if entity and not chosen:
        say(f"No passing test reaches {entity}.")
    for test in chosen:
        if not tests or any(test.is_within(name) for name in tests):
            (_print_as_json if as_json else _print_as_text)(trace, test)


def _print_as_json(trace: TraceMap, test: TestId) -> None:
    record = trace.tests[test]
    fields = {
        "test": test,
        "outcome": record.outcome,
        "seconds": round(record.seconds, 6),
        "flaky": record.flaky,
        "partial": record.partial or None,
        "outdated": not trace.is_current(test),
        "files": {path: line_ranges(lines) for path, lines in trace.lines_of(test).items()},
        "entities": trace.entities_of(test),
    }
    print_json(fields)


def _print_as_text(trace: TraceMap, test: TestId) -> None:
    record = trace.tests[test]
    remarks = [record.outcome, f"{record.seconds:.3f} s"]
    remarks += ["flaky"] * record.flaky + ["before the edit"] * (not trace.is_current(test))
    remarks += [f"partly traced: {record.partial}"] * bool(record.partial)
    printable = test.encode(errors="backslashreplace").decode()
    click.echo(f"{printable}  ({', '.join(remarks)})")
    entities = trace.entities_of(test)
    for path, lines in trace.lines_of(test).items():
        ranges = (str(a) if a == b else f"{a}-{b}" for a, b in line_ranges(lines))
        click.echo(f"  {path}: {', '.join(ranges)}")
        if names := [it.name for it in entities if it.path == path]:
            click.echo(f"    {', '.join(names)}")
