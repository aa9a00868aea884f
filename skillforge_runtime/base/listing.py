"""Listing the files of a repository without git."""

import os
from collections.abc import Callable, Iterator

_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def is_environment(folder: str | os.PathLike[str]) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in _ENVIRONMENT_MARKS)


def walk(
    root: str | os.PathLike[str],
    keep: Callable[[str], object],
    *,
    start: str = "",
    max_folders: int | None = None,
) -> Iterator[str]:
    """Paths from the root, shallowest first, outside virtual environments. Links are not entered.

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
