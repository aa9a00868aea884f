"""How the repository is installed: what makes a copy importable, and where originals lie."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.repo import Snapshot, is_leftover
from pytest_skillforge.sandbox.interpreter import Interpreter
from pytest_skillforge.sandbox.protocol import ImportLayout

_USUAL_FOLDERS = ("", "src", "lib", "python")
_NOT_INSTALLED = ("tests", "test", "docs", "examples", "scripts", "setup.py", "conftest.py")
_BUILT = ("*.so", "*.so.*", "*.dylib", "*.mo", "_version.py", "version.py", "__version__.py")
_SYSTEM_PREFIXES = (Path("/usr"), Path("/usr/local"))


@dataclass(frozen=True)
class InstalledCopy:
    location: Path
    source: str  # the same package or module in the repository
    import_folder: str


def layout_of(
    snapshot: Snapshot,
    interpreter: Interpreter,
    copies: Sequence[InstalledCopy],
    mount_points: Sequence[str],
    strays: Sequence[Path] = (),
) -> ImportLayout:
    own = _own_folders(snapshot, interpreter)
    folders = [*own.values(), *(copy.import_folder for copy in copies), *source_folders(snapshot)]
    named = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    elsewhere = (Path(os.path.normpath(snapshot.root / folder)) for folder in named)
    folders += [str(folder) for folder in elsewhere if folder not in own]
    return ImportLayout(
        str(interpreter.python),
        tuple(dict.fromkeys(folders)),
        {path: file for copy in reversed(copies) for path, file in _built_files(snapshot, copy)},
        tuple(folder for folder in interpreter.path if folder not in own and folder.is_dir()),
        (*(copy.location for copy in copies), *strays),
        tuple(mount_points),
    )


def source_folders(snapshot: Snapshot) -> tuple[str, ...]:
    """What a project needs on its path when it is not installed at all."""
    is_src_layout = (snapshot.tree / "src").is_dir() and "src/__init__.py" not in snapshot.paths
    return ("src",) if is_src_layout else ("",)


def installed_copies(snapshot: Snapshot, interpreter: Interpreter) -> list[InstalledCopy]:
    """Copies that the interpreter can import: plain installs, and other checkouts."""
    own = _own_folders(snapshot, interpreter)
    sites = [folder for folder in interpreter.path if folder not in own]
    for project in interpreter.editable:
        if not project.resolve().is_relative_to(snapshot.root):
            sites += [project, project / "src"]
    return copies_in(snapshot, sites)


def stray_copies(snapshot: Snapshot, interpreter: Interpreter) -> list[Path]:
    """Copies that the suite does not import but a command could read: another Python's, pip's."""
    prefixes = (*interpreter.prefixes, *_SYSTEM_PREFIXES)
    sites = [site for prefix in prefixes for site in prefix.glob("lib*/python3*/*-packages")]
    vendored = [site / "pip" / "_vendor" for site in sites]
    others = [site for site in sites if site.resolve() not in map(Path.resolve, interpreter.path)]
    return [copy.location for copy in copies_in(snapshot, others + vendored)]


def copies_in(snapshot: Snapshot, sites: Sequence[Path]) -> list[InstalledCopy]:
    readable = (it for it in sites if os.access(it / ".", os.R_OK | os.X_OK) and it.is_dir())
    names = {site: set(os.listdir(site)) for site in readable}
    found: dict[Path, InstalledCopy] = {}
    for source in top_level_code(snapshot):
        parts = source.split("/")
        # Folders without `__init__.py` above a package may be namespace packages.
        for start in range(len(parts)):
            folder = "/".join(parts[:start])
            for site in (site for site in names if parts[start] in names[site]):
                copy = InstalledCopy(site.joinpath(*parts[start:]), source, folder)
                if copy.location.exists() and _is_same_code(snapshot, copy):
                    found.setdefault(copy.location.resolve(), copy)
    return list(found.values())


def _own_folders(snapshot: Snapshot, interpreter: Interpreter) -> dict[Path, str]:
    """The entries of sys.path that are folders of the repository."""
    own = {}
    for folder in interpreter.path:
        if folder.resolve().is_relative_to(snapshot.root):
            inside = folder.resolve().relative_to(snapshot.root)
            if (snapshot.tree / inside).is_dir():
                own[folder] = "/".join(inside.parts)
    return own


def top_level_code(snapshot: Snapshot) -> list[str]:
    """Packages and modules that are not inside a package."""
    packages = {posixpath.dirname(it) for it in snapshot.paths if it.endswith("/__init__.py")}
    modules = (it for it in snapshot.paths if it.endswith(".py") and it != "__init__.py")
    return [
        path
        for path in (*sorted(packages), *modules)
        if not any(str(parent) in packages for parent in Path(path).parents)
        and path not in _NOT_INSTALLED
    ]


def _is_same_code(snapshot: Snapshot, copy: InstalledCopy) -> bool:
    """Whether it is this project's code. Outside the usual folders, a name is no proof."""
    if copy.location.resolve() == snapshot.root / copy.source:
        return False  # the repository itself, seen from a folder above it
    if copy.import_folder in _USUAL_FOLDERS:
        return True
    if posixpath.basename(copy.source) in _NOT_INSTALLED:
        return False
    shared = total = 0
    for path in snapshot.paths:
        if path.endswith(".py") and f"{path}/".startswith(f"{copy.source}/"):
            lines = set((snapshot.read(path) or b"").splitlines())
            twin = copy.location / os.path.relpath(path, copy.source)
            total += len(lines)
            shared += len(lines & set(twin.read_bytes().splitlines())) if twin.is_file() else 0
    return shared > total / 2


def _built_files(snapshot: Snapshot, copy: InstalledCopy) -> Iterator[tuple[str, Path]]:
    """Extensions and version files that only `copy` has. Other modules may be deleted ones."""
    for pattern in _BUILT:
        for file in copy.location.rglob(pattern):
            path = f"{copy.source}/{file.relative_to(copy.location)}"
            compiled_source = posixpath.join(posixpath.dirname(path), file.name.split(".")[0])
            taken = any((snapshot.tree / it).exists() for it in (path, f"{compiled_source}.py"))
            if not taken and not any(map(is_leftover, path.split("/"))):
                yield path, file
