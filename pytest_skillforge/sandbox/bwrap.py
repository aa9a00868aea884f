"""bubblewrap: the copy is mounted over the checkout's path, with little else of the host."""

import functools
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pytest_skillforge.sandbox.access import SandboxSpec, allowed_access
from pytest_skillforge.sandbox.installs import installed_copies, layout_of, stray_copies
from pytest_skillforge.sandbox.local import suite_variables
from pytest_skillforge.sandbox.mounts import Mounts, interpreter_paths, system_paths
from pytest_skillforge.sandbox.process import HostProcess
from pytest_skillforge.sandbox.protocol import HOME, Launch, Process

_SCRATCH_FOLDERS = {"/tmp": "tmp", "/var/tmp": "tmp", HOME: "home", "/dev/shm": "shm"}
_ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
_KERNEL_FOLDERS = ("--proc", "/proc", "--dev", "/dev")


def bwrap_problem() -> str | None:
    """Why bubblewrap cannot be used here, from a real launch; None when it can."""
    program = shutil.which("bwrap")
    return _launch_problem(program) if program else "it is not installed"


@functools.cache
def _launch_problem(program: str) -> str | None:
    command = [program, *_ISOLATION, "--ro-bind", "/", "/", *_KERNEL_FOLDERS, "/bin/sh", "-c", ":"]
    try:
        result = subprocess.run(command, capture_output=True, errors="replace", timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (result.stderr.strip() or "it does not start") if result.returncode else None


def hiding(paths: Sequence[Path], command: Sequence[str], *, shown: Sequence[Path]) -> list[str]:
    """`command` with the whole machine in reach but for `paths`; `shown` may lie inside those."""
    mounts = Mounts()
    mounts.show(Path("/"), writable=True)
    for path in paths:
        mounts.hide(path)
    for path in shown:
        if not mounts.shows(path.resolve()):
            mounts.show(path)
    _, *arguments = mounts.arguments()
    # With its own process ids, it cannot come to the original through /proc/PID/root.
    isolation = ["--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"]
    return ["bwrap", *isolation, "--dev-bind", *arguments, "--proc", "/proc", *command]


class BwrapSandbox:
    name = "bwrap"

    def __init__(self, spec: SandboxSpec) -> None:
        """Trusted code sees the whole machine, but for the checkout."""
        snapshot, interpreter, trusted = spec.snapshot, spec.interpreter(), spec.trusted
        self._program = shutil.which("bwrap") or "bwrap"
        self._root = snapshot.root
        self._allowed = allowed_access(spec.settings, spec.needs)
        self._trusted = trusted
        self._memory_mb = spec.memory_mb
        self._variables = suite_variables(interpreter, spec.needs)
        self._copies = installed_copies(snapshot, interpreter)
        histories = [folder / ".git" for folder in snapshot.root.parents]
        strays = [] if trusted else stray_copies(snapshot, interpreter)
        self._originals = [] if trusted else [snapshot.tree, *histories, *strays]
        # Trusted code may use the user's own caches, but for those in the checkout.
        self._originals += (
            it for it in self._allowed.hidden if not trusted or snapshot.root in it.parents
        )
        self._mounts = Mounts()
        needed = [*interpreter_paths(interpreter, snapshot.root), *spec.needs.files_above]
        needed += self._allowed.readable
        if trusted:
            self._mounts.show(Path("/"), writable=True)
        for path in needed if trusted else (*system_paths(), *needed):
            if not trusted or snapshot.root in path.parents:
                self._mounts.show(path)
        self.layout = layout_of(
            snapshot, interpreter, self._copies, self._mounts.inside(snapshot.root), strays
        )

    def root_of(self, copy: Path) -> Path:
        return self._root

    def start(self, launch: Launch) -> Process:
        access = self._allowed | launch.access
        mounts = self._mounts_for(launch).arguments()
        if self._trusted:
            options = ["--die-with-parent", "--dev-bind", *mounts[1:]]
            variables = {**os.environ, "TMPDIR": str(launch.scratch / "tmp")}
        else:
            network = ["--share-net"] if access.network else []
            sealed = ["--remount-ro", "/dev", "--remount-ro", "/"]
            options = [*_ISOLATION, *network, *_KERNEL_FOLDERS, *mounts, *sealed]
            variables = {"HOME": HOME, "TMPDIR": "/tmp", **self._allowed.variables}
        variables |= {**self._variables, **launch.access.variables}
        command = [self._program, *options, "--chdir", str(self._root), "--", *launch.command]
        return HostProcess(command, launch.copy, variables, self._memory_mb)

    def _mounts_for(self, launch: Launch) -> Mounts:
        mounts = self._mounts.copy()
        if not self._trusted:
            for at, name in _SCRATCH_FOLDERS.items():
                mounts.place(launch.scratch / name, Path(at), writable=True)
            for path in launch.access.readable:
                mounts.show(path)
            for path in launch.access.writable:
                mounts.show(path, writable=True)
        mounts.place(launch.copy, self._root, writable=True)
        for copy in self._copies:
            location = copy.location.resolve()
            if mounts.shows(location) and (launch.copy / copy.source).exists():
                source = (launch.copy / copy.source).resolve()
                if source.is_relative_to(launch.copy):  # a command may have left a link there
                    mounts.place(source, location)
            mounts.hide(location)
            for bytecode in location.parent.glob(f"__pycache__/{location.stem}.*"):
                mounts.hide(bytecode)
        for path in (*self._originals, *launch.access.hidden):
            mounts.hide(path)
        return mounts
