"""A copy of the agent's files outside the sandbox, for naming what a step read and edited."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from pytest_skillforge.models.secrets import secret_values
from pytest_skillforge.repo import Changes, Overlay, Snapshot, changed_entities
from skillforge_runtime.base import EntityId
from skillforge_runtime.touches import Touch, entities_touched, touches_of_tool


class Mirror:
    def __init__(self, snapshot: Snapshot, start: Changes, folder: Path) -> None:
        self.folder = folder
        self.sandbox_root = snapshot.root  # where the agent's commands find their copy
        self._snapshot = snapshot
        self.read_start = Overlay(snapshot, start).read  # a file as the agent was handed it
        self.changes: dict[str, bytes | None] = {}
        for path in snapshot.paths:
            self._link(path)
        for path, content in start.items():
            self._write(path, content)

    def follow(self, changes: Changes) -> tuple[EntityId, ...]:
        """Apply the agent's changes so far. Returns the entities edited since the last call."""
        wanted = {path: new for path, new in changes.items() if self._is_worth_keeping(path, new)}
        edited: list[EntityId] = []
        for path in sorted({*self.changes, *wanted}):
            start = self.read_start(path)
            before, after = self.changes.get(path, start), wanted.get(path, start)
            if before != after:
                self._write(path, after)
                edited += changed_entities({path: before}.get, {path: after}, cosmetic=True)
        self.changes = wanted
        return tuple(edited)

    def localised(self, text: str) -> str:
        """The text with the sandbox's absolute paths turned into the mirror's."""
        return re.sub(rf"(?<![\w./-]){re.escape(str(self.sandbox_root))}\b", str(self.folder), text)

    def localised_arguments(self, arguments: Mapping[str, object]) -> dict[str, object]:
        return {
            name: self.localised(value) if isinstance(value, str) else value
            for name, value in arguments.items()
        }

    def touches(self, tool: str, arguments: Mapping[str, object], output: str) -> list[Touch]:
        local = self.localised_arguments(arguments)
        return touches_of_tool(self.folder, tool, local, self.localised(output))

    def entities(self, touches: list[Touch], *actions: str) -> tuple[EntityId, ...]:
        wanted = (touch for touch in touches if touch.action in actions and touch.spans != ())
        found = (entity for touch in wanted for entity in entities_touched(self.folder, touch))
        return tuple(dict.fromkeys(found))

    def _is_worth_keeping(self, path: str, content: bytes | None) -> bool:
        """Whether the file has changed, and no API key has been copied into it."""
        start = self.read_start(path)
        if content is None or content == start:
            return content != start
        if not path.isprintable():
            return False
        secrets = map(os.fsencode, secret_values().values())
        return not any(key in content and key not in (start or b"") for key in secrets)

    def _link(self, path: str) -> None:
        source, target = self._snapshot.tree / path, self.folder / path
        if source.is_file() and not source.is_symlink():
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(source, target)
            except OSError:
                shutil.copyfile(source, target)

    def _write(self, path: str, content: bytes | None) -> None:
        target = self.folder / path
        with contextlib.suppress(OSError):  # where a file and a folder have swapped places
            target.unlink(missing_ok=True)  # never write through a link to the snapshot
            if content is not None:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)


@contextlib.contextmanager
def open_mirror(snapshot: Snapshot, start: Changes) -> Iterator[Mirror]:
    # Beside the snapshot, so that it is as private, and is swept with it after a kill.
    with tempfile.TemporaryDirectory(prefix="mirror-", dir=snapshot.tree.parent) as folder:
        yield Mirror(snapshot, start, Path(folder).resolve())
