"""No isolation: a throwaway copy, a cleaned environment, and limits."""

import os
from pathlib import Path

from pytest_skillforge.sandbox.access import SandboxSpec, allowed_access
from pytest_skillforge.sandbox.installs import installed_copies, layout_of
from pytest_skillforge.sandbox.interpreter import Interpreter
from pytest_skillforge.sandbox.process import HostProcess
from pytest_skillforge.sandbox.protocol import Launch, Process, RunnerNeeds


class LocalSandbox:
    name = "local"

    def __init__(self, spec: SandboxSpec) -> None:
        """Trusted code gets the user's variables and home."""
        snapshot, interpreter = spec.snapshot, spec.interpreter()
        self._allowed = allowed_access(spec.settings, spec.needs)
        self._trusted = spec.trusted
        self._memory_mb = spec.memory_mb
        self._variables = suite_variables(interpreter, spec.needs)
        self._root = snapshot.root
        inside = (it for it in self._allowed.readable if snapshot.root in it.parents)
        self._linked = [str(it.relative_to(snapshot.root)) for it in inside]
        copies = installed_copies(snapshot, interpreter)
        self.layout = layout_of(snapshot, interpreter, copies, self._linked)

    def root_of(self, copy: Path) -> Path:
        return copy

    def start(self, launch: Launch) -> Process:
        for path in self._linked:
            if not os.path.lexists(launch.copy / path):
                (launch.copy / path).parent.mkdir(parents=True, exist_ok=True)
                self._link(self._root / path, launch.copy)
        cleaned = {"HOME": str(launch.scratch / "home"), **self._allowed.variables}
        variables = {
            **(os.environ if self._trusted else cleaned),
            "TMPDIR": str(launch.scratch / "tmp"),
            "PWD": str(launch.copy),
            **self._variables,
            **launch.access.variables,
        }
        return HostProcess(launch.command, launch.copy, variables, self._memory_mb)

    def _link(self, original: Path, copy: Path) -> None:
        """A link to the original. Where that holds links to the source, they name the copy's."""
        place = copy / original.relative_to(self._root)
        if source := self._source_behind(original):
            place.symlink_to(copy / source)
        elif original.is_dir() and any(map(self._source_behind, self._near(original))):
            place.mkdir()
            for entry in set(original.iterdir()).difference(self._allowed.hidden):
                self._link(entry, copy)
        else:
            place.symlink_to(original)

    def _source_behind(self, link: Path) -> Path | None:
        if link.is_symlink() and (real := link.resolve()).is_relative_to(self._root):
            inside = real.relative_to(self._root)
            return None if any(map(inside.is_relative_to, self._linked)) else inside
        return None

    @staticmethod
    def _near(folder: Path) -> list[Path]:
        """Where package managers put links: at the top, and in a scope's folder."""
        return [] if folder.is_symlink() else [*folder.iterdir(), *folder.glob("@*/*")]


def suite_variables(interpreter: Interpreter, needs: RunnerNeeds) -> dict[str, str]:
    """Variables that make `python`, its scripts and the toolchains in a shell the suite's."""
    toolchains = needs.variables_over(os.environ.get("PATH", os.defpath))
    needed = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONNOUSERSITE")
    return {
        **toolchains,
        "PATH": f"{interpreter.python.parent}{os.pathsep}{toolchains['PATH']}",
        "PYTHONUSERBASE": interpreter.user_base,
        **{name: os.environ[name] for name in needed if name in os.environ},
    }
