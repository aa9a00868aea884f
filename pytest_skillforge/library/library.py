"""The skills of one repository. Everything that writes `skills/` goes through here."""

import contextlib
import logging
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock

from pytest_skillforge.base import SkillForgeError, Store
from pytest_skillforge.library.draft import LibraryDraft, reading_order
from pytest_skillforge.library.merge import WAITING, Batch, merge
from pytest_skillforge.library.moves import follow
from skillforge_runtime.base import EntityId, prepare_store
from skillforge_runtime.search import refresh_index
from skillforge_runtime.skills import Problem, Skill, SkillFile, load_skill_file, skill_file_paths

log = logging.getLogger(__name__)


class SkillLibrary:
    """Safe to use from several threads and processes. Each call sees the files as they are."""

    def __init__(self, store: Store, root: Path) -> None:
        self.store = store
        self.root = root
        self.folder = store.folder / "skills"
        self._parsed: dict[str, tuple[bytes, SkillFile]] = {}
        self._reported: set[Problem] = set()
        self._lock = threading.Lock()

    def skills(self) -> list[Skill]:
        """Every readable skill, disabled and stale ones included, by file and entity."""
        return sorted(self.read().skills.values(), key=reading_order)

    def problems(self) -> list[Problem]:
        return self.read().problems

    def save(self, skills: Iterable[Skill], *, retire: Iterable[str] = ()) -> list[Skill]:
        """Add or update by id, and drop the ids in `retire` that are not among `skills`.

        Returns the skills that are new or changed, as stored. What a person edited, pinned,
        disabled or deleted stays so. Skills for a file with a mistake wait in the store, and
        are written by the first save after it is fixed.
        """
        batch = Batch(tuple(skills), tuple(retire))
        records = self.store.records(WAITING)
        with self.changing() as draft:
            waited = records.get("batch") or Batch()
            written, waiting = merge(draft, waited.then(batch))
            if waiting not in (waited, Batch()):
                records.put("batch", waited.then(waiting))
        if waiting == Batch():
            records.remove("batch")
        elif waiting != waited:
            log.warning("%d skills wait until their file is fixed.", len(waiting.skills))
        return written

    def follow_moves(self) -> dict[EntityId, EntityId]:
        """File skills under their entities' present names. Returns old name -> new name."""
        with self.changing() as draft:
            return follow(draft, self.root)

    def read(self) -> LibraryDraft:
        """The present state. Mistakes in the files are logged, each once."""
        files = [load_skill_file(path, self._parsed) for path in skill_file_paths(self.folder)]
        draft = LibraryDraft(self.folder, files)
        for problem in draft.problems:
            if problem not in self._reported:
                self._reported.add(problem)
                log.warning("%s. That part is not in use until it is fixed.", problem)
        return draft

    @contextlib.contextmanager
    def changing(self) -> Iterator[LibraryDraft]:
        """Has a lock of its own, so that a person need not wait for a run to end."""
        lock = filelock.FileLock(self.store.folder / "skills.lock")
        with self._lock:
            try:
                prepare_store(self.store.folder)
                lock.acquire()
            except OSError as error:
                raise SkillForgeError(
                    f"Cannot write to {self.store.folder}: {error.strerror}.",
                    "Free some space or fix the permissions.",
                ) from None
            try:
                draft = self.read()
                yield draft
                if draft.write():
                    refresh_index(self.store.folder)
            finally:
                lock.release()
