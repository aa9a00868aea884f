"""Files of the snapshot that would show an agent a changed file as it was."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from pytest_skillforge.repo import Changes, Snapshot, is_leftover
from skillforge_runtime.syntax import SCRIPT_EXTENSIONS, source_file, syntax_of

_OUTPUT_FOLDERS = {"dist", "build", "out", "esm", "cjs", "umd"}
_NOT_OURS = {"vendor", "third_party", "test", "tests", "__tests__", "fixtures", "testdata"}
_SHORTEST_NAME = 4

_Read = Callable[[str], bytes | None]


def files_revealing_originals(snapshot: Snapshot, start: Changes) -> Iterator[str]:
    """Backups, builds, bytecode and source maps."""
    by_stem: dict[str, list[str]] = {}  # a later base commit changes hundreds of files
    for path in snapshot.paths:
        by_stem.setdefault(_stem_of(path), []).append(path)
    read = cache(snapshot.read)
    for changed in start:
        if (original := snapshot.read(changed)) and syntax_of(changed).comment:
            yield from _copies(read, changed, original, by_stem.get(_stem_of(changed), ()))
            if changed.endswith(SCRIPT_EXTENSIONS):
                yield from _bundles(snapshot, read, changed, original)


def _copies(read: _Read, changed: str, original: bytes, paths: Iterable[str]) -> Iterator[str]:
    name = posixpath.basename(changed)
    stem = posixpath.splitext(name)[0] + "."
    for path in paths:
        other = posixpath.basename(path)
        if other == name:
            if path != changed and path.startswith("build/"):
                yield path
        elif other.startswith(stem) and (is_leftover(other) or read(path) == original):
            yield path


def _bundles(snapshot: Snapshot, read: _Read, changed: str, original: bytes) -> Iterator[str]:
    """Built files that a source map ties to the changed one, or that name its definitions."""
    stem, extension = posixpath.splitext(changed)
    above, src, below = f"/{stem}".rpartition("/src/")
    in_lib = f"{above}/lib/{below}"[1:] if src else None
    names = {it.id.short_name for it in source_file(changed, original).entities}
    words = [it.encode() for it in names if len(it) >= _SHORTEST_NAME]
    for path in snapshot.paths:
        folders = set(path.split("/")[:-1])
        if (
            path == changed
            or folders & _NOT_OURS
            or not path.endswith((*SCRIPT_EXTENSIONS, ".map"))
        ):
            continue
        content = read(path) or b""
        if path.endswith(".map"):
            if posixpath.basename(changed).encode() + b'"' in content:
                yield from {path, path.removesuffix(".map")} - {changed}
        elif not path.endswith((".d.ts", ".d.mts", ".d.cts")):
            is_emitted = "ts" in extension and path in (f"{stem}.js", f"{stem}.mjs", f"{stem}.cjs")
            is_emitted |= path in snapshot.ignored and _stem_of(path) == _stem_of(changed)
            is_built = bool((folders - set(changed.split("/"))) & _OUTPUT_FOLDERS)
            # `lib` often holds code written by hand, so only the changed file's twin counts there.
            is_built |= posixpath.splitext(path)[0] == in_lib
            if is_emitted or (
                (is_built or syntax_of(path).is_left_out(path, content))
                and any(it in content for it in words)
            ):
                yield path


def _stem_of(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
