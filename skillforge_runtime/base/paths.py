"""Finding a repository and its store, and listing and reading files. Light to import."""

import os
from _collections_abc import Callable, Iterator

STORE_FOLDER = ".skillforge"
LOG_NAME = "hook.log"
NOT_SOURCE = frozenset({"__pycache__", "node_modules", "site-packages"})  # folders, at any depth
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_IGNORE = "*\n!.gitignore\n!skills/\n!skills/**\n"
_ROOT_MARKERS = (STORE_FOLDER, ".git", "pyproject.toml", "setup.py", "setup.cfg")
# Only where none of the above is found, so that a front end in a subfolder shares the store.
_OTHER_ROOT_MARKERS = ("go.work", "go.mod", "package.json")


def find_root(start: str | os.PathLike[str]) -> str:
    """The nearest folder at or above `start` that holds a store or a project, else `start`."""
    origin = os.path.realpath(start)
    return _nearest(origin, _ROOT_MARKERS) or _nearest(origin, _OTHER_ROOT_MARKERS) or origin


def _nearest(folder: str, names: tuple[str, ...]) -> str | None:
    while not any(os.path.exists(os.path.join(folder, name)) for name in names):
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return None
    return folder


def main_checkout(folder: str | os.PathLike[str]) -> str | None:
    """For a folder of a linked git worktree, the same folder in the main checkout."""
    return _worktree(os.path.realpath(folder))[0] or None


def _worktree(folder: str) -> tuple[str, str]:
    """The folder's twin in the main checkout, and a store for it in the worktree's git folder."""
    top = _nearest(folder, (".git",))
    if not (top and (pointer := read_file(os.path.join(top, ".git")))):
        return "", ""
    own = os.path.join(top, os.fsdecode(pointer).removeprefix("gitdir:").strip())
    common = read_file(os.path.join(own, "commondir"))  # a submodule has none
    main, name = os.path.split(os.path.realpath(f"{own}/{os.fsdecode(common or b'').strip()}"))
    if not common or name != ".git":
        return "", ""
    inside = os.path.relpath(folder, top)
    store = os.path.realpath(os.path.join(own, "skillforge", inside, STORE_FOLDER))
    return os.path.normpath(os.path.join(main, inside)), store


def stores_of(root: str) -> list[str]:
    """Where a hook may keep its files for this checkout."""
    return [os.path.join(root, STORE_FOLDER), *filter(None, _worktree(root)[1:])]


def main_store(root: str, store: str) -> str | None:
    """The main checkout's store, whose caches a worktree starts from. Not for a moved store."""
    main, hidden = _worktree(root)
    if not main or store not in (os.path.join(root, STORE_FOLDER), hidden):
        return None
    return os.path.join(main, STORE_FOLDER)


def store_holding(name: str, root: str, store: str) -> str | None:
    """`store` if it has this file, else the main checkout's if that has."""
    if os.path.exists(os.path.join(store, name)):
        return store
    main = main_store(root, store)
    return main if main and os.path.exists(os.path.join(main, name)) else None


def store_for_hook(root: str) -> str:
    """`SKILLFORGE_STORE` moves it for an agent whose hook one cannot pass arguments to.

    A worktree with no skills of its own gets the main checkout's, through a store in its git
    folder: that leaves `git status` clean, and goes when the worktree does.
    """
    store = os.path.join(root, STORE_FOLDER)
    if (moved := os.environ.get("SKILLFORGE_STORE")) or os.path.isdir(f"{store}/skills"):
        return moved or store
    main, hidden = _worktree(root)
    theirs = os.path.join(main, STORE_FOLDER)
    if not (main and os.path.isdir(f"{theirs}/skills" if os.path.isdir(store) else theirs)):
        return store
    for name in ("provenance", "skills"):
        if not os.path.lexists(link := os.path.join(hidden, name)):
            try:
                os.makedirs(hidden, exist_ok=True)
                # Relative, so that it survives a move of the repository.
                os.symlink(os.path.relpath(os.path.join(theirs, name), hidden), link)
            except FileExistsError:
                continue
            except OSError:
                return store
    return hidden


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
