"""One traced run of the suite in a copy, and taking its records into the store."""

import importlib.util
import json
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pytest_skillforge.base.store import Store, digest
from pytest_skillforge.guest.recording.database import Database
from pytest_skillforge.guest.recording.file_names import COLLECTION, PLAN, RUNNING
from pytest_skillforge.guest.recording.records import (
    Result,
    Share,
    Trace,
    digest_of,
    ids,
    make_span,
)
from pytest_skillforge.repo.snapshot import Snapshot
from pytest_skillforge.runners.pytest.suite import run_suite
from pytest_skillforge.sandbox.protocol import Execution
from pytest_skillforge.settings.sandbox import SandboxSettings
from pytest_skillforge.trace.load import explained
from skillforge_runtime.base.paths import prepare_store

_PLUGIN = ("-p", "skillforge_guest.recording.trace_plugin")
# After the user's own, so that one failure or one broken file does not end the trace.
_OVERRIDES = ("--maxfail=0", "--continue-on-collection-errors", "--color=no", "--tb=short")


@dataclass(frozen=True)
class SuiteRun:
    execution: Execution
    selected: tuple[str, ...] | None  # None when pytest did not get as far as collecting
    uncollected: tuple[str, ...] = ()
    traced: tuple[str, ...] = ()


def trace_in_copy(
    snapshot: Snapshot, settings: SandboxSettings, store: Store, current: Iterable[str]
) -> SuiteRun:
    """Collect what the settings select, and run all of it but the `current` tests."""
    with tempfile.TemporaryDirectory(prefix="skillforge-trace-") as name:
        folder = Path(name)
        plan = {"current": list(current), "spare_coverage": _coverage_folder()}
        (folder / PLAN).write_text(json.dumps(plan))
        arguments = [*_PLUGIN, *settings.pytest_args, *_OVERRIDES]
        execution = run_suite(snapshot, settings, arguments, folder)
        if not (folder / COLLECTION).exists():
            return SuiteRun(execution, None)
        collection = json.loads((folder / COLLECTION).read_bytes())
        with explained(made := Database(folder)):
            batch = made.read()
            batch.sources = made.sources({span.digest for span in batch.spans.values()})
        running = {int(file.read_bytes() or -1) for file in folder.glob(RUNNING + "*")}

    for test, path, position in collection["selected"]:
        if position in running:
            _add_crash(batch, snapshot, test, path, position)
    _fit_to_snapshot(batch, snapshot)
    with explained(database := Database(store.folder)):
        prepare_store(store.folder)
        database.add(batch, cache(lambda path: digest_of(snapshot.read(path))))
        database.tidy(collection["whole_files"], lambda path: snapshot.read(path) is not None)
    selected = tuple(dict.fromkeys(test for test, _, _ in collection["selected"]))
    return SuiteRun(execution, selected, tuple(collection["errors"]), tuple(batch.results))


def _coverage_folder() -> str | None:
    """Our own coverage, whose C tracer a suite on the same Python can borrow."""
    spec = importlib.util.find_spec("coverage")
    return str(Path(spec.origin).parent) if spec and spec.origin else None


def _add_crash(batch: Trace, snapshot: Snapshot, test: str, path: str, position: int) -> None:
    span = make_span(path, digest_of(snapshot.read(path)))
    batch.spans[span.id] = span
    batch.shares[span.id] = Share(ids(), environment="crashed")
    batch.results[test] = Result(
        test, path, position, "crashed", 0.0, "f", "", ids([span.id]), ids(), span.id
    )


def _fit_to_snapshot(batch: Trace, snapshot: Snapshot) -> None:
    """Leave out files that the run itself made, and compare outcomes on this snapshot only."""
    known = set(snapshot.paths)
    made = {it.id for it in batch.spans.values() if it.digest and it.path not in known}
    for id, share in batch.shares.items():
        batch.shares[id] = share._replace(
            spans=ids(span for span in share.spans if span not in made),
            environment=share.environment and digest(share.environment, snapshot.digest),
        )
    for test, result in batch.results.items():
        if not made.isdisjoint(result.spans):
            batch.results[test] = result._replace(spans=ids(set(result.spans) - made))
