"""The file system that bubblewrap builds, as its command-line arguments."""

import os
from collections.abc import Iterator
from pathlib import Path

from pytest_skillforge.sandbox.interpreter import Interpreter

_SYSTEM = "usr bin sbin lib lib32 lib64 libx32 nix/store gnu/store sys/devices/system/cpu"
# The rest of /etc may hold secrets, such as a package index's token.
_ETC = (
    "alternatives ca-certificates crypto-policies fonts gai.conf group host.conf hosts ld.so.* "
    "locale.alias localtime magic mime.types nsswitch.conf os-release passwd pki/ca-trust "
    "pki/tls/certs pki/tls/cert.pem protocols python3* resolv.conf services ssl/cert.pem ssl/certs "
    "ssl/openssl.cnf terminfo timezone"
)
_PROJECT_MARKS = (".git", "pyproject.toml", "setup.py", "setup.cfg")


class Mounts:
    """Parents are mounted before what is inside them, whatever the order of the calls."""

    def __init__(self) -> None:
        self._options: dict[Path, tuple[str, ...]] = {}
        self._links: dict[Path, str] = {}
        self._shown: set[Path] = set()

    def copy(self) -> "Mounts":
        twin = Mounts()
        twin._options, twin._links = dict(self._options), dict(self._links)
        twin._shown = set(self._shown)
        return twin

    def show(self, path: Path, *, writable: bool = False) -> None:
        """A host path under its own name, with the links that lead to it."""
        if os.path.exists(path):
            self._links.update(_links_along(path))
            real = path.resolve()
            self._options[real] = ("--bind" if writable else "--ro-bind", str(real))
            self._shown.add(real)

    def place(self, source: Path, at: Path, *, writable: bool = False) -> None:
        self._options[at] = ("--bind" if writable else "--ro-bind", str(source))
        self._shown.discard(at)

    def hide(self, path: Path) -> None:
        if os.path.exists(path) and self.shows(real := path.resolve()):
            self._options[real] = ("--tmpfs",) if real.is_dir() else ("--ro-bind", os.devnull)
            self._shown.discard(real)

    def shows(self, path: Path) -> bool:
        """Whether the host's own `path` can be seen."""
        return self._nearest(path, *path.parents) in self._shown

    def inside(self, folder: Path) -> list[str]:
        paths = (*self._options, *self._links)
        return [str(it.relative_to(folder)) for it in paths if folder in it.parents]

    def arguments(self) -> list[str]:
        options = dict(self._options)
        for link, destination in self._links.items():
            if not self.shows(link) and not self._is_there_already(link):
                options[link] = ("--symlink", destination)
        order = sorted(options, key=lambda path: len(path.parts))
        return [word for path in order for word in (*options[path], str(path))]

    def _nearest(self, *paths: Path) -> Path | None:
        return next((it for it in paths if it in self._options), None)

    def _is_there_already(self, link: Path) -> bool:
        """A link made in a writable folder outlives the command that it was made for."""
        if (around := self._nearest(*link.parents)) is None:
            return False
        return os.path.lexists(Path(self._options[around][-1], link.relative_to(around)))


def system_paths() -> list[Path]:
    in_etc = (path for pattern in _ETC.split() for path in Path("/etc").glob(pattern))
    return [*(Path("/", name) for name in _SYSTEM.split()), *in_etc]


def interpreter_paths(interpreter: Interpreter, root: Path) -> Iterator[Path]:
    """The interpreter and what it imports, without the home or the checkouts around them."""
    yield interpreter.python
    for prefix in interpreter.prefixes:
        is_environment = any((prefix / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
        if is_environment and not root.is_relative_to(prefix.resolve()):
            yield prefix
        else:
            yield from (prefix / it for it in ("bin", "lib", "lib64", "include", "pyvenv.cfg"))
    projects = (folder for it in interpreter.editable for folder in (it, it / "src"))
    libraries = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    native = (Path(it) for it in libraries if os.path.isabs(it))
    for folder in (*interpreter.path, *projects, *interpreter.mapped, *native):
        if folder.resolve().is_relative_to(root):
            continue  # the copy has it, or it is in an environment above
        is_project = any(os.path.exists(folder / mark) for mark in _PROJECT_MARKS)
        if is_project or folder.resolve() in (*root.parents, Path.home()):
            yield from (it for it in _importable_in(folder) if not root.is_relative_to(it))
        else:
            yield folder


def _importable_in(folder: Path) -> Iterator[Path]:
    for pattern in ("*.py", "*.so", "*.egg-info", "*.dist-info"):
        yield from folder.glob(pattern)
    yield from (it.parent for it in folder.glob("*/__init__.py"))


def _links_along(path: Path) -> Iterator[tuple[Path, str]]:
    reached = Path("/")
    for part in path.parts[1:]:
        step = reached / part
        if step.is_symlink():
            yield step, os.readlink(step)
            yield from _links_along(reached / os.readlink(step))
        reached = step.resolve()
