"""A linked git worktree starts from the main checkout's trace.

Records name the content that they were made on, so those for other content count as outdated.
"""

import contextlib
import os
import shutil
import sqlite3
import uuid
from pathlib import Path

from pytest_skillforge.base import Store
from pytest_skillforge.guest.recording.database import FILE_NAME
from skillforge_runtime.base import main_store, prepare_store

_RECORDS = ("check", "selections")  # which tests the runner collected


def copy_main_trace(root: Path, store: Store) -> None:
    """Once, into a store that has no trace. Where that fails, the suite is traced as usual."""
    own = store.folder / FILE_NAME
    main = None if own.exists() else main_store(str(root), str(store.folder))
    if not (main and Path(main, FILE_NAME).is_file()):
        return
    partial = own.with_name(f"{uuid.uuid4().hex}.part")
    with contextlib.suppress(OSError, sqlite3.Error):
        prepare_store(store.folder)
        try:
            with (
                contextlib.closing(sqlite3.connect(Path(main, FILE_NAME), timeout=30)) as theirs,
                contextlib.closing(sqlite3.connect(partial)) as ours,
            ):
                theirs.backup(ours)  # whole, even while a run in the main checkout writes
            os.replace(partial, own)
        finally:
            partial.unlink(missing_ok=True)
        for record in (it for name in _RECORDS for it in Path(main, name).glob("*.json")):
            (folder := store.folder / record.parent.name).mkdir(exist_ok=True)
            shutil.copy(record, folder)
