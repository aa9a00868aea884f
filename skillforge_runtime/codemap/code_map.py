"""`CodeMap`: searches the map, updates it when due, and checks pointers against the files.

Light to import, while the stored map is current.
"""

import _thread
import os
import sys
import time

from skillforge_runtime.codemap.pointer import Pointer
from skillforge_runtime.codemap.stored import (
    generation_of,
    manifest_of,
    may_be_outdated,
    read_manifest,
)
from skillforge_runtime.search.manifest import Manifest, is_failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.codemap.ranking import Floor, MapSearch


class CodeMap:
    """With no store it is built in memory, once.

    `wait` is for a hook: long work goes to the background, and a first build is waited for that
    many seconds. A hook also never creates the store.
    """

    def __init__(self, root: str, store: str | None, *, wait: float | None = None) -> None:
        self.root = root
        self.is_building = False  # whether the last question came before the first build ended
        self._store = store
        self._wait = wait
        self._is_due = False
        self._in_memory: MapSearch | None = None

    def pointers(self, text: str, limit: int, floor: "Floor" = "task") -> list[Pointer]:
        try:
            found = self._find(self._open(), text, limit, floor)
        except BaseException as error:
            if not (is_failure(error) and self._store):
                raise
            found = self._find(self._update(self._store, damaged=True), text, limit, floor)
        confirmed = [it for it in found if it.confirm(self.root)]
        if self._store and any(it.outdated for it in found):
            self._catch_up(self._store, read_manifest(self._store))
        return confirmed

    def update(self) -> None:
        self._open()

    def is_built(self) -> bool:
        return bool(self._store and read_manifest(self._store))

    def start_due_update(self) -> None:
        """For a hook to call once it has its answer, which the update would slow down."""
        if self._store and self._is_due:
            self._is_due = False
            try:
                os.utime(manifest_of(self._store))
            except OSError:
                return
            self.update_in_background()

    def update_in_background(self) -> None:
        from skillforge_runtime.base.locks import needs_builder

        if self._store and needs_builder(os.path.join(self._store, "map")):
            module = "skillforge_runtime.codemap.update"
            _start([sys.executable, "-P", "-m", module, self.root, self._store])

    @staticmethod
    def _find(search: "MapSearch | None", text: str, limit: int, floor: "Floor") -> list[Pointer]:
        return search.find(text, limit, floor) if search and limit > 0 else []

    def _open(self) -> "MapSearch | None":
        self.is_building = False
        if self._store is None:
            from skillforge_runtime.codemap.update import map_in_memory

            self._in_memory = self._in_memory or map_in_memory(self.root, None, hurry=False)
            return self._in_memory
        if self._wait is not None and not os.path.isdir(self._store):
            return None
        manifest = read_manifest(self._store)
        if manifest is None or self._wait is None:
            return self._update(self._store)
        if may_be_outdated(self.root, self._store, manifest):
            return self._catch_up(self._store, manifest)
        return _search_in(self._store, manifest)

    def _catch_up(self, store: str, manifest: Manifest | None) -> "MapSearch | None":
        if not manifest or manifest["watched"] or self._wait is None:
            return self._update(store)
        self._is_due = True
        return _search_in(store, manifest)

    def _update(self, store: str, *, damaged: bool = False) -> "MapSearch | None":
        from skillforge_runtime.codemap.update import TooSlow, map_in_memory, update_map

        hurry = self._wait is not None
        try:
            built = update_map(self.root, store, hurry=hurry, damaged=damaged)
            return _search_in(store, built)
        except TooSlow:
            self.update_in_background()
            deadline = time.monotonic() + (self._wait or 0)
            while not read_manifest(store) and time.monotonic() < deadline:
                time.sleep(0.05)
            self.is_building = not read_manifest(store)
        except (OSError, ValueError):  # tantivy reports a full disk as ValueError
            try:
                return map_in_memory(self.root, store, hurry=hurry)
            except TooSlow:
                pass
        manifest = None if damaged else read_manifest(store)
        return _search_in(store, manifest) if manifest else None


def _search_in(store: str, manifest: Manifest) -> "MapSearch":
    from skillforge_runtime.codemap.ranking import MapSearch  # only a task needs tantivy

    return MapSearch.open(generation_of(store, manifest))


def _start(command: list[str]) -> None:
    """Without `subprocess`, whose import takes as long as the rest of a reply."""
    if sys.platform == "win32":
        import subprocess

        nowhere = subprocess.DEVNULL
        subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
    else:
        streams = [(os.POSIX_SPAWN_OPEN, it, os.devnull, os.O_RDWR, 0) for it in range(3)]
        child = os.posix_spawn(command[0], command, os.environ, file_actions=streams, setsid=True)
        _thread.start_new_thread(os.waitpid, (child, 0))  # a host that lives on keeps no zombie
