"""The skill index: a cache of `skills/` that repairs itself when missing, outdated or damaged."""

import _thread
import os
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from skillforge_runtime.base.locks import FileLock
from skillforge_runtime.base.paths import STORE_FOLDER, prepare_store
from skillforge_runtime.search.manifest import (
    IndexState,
    Manifest,
    current_manifest,
    is_failure,
    manifest_path,
    signature_of,
)
from skillforge_runtime.search.ranking import Audience, Match, best_matches
from skillforge_runtime.search.readers import IndexReader, MemoryReader, StoredReader, publish
from skillforge_runtime.skills.skill import Kind, Skill

if TYPE_CHECKING:
    from skillforge_runtime.search.bm25 import TextSearch

T = TypeVar("T")
Folder = str | os.PathLike[str]

_LOCK_SECONDS = 3.0  # to wait for another builder
# Listing this many skill files is cheap enough for every call. More are listed once a second.
_FEW_FILES = 32


class SkillIndex:
    """Thread-safe. Made by its static methods."""

    def __init__(self, reader: IndexReader) -> None:
        self._reader = reader

    @staticmethod
    def of(skills: Iterable[Skill], root: Folder | None = None) -> "SkillIndex":
        """An index in memory, over just these skills and their code under `root`."""
        return SkillIndex(MemoryReader(skills, root=os.fspath(root) if root else None))

    @staticmethod
    def at(store: Folder, root: Folder | None = None) -> "SkillIndex":
        """The index that follows the skill files of a store. One for each store in a process."""
        return _store_index(*_places(store, root))

    @staticmethod
    def from_state(state: IndexState) -> "SkillIndex":
        """The index as `state` found it, for a process that ends before the skills can change."""
        reader = _open(state.store, state.root, state.result()[1], state.text_search)
        return _SelfRepairingIndex(state.store, state.root, reader)

    def read(self, query: Callable[[IndexReader], T]) -> T:
        return query(self._reader)


class _SelfRepairingIndex(SkillIndex):
    """Rebuilds a stored generation that fails while it is read."""

    def __init__(self, store: str, root: str, reader: IndexReader) -> None:
        super().__init__(reader)
        self._root = root
        self._store = store
        self._lock = _thread.allocate_lock()  # `threading` is slow to import

    def read(self, query: Callable[[IndexReader], T]) -> T:
        reader = self._current()
        try:
            return query(reader)
        except BaseException as error:
            if not (is_failure(error) and isinstance(reader, StoredReader)):
                raise
        with self._lock:
            if self._reader is reader:
                self._reader = _rebuild(self._store, self._root, damaged=True)
        return query(self._reader)

    def _current(self) -> IndexReader:
        return self._reader


class _StoreIndex(_SelfRepairingIndex):
    def __init__(self, store: str, root: str) -> None:
        super().__init__(store, root, MemoryReader(()))
        self._signature = [0, 0, 0]
        self._listed_at = 0.0
        self._manifest_stamp: tuple[int, int] | None = None

    def _current(self) -> IndexReader:
        with self._lock:
            stamp, now = _stamp_of(manifest_path(self._store)), time.monotonic()
            outdated = stamp != self._manifest_stamp
            if outdated or self._signature[0] <= _FEW_FILES or now - self._listed_at > 1:
                signature = signature_of(self._store, "skills")
                if outdated or signature != self._signature:
                    manifest = current_manifest(self._store, signature)
                    self._reader = _open(self._store, self._root, manifest)
                self._signature, self._manifest_stamp, self._listed_at = signature, stamp, now
            return self._reader


_store_index = lru_cache(maxsize=16)(_StoreIndex)


def _places(store: Folder, root: Folder | None) -> tuple[str, str]:
    """Unless told otherwise, the code is in the folder that holds the store."""
    return os.path.realpath(store), os.path.realpath(root or os.path.dirname(store))


def refresh_index(store: Folder, root: Folder | None = None) -> None:
    """Rebuild the index if the skills have changed. If it cannot be written, readers use memory."""
    store, root = _places(store, root)
    if not _stored(store, IndexState(store, root).result()[1]):
        _rebuild(store, root, patience=60)


def search_skills(
    root: Folder,
    text: str,
    *,
    model: str | None = None,
    every_model: bool = False,
    kind: Kind | None = None,
    limit: int = 5,
    near: frozenset[str] | None = None,
) -> list[Match]:
    """What the hook would choose for this text, in its order, but of either kind."""
    from skillforge_runtime.skills.freshness import FreshnessChecker

    checker = FreshnessChecker(os.path.realpath(root))
    audience = Audience(model, every_model)
    kinds: tuple[Kind, ...] = (kind,) if kind else ("global", "local")
    index = SkillIndex.at(os.path.join(root, STORE_FOLDER))
    choice = index.read(
        lambda reader: best_matches(
            reader, checker, audience, text, kinds, limit, keywords=True, near=near
        )
    )
    return choice.matches


def _read_into_memory(store: str, root: str) -> MemoryReader:
    from skillforge_runtime.skills.files import read_skills

    skills, problems = read_skills(os.path.join(store, "skills"))
    return MemoryReader(skills, [str(problem) for problem in problems], root=root)


def _rebuild(
    store: str, root: str, patience: float = _LOCK_SECONDS, *, damaged: bool = False
) -> IndexReader:
    folder = os.path.dirname(manifest_path(store))
    if not os.path.isdir(os.path.join(store, "skills")):
        return MemoryReader(())
    try:
        # Publishing clears the folder of all else, which must not reach beyond the store.
        if not os.path.islink(folder):
            prepare_store(store)
            os.makedirs(folder, exist_ok=True)
            with FileLock(os.path.join(folder, "lock"), patience):
                # Taken before reading, so that an edit made meanwhile outdates this generation.
                signature = signature_of(store, "skills")
                if not damaged and (built := _stored(store, current_manifest(store, signature))):
                    return built  # by another process, meanwhile
                return publish(_read_into_memory(store, root), store, signature)
    except (OSError, ValueError):  # tantivy reports a full disk as ValueError
        pass
    return _read_into_memory(store, root)


def _open(
    store: str, root: str, manifest: Manifest | None, opened: "TextSearch | None" = None
) -> IndexReader:
    return _stored(store, manifest, opened) or _rebuild(store, root)


def _stored(
    store: str, manifest: Manifest | None, opened: "TextSearch | None" = None
) -> StoredReader | None:
    try:
        return StoredReader(store, manifest, opened) if manifest else None
    except (KeyError, AttributeError):
        return None


def _stamp_of(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
