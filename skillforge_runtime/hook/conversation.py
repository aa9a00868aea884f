"""What one context of an agent has been shown, and its file between two hook processes."""

import os
import time
import zlib

from skillforge_runtime.base.fast_json import dumps, read_json
from skillforge_runtime.base.paths import prepare_store, store_holding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from skillforge_runtime.base.locks import FileLock
    from skillforge_runtime.touches.touch import Touch

EDITED = "edited "
TRACE = "trace.sqlite"
_FORMAT = 1
_KEPT_SECONDS = 30 * 24 * 3600
_WAIT_FOR_PARALLEL_CALLS = 8.0


class Conversation:
    """The state of one conversation: skills and entities, never the words of a task."""

    def __init__(self) -> None:
        self.shown: set[str] = set()  # skill ids, the entities of pointers, and edited files
        self.spent = 0  # characters
        self.topics: set[str] = set()  # the entities that the latest task pointed at
        self.warned: set[str] = set()
        self.model: str | None = None  # as the host last named it
        self.task_skills = ""  # packed: those chosen for the latest task
        self.task_pointers: list[str] = []  # as the map stored them
        self.waiting = False  # for a reply that can carry what the task found
        self.transcript_read = 0  # bytes

    def start_task(self, topics: set[str], skills: str, pointers: list[str]) -> None:
        self.topics, self.task_skills, self.task_pointers = topics, skills, pointers
        self.waiting = False

    def first_edits(self, touches: "Iterable[Touch]", root: str, store: str) -> "list[Touch]":
        """Those of files whose tests it has not been told of, where there is a trace."""
        edits = [it for it in touches if it.action == "edit" and EDITED + it.path not in self.shown]
        return edits if edits and store_holding(TRACE, root, store) else []

    def finds_new(self, mark: bytes, transcript: str) -> bool:
        """Whether the host's transcript has gained this since the last look."""
        try:
            with open(transcript, "rb") as file:
                file.seek(min(self.transcript_read, os.path.getsize(transcript)))
                found = mark in file.read()
                self.transcript_read = file.tell()
        except (OSError, ValueError):
            return False
        return found

    def forget(self) -> None:
        """Clear what was shown, but not the task, as compaction does to the agent."""
        self.shown.clear()
        self.spent = 0


class ConversationFile:
    def __init__(self, store: str, conversation: str) -> None:
        self._store = store if os.access(store, os.W_OK) else None
        self._folder = os.path.join(store, "conversations") if self._store else _elsewhere(store)
        plain = "".join(c for c in conversation[:40] if c.isascii() and c.isalnum())
        self._path = os.path.join(self._folder, f"{plain}-{_checksum(conversation)}.json")

    def lock(self) -> "FileLock":
        """A lock on the file: hosts run the hooks of parallel tool calls at the same time."""
        from skillforge_runtime.base.locks import FileLock

        if not os.path.exists(self._path):
            self._prepare_folder()
        return FileLock(f"{self._path}.lock", _WAIT_FOR_PARALLEL_CALLS)

    def read(self) -> Conversation:
        """Load it. A missing or damaged file reads as empty: at worst a skill shows twice."""
        conversation = Conversation()
        try:
            stored = read_json(self._path)
            if stored["format"] == _FORMAT:
                for name, empty in vars(conversation).items():
                    value = stored.get(name, empty)
                    setattr(conversation, name, value if empty is None else type(empty)(value))
        except (OSError, ValueError, KeyError, TypeError):
            return Conversation()
        return conversation

    def write(self, conversation: Conversation) -> None:
        partial = f"{self._path}.{os.urandom(4).hex()}.part"
        with open(partial, "x", encoding="utf-8") as file:
            file.write(dumps({"format": _FORMAT, **vars(conversation)}))
        os.replace(partial, self._path)

    def _prepare_folder(self) -> None:
        if self._store:
            prepare_store(self._store)
        os.makedirs(self._folder, mode=0o777 if self._store else 0o700, exist_ok=True)
        is_mine = not hasattr(os, "getuid") or os.stat(self._folder).st_uid == os.getuid()
        if os.path.islink(self._folder) or not (self._store or is_mine):
            raise PermissionError(f"{self._folder} is not a folder of this user's")
        for name in os.listdir(self._folder):
            path = os.path.join(self._folder, name)
            try:
                if os.stat(path).st_mtime < time.time() - _KEPT_SECONDS:
                    os.remove(path)
            except OSError:
                continue


def _elsewhere(store: str) -> str:
    """A temporary folder to use when the checkout is read-only."""
    import tempfile

    owner = os.getuid() if hasattr(os, "getuid") else ""
    return os.path.join(tempfile.gettempdir(), f"skillforge-{owner}-{_checksum(store)}")


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='backslashreplace')):08x}"
