"""The stored trace: loading it, and adding a run of the suite to it."""

import logging
import sqlite3
from collections.abc import Iterable, Sequence
from functools import cache

from pytest_skillforge.base import Store, digest
from pytest_skillforge.guest.recording.database import is_damage
from pytest_skillforge.guest.recording.records import Trace, digest_of, ids
from pytest_skillforge.repo import Snapshot, Tree
from pytest_skillforge.runners.database_errors import open_database
from pytest_skillforge.runners.protocol import Pace, Runner, TracedRun
from pytest_skillforge.runners.registry import runner_arguments
from pytest_skillforge.sandbox.access import SandboxSpec
from pytest_skillforge.sandbox.backends import Backend, choose_backend, names_an_image
from pytest_skillforge.sandbox.bwrap import bwrap_problem
from pytest_skillforge.sandbox.session import open_session
from pytest_skillforge.settings.sandbox import SandboxSettings
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.map import TraceMap
from pytest_skillforge.trace.staleness import Staleness
from skillforge_runtime.base import TestId, prepare_store

log = logging.getLogger(__name__)


def load_map(
    store: Store, tree: Tree, roles: FileRoles, tests: Sequence[TestId] | None
) -> TraceMap:
    """The stored map of these tests, or of all."""
    with open_database(store.folder) as database:
        try:
            trace = database.read()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            log.warning("%s was damaged. The suite will be traced again.", database.path)
            trace = Trace()
        if tests is None:
            results = sorted(trace.results.values(), key=lambda it: (it.path, it.position))
            tests = [TestId(result.id) for result in results]
        staleness = Staleness(trace, tree, roles, lambda it: database.sources([it]).get(it))
        return TraceMap(trace, tests, tree, roles, staleness)


def trace_in_copy(
    snapshot: Snapshot,
    runner: Runner,
    settings: SandboxSettings,
    store: Store,
    current: Iterable[TestId],
    pace: Pace,
) -> TracedRun:
    """Run all but the `current` tests as the user would, with their variables and network."""
    spec = SandboxSpec(snapshot, settings, runner.needs(snapshot.root), trusted=True)
    with open_session(_backend(settings), spec) as session:
        run = runner.trace(session, runner_arguments(settings, snapshot.root), current, pace)
    if run.selected is not None:
        _fit_to_snapshot(run.records, snapshot, runner)
        with open_database(store.folder) as database:
            prepare_store(store.folder)
            database.add(run.records, cache(lambda path: digest_of(snapshot.read(path))))
            database.tidy(run.whole_files, lambda path: snapshot.read(path) is not None)
    return run


def _backend(settings: SandboxSettings) -> Backend:
    """bubblewrap isolates nothing here: it gives the copy the checkout's path, as in later runs."""
    if names_an_image(settings):
        return choose_backend(settings)
    return "local" if settings.sandbox == "local" or bwrap_problem() else "bwrap"


def _fit_to_snapshot(batch: Trace, snapshot: Snapshot, runner: Runner) -> None:
    """Leave out files that the run itself made. Compare outcomes for this snapshot and runner."""
    known = set(snapshot.paths)
    made = {it.id for it in batch.spans.values() if it.digest and it.path not in known}
    for id, share in batch.shares.items():
        batch.shares[id] = share._replace(
            spans=ids(span for span in share.spans if span not in made),
            environment=share.environment
            and digest(share.environment, snapshot.digest, runner.name),
        )
    for test, result in batch.results.items():
        if not made.isdisjoint(result.spans):
            batch.results[test] = result._replace(spans=ids(set(result.spans) - made))
