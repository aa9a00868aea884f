"""Finding a repository and its store, and listing and reading files. Light to import."""

import os
from _collections_abc import Callable, Iterator

STORE_FOLDER = ".skillforge"
NOT_SOURCE = frozenset({"__pycache__", "node_modules", "site-packages"})  # folders, at any depth
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_IGNORE = "*\n!.gitignore\n!skills/\n!skills/**\n"
_ROOT_MARKERS = (STORE_FOLDER, ".git", "pyproject.toml", "setup.py", "setup.cfg")


def find_root(start: str | os.PathLike[str]) -> str:
    """The nearest folder at or above `start` that holds a store or a project, else `start`."""
    folder = origin = os.path.realpath(start)
    while not any(os.path.exists(os.path.join(folder, name)) for name in _ROOT_MARKERS):
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return origin
    return folder


def store_for_hook(root: str) -> str:
    """`SKILLFORGE_STORE` moves it for an agent whose hook one cannot pass arguments to."""
    return os.environ.get("SKILLFORGE_STORE") or os.path.join(root, STORE_FOLDER)


def prepare_store(folder: str | os.PathLike[str]) -> None:
    """Create the store, with everything but `skills/` ignored by git."""
    os.makedirs(folder, exist_ok=True)
    ignore = os.path.join(folder, ".gitignore")
    if not os.path.exists(ignore) or not os.path.getsize(ignore):
        with open(ignore, "w", encoding="utf-8") as file:
            file.write(_IGNORE)


def read_file(path: str, max_size: float = float("inf")) -> bytes | None:
    """The content, or None for a file that is unreadable, too large or not a regular file."""
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= max_size:
            with open(path, "rb") as file:
                return file.read()
    except OSError:
        pass
    return None


def open_no_link(path: str, flags: int) -> int:
    """An `opener` for `open` that refuses a symbolic link, which could lead out of the store."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0), 0o666)


def is_environment(folder: str | os.PathLike[str]) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in _ENVIRONMENT_MARKS)


def walk(
    root: str | os.PathLike[str],
    keep: Callable[[str], object],
    *,
    start: str = "",
    max_folders: int | None = None,
) -> Iterator[str]:
    """List files from the root, shallowest first, skipping environments and linked folders.

    `keep` is asked of each file, and of each folder with a `/` at its end.
    """
    folders = [start]
    for visited, folder in enumerate(folders):
        if visited == max_folders:
            return
        try:
            with os.scandir(os.path.join(root, folder)) as listing:
                names = sorted(it.name + "/" * it.is_dir(follow_symlinks=False) for it in listing)
        except OSError:
            continue
        for path in filter(keep, (folder + name for name in names)):
            if not path.endswith("/"):
                yield path
            elif not is_environment(os.path.join(root, path)):
                folders.append(path)
