"""A private copy for an agent to work in."""

import contextlib
import os
import posixpath
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from pytest_skillforge.base import remove
from pytest_skillforge.lab.withheld import files_revealing_originals
from pytest_skillforge.repo import Changes, IgnoreFiles, Overlay, is_leftover
from pytest_skillforge.sandbox.process import finish
from pytest_skillforge.sandbox.protocol import Access, Execution, Toolchain
from pytest_skillforge.sandbox.session import SandboxSession
from pytest_skillforge.sandbox.working_copy import Signature, signature_of

_SHELL = 'command -v bash >/dev/null && exec bash -c "$1"; exec sh -c "$1"'
_LONGEST_COMMAND = 120_000  # Linux allows 128 KiB for one argument
_LARGEST_FILE = 64 * 2**20
_LARGEST_CHANGE = 4 * 2**20


class CopyWorkspace:
    def __init__(
        self,
        session: SandboxSession,
        start: Changes,
        turn: contextlib.AbstractContextManager[object],
        toolchains: Iterable[Toolchain] = (),
    ) -> None:
        self._session = session
        self._turn = turn
        withheld = dict.fromkeys(files_revealing_originals(session.snapshot, start))
        self._start = Overlay(session.snapshot, {**withheld, **start})
        self._copy = session.new_copy(self._start.changes)
        for furnish in filter(None, (it.furnish for it in toolchains)):
            furnish(self._copy.scratch / "home")
        self._bytecode = session.new_bytecode()
        self._rules = IgnoreFiles(session.snapshot.read)
        self._own = {*session.snapshot.paths, *start}
        self._own |= {f"{it}/" for path in self._own for it in Path(path).parents}
        self._initial = dict(self._files(""))

    @property
    def root(self) -> Path:
        return self._session.sandbox.root_of(self._copy.root)

    def run(self, command: str, timeout: float, *, access: Access | None = None) -> Execution:
        if "\0" in command or len(command.encode(errors="replace")) > _LONGEST_COMMAND:
            return Execution(126, "The command is too long, or holds a NUL character.\n", 0.0)
        words = ["sh", "-c", _SHELL, "sh", command.encode(errors="replace").decode()]
        reach = self._bytecode.access(trusted=False, private=True) | (access or Access())
        # An outside agent mostly waits for its model, so it does not hold up test runs.
        with contextlib.nullcontext() if reach.network else self._turn:
            process = self._session.start(words, self._copy, reach)
            execution = finish(process, timeout)
            self._session.release(process)
        return execution

    def read(self, path: str) -> bytes | None:
        file = self._copy.root / path
        with contextlib.suppress(OSError, ValueError):
            status = file.lstat()
            is_inside = os.path.realpath(file) == str(file) and file.is_relative_to(self._copy.root)
            if is_inside and stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_FILE:
                return file.read_bytes()
        return None

    def changes(self) -> Changes:
        now = dict(self._files(""))
        changes: dict[str, bytes | None] = dict.fromkeys(self._initial.keys() - now.keys())
        for path, signature in now.items():
            if signature != self._initial.get(path):
                before = self._start.read(path)
                fits = signature[1] <= len(before or b"") + _LARGEST_CHANGE
                if fits and (content := self.read(path)) not in (before, None):
                    changes[path] = content
        return dict(sorted(changes.items()))

    def close(self) -> None:
        for folder in (self._copy.scratch, self._bytecode.folder):
            with contextlib.suppress(OSError):  # the session tries again, and reports it
                remove(folder)

    def _files(self, folder: str) -> Iterator[tuple[str, Signature]]:
        with contextlib.suppress(OSError), os.scandir(self._copy.root / folder) as entries:
            for entry in entries:
                path = posixpath.join(folder, entry.name)
                if entry.is_dir(follow_symlinks=False):
                    if self._counts(f"{path}/"):
                        yield from self._files(path)
                elif entry.is_file(follow_symlinks=False) and self._counts(path):
                    yield path, signature_of(entry.stat(follow_symlinks=False))

    def _counts(self, new: str) -> bool:
        """Whether a change to it is reported. The path of a folder ends with a slash."""
        if new in self._own:
            return True
        layout, path = self._session.sandbox.layout, new.rstrip("/")
        is_ours = path in layout.mount_points or path in layout.supplements
        return not (is_ours or is_leftover(posixpath.basename(path)) or self._rules.ignores(new))
