"""No isolation: a throwaway copy, a cleaned environment, and limits."""

import os
from pathlib import Path

from pytest_skillforge.sandbox.access import SandboxSpec, allowed_access
from pytest_skillforge.sandbox.installs import installed_copies, layout_of
from pytest_skillforge.sandbox.interpreter import Interpreter
from pytest_skillforge.sandbox.process import HostProcess
from pytest_skillforge.sandbox.protocol import Launch, Process


class LocalSandbox:
    name = "local"

    def __init__(self, spec: SandboxSpec) -> None:
        """Trusted code gets the user's variables and home."""
        snapshot, interpreter = spec.snapshot, spec.interpreter()
        self._allowed = allowed_access(spec.settings, spec.needs)
        self._trusted = spec.trusted
        self._memory_mb = spec.memory_mb
        self._interpreter = interpreter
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
                (launch.copy / path).symlink_to(self._root / path)
        cleaned = {"HOME": str(launch.scratch / "home"), **self._allowed.variables}
        variables = {
            **(os.environ if self._trusted else cleaned),
            "TMPDIR": str(launch.scratch / "tmp"),
            "PWD": str(launch.copy),
            **interpreter_variables(self._interpreter),
            **launch.access.variables,
        }
        return HostProcess(launch.command, launch.copy, variables, self._memory_mb)


def interpreter_variables(interpreter: Interpreter) -> dict[str, str]:
    """Variables that make `python` and its scripts in a shell those of the suite."""
    path = os.environ.get("PATH", os.defpath)
    needed = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONNOUSERSITE")
    return {
        "PATH": f"{interpreter.python.parent}{os.pathsep}{path}",
        "PYTHONUSERBASE": interpreter.user_base,
        **{name: os.environ[name] for name in needed if name in os.environ},
    }
