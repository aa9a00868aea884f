"""The stored trace, as the commands read and extend it."""

import contextlib
import logging
import sqlite3
from collections.abc import Iterator, Sequence

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.store import Store
from pytest_skillforge.guest.recording.database import Database, NewerFormatError, is_damage
from pytest_skillforge.guest.recording.records import Trace
from pytest_skillforge.repo.tree import Tree
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.map import TraceMap
from pytest_skillforge.trace.staleness import Staleness

log = logging.getLogger(__name__)


def load_map(store: Store, tree: Tree, layout: FileRoles, tests: Sequence[str] | None) -> TraceMap:
    """Of these tests, or of all."""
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
            tests = [result.id for result in results]
        staleness = Staleness(trace, tree, layout, lambda it: database.sources([it]).get(it))
        return TraceMap(trace, tests, tree, layout, staleness)


@contextlib.contextmanager
def explained(database: Database) -> Iterator[None]:
    try:
        yield
    except NewerFormatError as error:
        raise SkillForgeError(
            f"{error}.", "Upgrade SkillForge. The file was left as it is."
        ) from None
    except (sqlite3.Error, OSError) as error:
        raise SkillForgeError(
            f"Cannot use {database.path}: {error}.",
            "Free some space or mend the permissions, then run the same command again.",
        ) from None
