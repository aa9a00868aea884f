"""Turning the trace database's errors into messages for the user."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.guest.recording.database import Database, NewerFormatError


@contextlib.contextmanager
def open_database(folder: Path) -> Iterator[Database]:
    database = Database(folder)
    try:
        yield database
    except NewerFormatError as error:
        raise SkillForgeError(
            f"{error}.", "Upgrade SkillForge. The file was left as it is."
        ) from None
    except (sqlite3.Error, OSError) as error:
        raise SkillForgeError(
            f"Cannot use {database.path}: {error}.",
            "Free some space or fix the permissions, then run the same command again.",
        ) from None
