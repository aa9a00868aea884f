"""What a sandbox may reach: a few harmless variables, and what the user allows by name."""

import os
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.sandbox.interpreter import Interpreter, inspect_interpreter
from pytest_skillforge.sandbox.protocol import Access, RunnerNeeds
from pytest_skillforge.settings.sandbox import SandboxSettings

_HARMLESS = ("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "PYTHONUTF8")
_FIXED = {
    "PYTHONHASHSEED": "0",
    # Pools of native threads would compete with other jobs, and do not survive a fork.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "PAGER": "cat",
}


@dataclass(frozen=True)
class SandboxSpec:
    """What any back end is opened with."""

    snapshot: Snapshot
    settings: SandboxSettings
    needs: RunnerNeeds
    trusted: bool = False  # for unaltered code, which runs as the user would run it

    @property
    def memory_mb(self) -> int:
        """0 sets no limit of any kind."""
        return 0 if self.trusted else self.settings.memory_mb

    def interpreter(self) -> Interpreter:
        return inspect_interpreter(self.snapshot.root, self.settings, self.needs.package)


def allowed_access(settings: SandboxSettings, needs: RunnerNeeds) -> Access:
    names = (*_HARMLESS, *needs.variables, *settings.pass_env)
    passed = {name: os.environ[name] for name in names if name in os.environ}
    readable = (path for it in needs.toolchains for path in (it.program, *it.readable))
    return Access(
        _FIXED | passed,
        (*mounts_of(settings), *readable),
        hidden=tuple(path for it in needs.toolchains for path in it.hidden),
        network=settings.allow_network,
    )


def mounts_of(settings: SandboxSettings) -> tuple[Path, ...]:
    mounts = tuple(Path(os.path.abspath(os.path.expanduser(it))) for it in settings.mount)
    if missing := next((it for it in mounts if not os.path.exists(it)), None):
        raise SkillForgeError(f"--mount names {missing}, which does not exist.", "Check the path.")
    return mounts


def shares_a_service(settings: SandboxSettings) -> bool:
    """Whether test runs could meet in a database or the like, and so must take turns."""
    return settings.allow_network or any(
        entry.is_socket() for mount in mounts_of(settings) for entry in (mount, *mount.glob("*"))
    )
