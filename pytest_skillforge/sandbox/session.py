"""A sandbox made ready for one snapshot: its copies, and how Python is started in them."""

import contextlib
import itertools
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_skillforge import guest
from pytest_skillforge.base import SkillForgeError, disk_errors, scratch_folder
from pytest_skillforge.repo import Changes, Overlay, Snapshot
from pytest_skillforge.sandbox.access import SandboxSpec
from pytest_skillforge.sandbox.backends import Backend, open_sandbox
from pytest_skillforge.sandbox.bytecode import Bytecode
from pytest_skillforge.sandbox.protocol import Access, Launch, Process, Sandbox
from pytest_skillforge.sandbox.stand_in_git import stand_in_git
from pytest_skillforge.sandbox.working_copy import WorkingCopy


class SandboxSession:
    def __init__(self, folder: Path, snapshot: Snapshot, sandbox: Sandbox) -> None:
        self.snapshot = snapshot
        self.sandbox = sandbox
        self._folder = folder
        self._numbers = itertools.count()
        self._processes: set[Process] = set()
        self._closed = False
        self._lock = threading.Lock()
        self._boot = folder / "boot"
        source = Path(guest.__file__).parent
        with disk_errors():
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(source, self._boot / "skillforge_guest", ignore=ignored)
            if sandbox.root_of(folder) != snapshot.root:
                shutil.copy(source / "redirect.py", self._boot / "sitecustomize.py")
        self._git = self._git_in(folder / "git", None)

    def new_folder(self) -> Path:
        """A path for a new folder, which does not exist yet."""
        self.check_open()
        return self._folder / str(next(self._numbers))

    def new_copy(self, start: Changes | None = None) -> WorkingCopy:
        """With a `start` it is for an agent, whose edits git shows. Other copies get changes
        later, so their git must not hold the originals."""
        folder = self.new_folder()
        git = self._git
        if start is not None:  # inside the copy's folder, to be removed with it
            git = self._git_in(folder / "git", Overlay(self.snapshot, start))
        supplements = {**self.sandbox.layout.supplements, **git}
        return WorkingCopy(folder, self.snapshot, supplements, start or {})

    def _git_in(self, folder: Path, shown: Overlay | None) -> dict[str, Path]:
        with disk_errors():
            return stand_in_git(folder, self.snapshot, shown, self.sandbox.layout.mount_points)

    def new_bytecode(self) -> Bytecode:
        with disk_errors():
            places = (self.snapshot.root, self._folder)
            return Bytecode(self.new_folder(), self.sandbox.layout, places)

    def start(self, command: Sequence[str], copy: WorkingCopy, access: Access) -> Process:
        """Start a command that imports `copy` and `skillforge_guest`. `release` it later."""
        root = self.sandbox.root_of(copy.root)
        folders = [self._boot, *(root / it for it in self.sandbox.layout.import_folders)]
        variables = {"PYTHONPATH": os.pathsep.join(map(str, folders))}
        if root != self.snapshot.root:
            variables.update(SKILLFORGE_CHECKOUT=str(self.snapshot.root), SKILLFORGE_COPY=str(root))
        access = Access(variables, readable=(self._boot,)) | access
        self.check_open()
        process = self.sandbox.start(Launch(command, copy.root, copy.scratch, access))
        with self._lock:
            self._processes.add(process)
        if self._closed:
            self.release(process)
        return process

    def release(self, process: Process) -> int:
        """Stop the process and return its exit code. Raises if the session closed meanwhile."""
        exit_code = process.stop()
        with self._lock:
            self._processes.discard(process)
        self.check_open()
        return exit_code

    def check_open(self) -> None:
        if self._closed:
            raise SkillForgeError("The run was stopped.", "Run the same command again to carry on.")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            processes = list(self._processes)
        for process in processes:
            process.stop()


@contextlib.contextmanager
def open_session(backend: Backend, spec: SandboxSpec) -> Iterator[SandboxSession]:
    with (
        scratch_folder() as folder,
        open_sandbox(backend, spec) as sandbox,
        contextlib.closing(SandboxSession(folder, spec.snapshot, sandbox)) as session,
    ):
        yield session
