"""The skills of one repository. Everything that writes `skills/` goes through here."""

import contextlib
import logging
import threading
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import filelock

from pytest_skillforge.base import SkillForgeError, Store, prune
from pytest_skillforge.library.draft import LibraryDraft, reading_order
from pytest_skillforge.library.format_1_migration import SHARED_LIST
from pytest_skillforge.library.merge import WAITING, Batch, merge
from pytest_skillforge.library.moves import follow
from skillforge_runtime.base import EntityId, prepare_store
from skillforge_runtime.skills import (
    FORMAT,
    Problem,
    Skill,
    SkillFile,
    is_entity_name,
    read_provenance,
    skill_file_paths,
    source_of,
)

log = logging.getLogger(__name__)


class SkillLibrary:
    """Safe to use from several threads and processes. Each call sees the files as they are."""

    def __init__(self, store: Store, root: Path) -> None:
        self.store = store
        self.root = root
        self.folder = store.folder / "skills"
        self._parsed: dict[str, tuple[bytes, SkillFile]] = {}
        self._sources: dict[str, str] = {}  # by id, as last read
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
        with self.changing(ids=()) as draft:
            waited = records.get("batch") or Batch()
            batch = waited.then(batch)
            draft.load(it.entity.path for it in batch.skills if is_entity_name(it.entity))
            draft.load(self._last_seen(skill.id for skill in batch.skills))
            self._load(draft, batch.retire)
            written, waiting = merge(draft, batch)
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

    def read(self, ids: Collection[str] | None = None) -> LibraryDraft:
        """The present state: all of it, or the files with these ids, or beginnings of ids."""
        draft = LibraryDraft(self.folder, self._parsed)
        if ids is None or (self.folder / SHARED_LIST).exists():
            draft.load_all()
            self._sources = draft.sources()
        else:
            self._load(draft, ids)
        self._report(draft)
        return draft

    @contextlib.contextmanager
    def changing(self, ids: Collection[str] | None = None) -> Iterator[LibraryDraft]:
        """Has a lock of its own, so that a person need not wait for a run to end.

        The search index notices the change when it is next used.
        """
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
                self._migrate()
                draft = self.read(ids)
                yield draft
                self._report(draft)
                draft.write()
                self._sources |= draft.sources()
            finally:
                lock.release()

    def _migrate(self) -> None:
        """The shared list goes last: while it is there, the next write starts over."""
        if (self.folder / SHARED_LIST).exists():
            self.read().write()
            prune(self.folder / SHARED_LIST, self.folder)
            log.warning("%s is now in format %d. Commit all of it.", self.folder, FORMAT)

    def _load(self, draft: LibraryDraft, ids: Collection[str]) -> None:
        """Look where each id was last seen, then in the files that mention it, then everywhere."""
        draft.load(self._last_seen(ids))
        missing = [id for id in ids if id not in draft.skills]
        if len(missing) == 1:
            paths = (it for it in skill_file_paths(self.folder) if _mentions(it, missing[0]))
            draft.load(source_of(self.folder, path) for path in paths)
        if len(missing) > 1 or (
            missing and not any(it.startswith(missing[0]) for it in draft.skills)
        ):
            draft.load_all()

    def _last_seen(self, ids: Iterable[str]) -> list[str]:
        sources = (self._sources.get(id) or read_provenance(self.folder, id).source for id in ids)
        return list(filter(is_entity_name, sources))

    def _report(self, draft: LibraryDraft) -> None:
        for problem in draft.problems:
            if problem not in self._reported:
                self._reported.add(problem)
                log.warning("%s. That part is not in use until it is fixed.", problem)


def _mentions(path: str, id: str) -> bool:
    """In doubt, yes: zero bytes mean UTF-16."""
    try:
        content = Path(path).read_bytes()
    except OSError:
        return True
    return id.encode(errors="replace") in content or b"\0" in content
