"""What counts for every test of a package: its binary's files, and what runs before the tests."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence

from ..recording.attribution import SharedContext
from ..recording.external import ExternalRecording, Ran
from ..recording.repository import read_file
from .catalogue import PackageTests
from .functions import functions_in, text_of
from .packages import Package


def share(
    recording: ExternalRecording,
    catalogue: PackageTests,
    linked: Sequence[Package],
    before: Mapping[str, set[int]],
) -> SharedContext:
    """`before` ran in a process with no test: initialisation, and TestMain if there is one."""
    package, root = catalogue.package, recording.repository.root
    compiled = [*package.tests, *(path for it in linked for path in it.sources)]
    data = [*package.test_data, *(path for it in linked for path in it.data)]
    set_up = {}
    if catalogue.has_main:  # what it reads before the tests start is in no log
        data += _files_in(root, posixpath.join(package.folder, "testdata"))
        set_up = {path: lines - _init_lines(root, path) for path, lines in before.items()}
    at_start = {path: {1, *before.get(path, ())} - set_up.get(path, set()) for path in compiled}
    recording.loaded(Ran(at_start))
    # A new file may join a package, or match a pattern of go:embed.
    folders = {it.folder for it in linked}
    for path in data:
        while (path := posixpath.dirname(path)) not in folders and path:
            folders.add(path)
    lines = {path: it for path, it in set_up.items() if it}
    return recording.share(Ran(lines, data, folders, compiled))


def _init_lines(root: str, path: str) -> set[int]:
    functions = functions_in(text_of(read_file(f"{root}/{path}")))
    return {line for it in functions if it.kind == "init" for line in it.lines}


def _files_in(root: str, folder: str) -> Iterator[str]:
    for place, _, names in os.walk(os.path.join(root, folder)):
        yield from (os.path.relpath(os.path.join(place, it), root) for it in names)
