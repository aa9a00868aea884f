"""The stored trace, as the commands read and extend it."""

import logging
import sqlite3
from collections.abc import Sequence

from pytest_skillforge.base.store import Store
from pytest_skillforge.guest.recording.database import Database, is_damage
from pytest_skillforge.guest.recording.records import Trace
from pytest_skillforge.repo.tree import Tree
from pytest_skillforge.runners.database_errors import explained
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.map import TraceMap
from pytest_skillforge.trace.staleness import Staleness
from skillforge_runtime.base import TestId

log = logging.getLogger(__name__)


def load_map(
    store: Store, tree: Tree, roles: FileRoles, tests: Sequence[TestId] | None
) -> TraceMap:
    """The stored map of these tests, or of all."""
    database = Database(store.folder)
    with explained(database):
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
