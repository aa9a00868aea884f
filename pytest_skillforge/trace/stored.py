"""The stored trace: loading it, and adding a run of the suite to it."""

import logging
import shlex
import sqlite3
import uuid
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from pathlib import Path

from pytest_skillforge.base import Store, digest
from pytest_skillforge.guest.recording.conditions import command_digest
from pytest_skillforge.guest.recording.database import is_damage
from pytest_skillforge.guest.recording.records import (
    CHECK,
    COMMAND,
    READ,
    TREE,
    Trace,
    digest_of,
    ids,
    make_span,
)
from pytest_skillforge.repo import Snapshot, Tree
from pytest_skillforge.runners.database_errors import open_database
from pytest_skillforge.runners.protocol import Pace, Runner, TracedRun
from pytest_skillforge.runners.registry import runner_arguments, suite_of
from pytest_skillforge.sandbox.access import SandboxSpec
from pytest_skillforge.sandbox.backends import Backend, choose_backend, names_an_image
from pytest_skillforge.sandbox.bwrap import bwrap_problem
from pytest_skillforge.sandbox.interpreter import find_python
from pytest_skillforge.sandbox.session import SandboxSession, open_session
from pytest_skillforge.settings.sandbox import SandboxSettings
from pytest_skillforge.settings.suite import SuiteSettings
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.map import TraceMap
from pytest_skillforge.trace.staleness import Staleness
from pytest_skillforge.trace.versions import Versions
from skillforge_runtime.base import TestId, prepare_store

log = logging.getLogger(__name__)


def load_staleness(store: Store, tree: Tree, roles: FileRoles) -> Staleness:
    with open_database(store.folder) as database:
        try:
            trace = database.read()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            log.warning("%s was damaged. The suite will be traced again.", database.path)
            trace = Trace()
        versions = Versions(tree, lambda it: database.sources([it]).get(it), store.folder)
        return Staleness(trace, versions, roles)


def load_map(
    store: Store,
    tree: Tree,
    roles: FileRoles,
    tests: Sequence[TestId] | None,
    *,
    with_outdated: bool = False,
) -> TraceMap:
    """The stored map of these tests, or of all."""
    staleness = load_staleness(store, tree, roles)
    if tests is None:
        results = sorted(staleness.stored.results.values(), key=lambda it: (it.path, it.position))
        tests = [TestId(result.id) for result in results]
    return TraceMap(tests, tree, roles, staleness, with_outdated=with_outdated)


def store_moved(store: Store, staleness: Staleness) -> None:
    """Store the current records in today's line numbers, so that old edits are not judged again."""
    if staleness.moved.results:
        with open_database(store.folder) as database:
            database.replace(staleness.moved, staleness.stored)


def command_of(root: Path, settings: SuiteSettings, runner: Runner) -> str:
    """A digest of all in the settings that can change a test's outcome."""
    options = list(suite_of(runner, replace(settings, pytest_args=())))
    if isinstance(settings, SandboxSettings) and names_an_image(settings):
        options.append(f"--image={settings.image or settings.dockerfile}")
    arguments = [*options, *runner_arguments(settings, root)]
    if ".py" not in runner.extensions:  # any interpreter will do, and pytest's flags mean nothing
        return digest(*arguments)
    return command_digest(str(root), str(find_python(root, settings)), arguments)


def conditions_of(
    root: Path, settings: SuiteSettings, runner: Runner, versions: Versions
) -> dict[str, str]:
    python, arguments = str(find_python(root, settings)), runner_arguments(settings, root)
    words = ["--python", python] * bool(settings.python)
    words += ["--runner", settings.runner] * (settings.runner != "auto")
    words += ["--", *arguments] * bool(arguments)
    return {
        TREE: versions.id,
        COMMAND: command_of(root, settings, runner),
        CHECK: shlex.join(words),
    }


def open_trusted(
    snapshot: Snapshot, runner: Runner, settings: SandboxSettings
) -> AbstractContextManager[SandboxSession]:
    """For running unaltered code as the user would, with their variables and network."""
    spec = SandboxSpec(snapshot, settings, runner.needs(snapshot.root), trusted=True)
    return open_session(_backend(settings), spec)


def trace_in_copy(
    snapshot: Snapshot,
    runner: Runner,
    settings: SandboxSettings,
    store: Store,
    current: Iterable[TestId],
    pace: Pace,
    *,
    afresh: bool = False,
) -> TracedRun:
    """Run all but the `current` tests. `afresh`: another outcome than before is no flakiness."""
    command = command_of(snapshot.root, settings, runner)
    set_up = uuid.uuid4().hex if afresh else digest(command, *settings.mount)
    is_first = True

    def keep(records: Trace) -> None:
        nonlocal is_first
        _fit_to_snapshot(records, snapshot, set_up)
        _add_conditions(records, snapshot, settings, runner, store)
        if is_first:
            roles, is_first = FileRoles(snapshot, settings.exclude, runner), False
            store_moved(store, load_staleness(store, snapshot, roles))
        with open_database(store.folder) as database:
            prepare_store(store.folder)
            database.add(records, cache(lambda path: digest_of(snapshot.read(path))))

    with open_trusted(snapshot, runner, settings) as session:
        arguments = runner_arguments(settings, snapshot.root)
        run = runner.trace(session, arguments, current, replace(pace, keep=keep))
    if run.selected is not None:
        keep(run.records)
        with open_database(store.folder) as database:
            database.tidy(run.whole_files, lambda path: snapshot.read(path) is not None)
    return run


def _add_conditions(
    batch: Trace, snapshot: Snapshot, settings: SuiteSettings, runner: Runner, store: Store
) -> None:
    versions = Versions(snapshot, lambda _: None, store.folder)
    conditions = conditions_of(snapshot.root, settings, runner, versions)
    spans = [make_span(*it) for it in conditions.items()]
    batch.spans.update({it.id: it for it in spans})
    batch.sources[versions.id] = versions.packed
    for id, share in batch.shares.items():
        if share.environment:
            batch.shares[id] = share._replace(spans=share.spans + ids(it.id for it in spans))


def _backend(settings: SandboxSettings) -> Backend:
    """bubblewrap isolates nothing here: it gives the copy the checkout's path, as in later runs."""
    if names_an_image(settings):
        return choose_backend(settings)
    return "local" if settings.sandbox == "local" or bwrap_problem() else "bwrap"


def _fit_to_snapshot(batch: Trace, snapshot: Snapshot, set_up: str) -> None:
    """Leave out files that the run itself made. Compare outcomes for this snapshot and set-up."""
    known = set(snapshot.paths)
    files = ((it, it.path.removeprefix(READ)) for it in batch.spans.values() if it.digest)
    made = {it.id for it, path in files if path not in known and path[0] != "<"}
    for id, share in batch.shares.items():
        batch.shares[id] = share._replace(
            spans=ids(span for span in share.spans if span not in made),
            environment=share.environment and digest(share.environment, snapshot.digest, set_up),
        )
    for test, result in batch.results.items():
        if not made.isdisjoint(result.spans):
            batch.results[test] = result._replace(spans=ids(set(result.spans) - made))
