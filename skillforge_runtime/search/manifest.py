"""Whether the stored index is current. Light to import: every hook process starts here.

`index/manifest.json` names one immutable folder beside it, a generation. Replacing the manifest
switches all readers to a new generation at once.
"""

import os
import zlib

from skillforge_runtime.base.fast_json import read_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from skillforge_runtime.search.bm25 import TextSearch

# Raise it when the files, the fields or the splitting of words change.
INDEX_FORMAT = 3
Manifest = dict[str, "Any"]


class IndexState:
    """One look at a store, made when first needed and shared by the steps of a hook process."""

    def __init__(self, store: str, root: str) -> None:
        self.root = root
        self.store = store
        self.text_search: TextSearch | None = None  # of the current generation, once opened
        self._result: tuple[list[int], Manifest | None] | None = None

    def result(self) -> tuple[list[int], Manifest | None]:
        """The signature of the skill files, and the manifest if it is current."""
        if self._result is None:
            signature = signature_of(self.store, "skills")
            self._result = signature, current_manifest(self.store, signature)
        return self._result


def is_failure(error: BaseException) -> bool:
    """Whether it is a fault, not a request to stop. A tantivy panic is no `Exception`."""
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


def manifest_path(store: str) -> str:
    return os.path.join(store, "index", "manifest.json")


def signature_of(*path: str) -> list[int]:
    """The number of files under a folder, their bytes, and a checksum of their names and times."""
    folder = os.path.join(*path)
    stamps = []
    size = 0
    folders = [folder]
    while folders:
        try:
            with os.scandir(folders.pop()) as listing:
                entries = list(listing)
        except OSError:
            continue
        for entry in entries:
            try:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name != ".written":  # what was deleted is no part of the index
                        folders.append(entry.path)
                elif not entry.name.endswith((".lock", ".part")):
                    status = entry.stat()
                    size += status.st_size
                    name = entry.path[len(folder) :]
                    stamps.append(f"{name} {status.st_size} {status.st_mtime_ns} {status.st_ino}")
            except OSError:
                continue
    checksum = zlib.crc32("\n".join(sorted(stamps)).encode(errors="backslashreplace"))
    return [len(stamps), size, checksum]


def current_manifest(store: str, signature: list[int]) -> Manifest | None:
    """The manifest, if it describes these skill files and its generation is as it was written."""
    try:
        manifest: Manifest = read_json(manifest_path(store))
        if manifest["format"] != INDEX_FORMAT or manifest["skills"] != signature:
            return None
        intact = signature_of(generation_path(store, manifest)) == manifest["files"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return manifest if intact else None


def generation_path(store: str, manifest: Manifest) -> str:
    return os.path.join(store, "index", manifest["edition"])
