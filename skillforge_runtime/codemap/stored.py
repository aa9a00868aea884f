"""The map on disk, and whether it is current. Light to import.

As in `index/`, `map/manifest.json` names one immutable generation beside it.
"""

import os
import time
import zlib
from _collections_abc import Iterable

from skillforge_runtime.base.fast_json import read_json
from skillforge_runtime.search.manifest import Manifest, signature_of

# Raise it when the files, the fields or the splitting of words change.
MAP_FORMAT = 3
_TRUSTED_SECONDS = 60  # for a map with too many files to look at for each task


def prepare_folder(store: str) -> str:
    """It ignores itself, so that a search leaves nothing for git to show."""
    folder = os.path.join(store, "map")
    if os.path.islink(folder):  # publishing clears it, which must not reach beyond the store
        raise PermissionError(f"{folder} is a link")
    os.makedirs(folder, exist_ok=True)
    if not os.path.lexists(ignore := os.path.join(folder, ".gitignore")):
        with open(ignore, "w", encoding="utf-8") as file:
            file.write("*\n")
    return folder


def manifest_of(store: str) -> str:
    return os.path.join(store, "map", "manifest.json")


def generation_of(store: str, manifest: Manifest) -> str:
    return os.path.join(store, "map", manifest["edition"])


def read_manifest(store: str) -> Manifest | None:
    """None unless its generation is as it was written: tantivy dies of a truncated file."""
    try:
        manifest: Manifest = read_json(manifest_of(store))
        if manifest["format"] != MAP_FORMAT or not manifest.keys() >= {"watched", "stamp"}:
            return None
        intact = signature_of(generation_of(store, manifest)) == manifest["files"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return manifest if intact else None


def stamp_of(root: str, store: str, watched: Iterable[str]) -> list[int]:
    """It changes with any of these files, the entries of these folders, or a skill."""
    stamps = []
    for path in watched:
        try:
            status = os.stat(f"{root}/{path}")
            stamps.append(f"{status.st_size} {status.st_mtime_ns} {status.st_ino}")
        except OSError:
            stamps.append("")
    return [zlib.crc32("\n".join(stamps).encode()), *signature_of(store, "skills")]


def may_be_outdated(root: str, store: str, manifest: Manifest) -> bool:
    if manifest["watched"]:
        return bool(stamp_of(root, store, manifest["watched"]) != manifest["stamp"])
    return not 0 <= time.time() - os.stat(manifest_of(store)).st_mtime < _TRUSTED_SECONDS
