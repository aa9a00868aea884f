"""From a shell command or a tool call to the files and lines that it touched."""

from __future__ import annotations

import os

from skillforge_runtime.touches.repo_files import RepoFiles
from skillforge_runtime.touches.touch import Touch, cut, merged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    Folder = str | os.PathLike[str]


def touches_of_command(
    root: Folder, command: str, output: str, cwd: Folder | None = None
) -> list[Touch]:
    """One touch for each file and action: edits, then reads, tracebacks and search hits."""

    def found() -> Iterator[Touch]:
        from skillforge_runtime.touches.commands import touches_of_script

        checkout = RepoFiles(root)
        yield from touches_of_script(checkout, checkout.folder(cwd), command, cut(output))

    return _collected(found())


def touches_of_tool(
    root: Folder,
    name: str,
    arguments: Mapping[str, object],
    output: str,
    cwd: Folder | None = None,
) -> list[Touch]:
    """The same for any tool, which is known by the words in its name and by its arguments."""

    def found() -> Iterator[Touch]:
        from skillforge_runtime.touches.tools import touches_of_call

        checkout = RepoFiles(root)
        yield from touches_of_call(checkout, checkout.folder(cwd), name, arguments, cut(output))

    return _collected(found())


def resolve_path(root: Folder, path: Folder) -> str | None:
    """The path from the root, with `/`, of the repository's file that `path` means."""
    try:
        checkout = RepoFiles(root)
        return checkout.resolve(os.fspath(path), checkout.folder(None))
    except (OSError, TypeError, ValueError):
        return None


def _collected(touches: Iterator[Touch]) -> list[Touch]:
    found: list[Touch] = []
    try:
        for touch in touches:
            found.append(touch)
    except Exception:  # the host goes on, with what was understood so far
        return merged(found)
    return merged(found)
