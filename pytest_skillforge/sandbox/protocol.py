"""What every sandbox offers."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

HOME = "/home/skillforge"  # inside a sandbox that isolates


@dataclass(frozen=True)
class Execution:
    """A command that failed is a result. A sandbox that cannot start is a `SkillForgeError`."""

    exit_code: int | None  # None after a timeout
    output: str  # stdout and stderr together, bounded, with a mark where it was cut
    seconds: float


@dataclass(frozen=True)
class Access:
    """What one command may reach, beyond the user's settings. Paths keep their names inside."""

    variables: Mapping[str, str] = field(default_factory=dict)
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()  # inside the above, but to be out of reach
    network: bool = False

    def __or__(self, other: "Access") -> "Access":
        return Access(
            {**self.variables, **other.variables},
            self.readable + other.readable,
            self.writable + other.writable,
            self.hidden + other.hidden,
            self.network or other.network,
        )


@dataclass(frozen=True)
class Launch:
    """One command. The sandbox adds PATH, HOME, TMPDIR, what the user allows, and limits."""

    command: Sequence[str]
    copy: Path  # stands in for the checkout, and is the working folder
    scratch: Path  # its folders `tmp`, `home` and `shm` are the only other places to write
    access: Access = field(default_factory=Access)


@dataclass(frozen=True)
class ImportLayout:
    """The paths that make the suite's interpreter import a copy."""

    python: str  # as named inside the sandbox
    import_folders: tuple[str, ...] = ()  # for PYTHONPATH; relative ones are the copy's
    # Path in the copy -> a built file that only an installed copy has, such as an extension.
    supplements: Mapping[str, Path] = field(default_factory=dict)
    libraries: tuple[Path, ...] = ()  # on the host; their bytecode is kept between runs
    installed_copies: tuple[Path, ...] = ()  # on the host
    mount_points: tuple[str, ...] = ()  # from the copy's root: not the copy's own


@dataclass(frozen=True)
class Requirement:
    """A package that the suite's interpreter must have."""

    name: str  # for pip and for `import`
    oldest: int  # major version
    version_file: str  # from site-packages; it is read, because an import would be slow


@dataclass(frozen=True)
class Toolchain:
    """What tests in a language other than Python run with. Every command in a sandbox gets it."""

    program: Path  # its folder is put on PATH; start it by name, since an image may have its own
    version: str  # as a person would say it, with the language's name
    readable: tuple[Path, ...] = ()  # also inside the checkout, as `node_modules` is
    hidden: tuple[Path, ...] = ()  # inside those, such as a cache that holds the original code
    variables: tuple[tuple[str, str], ...] = ()
    stamp: str = ""  # changes with anything here that can change a test's outcome
    # Fills the home folder of an agent's copy, as with a cache that holds none of the repository.
    furnish: Callable[[Path], None] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class RunnerNeeds:
    """What a test runner needs of a sandbox. The defaults suit one in the standard library."""

    name: str
    package: Requirement | None = None
    variables: tuple[str, ...] = ()  # its own settings, passed on from the environment
    files_above: tuple[Path, ...] = ()  # what it reads above the root, the topmost first
    fails_without_them: bool = False  # else a sandbox that cannot show them only warns
    toolchains: tuple[Toolchain, ...] = ()

    def program(self, python: str) -> str:
        """What runs the tests, for a message."""
        return " and ".join(str(it.program) for it in self.toolchains) or python

    def variables_over(self, path: str) -> dict[str, str]:
        """The toolchains' variables, and a PATH that finds their programs before `path` does."""
        folders = [str(it.program.parent) for it in self.toolchains]
        first = [it for it in folders if it not in path.split(os.pathsep)]
        own = {name: value for it in self.toolchains for name, value in it.variables}
        return {**own, "PATH": os.pathsep.join([*first, path])}


class Process(Protocol):
    """A running command. It and its descendants end with `stop`, or when SkillForge is killed."""

    def send(self, data: bytes) -> None:
        """Write to its stdin without waiting. Does nothing once it has ended."""

    def close_input(self) -> None: ...

    def receive(self, timeout: float) -> bytes | None:
        """The next piece of stdout and stderr; `b""` once it has ended; None after `timeout`."""

    def stop(self) -> int:
        """End whatever still runs, and return the exit code: 128 + N after signal N.

        Any thread may call it, more than once.
        """


class Sandbox(Protocol):
    """Thread-safe."""

    @property
    def name(self) -> str: ...

    @property
    def layout(self) -> ImportLayout: ...

    def root_of(self, copy: Path) -> Path:
        """Where a command finds `copy`."""

    def start(self, launch: Launch) -> Process: ...
