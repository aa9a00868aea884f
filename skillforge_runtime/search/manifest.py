"""Whether the stored index is current. Light to import: every hook process starts here.

`index/manifest.json` names one immutable folder beside it, an edition. Replacing the manifest
switches all readers to a new edition at once.
"""

import os
import zlib

from skillforge_runtime.base.fast_json import read_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from skillforge_runtime.search.bm25 import TextSearch

# Raise it when the files, the fields or the splitting of words change.
INDEX_FORMAT = 2


class IndexState:
    """One look at a store, made when first needed and shared by the steps of a hook process."""

    def __init__(self, store: str) -> None:
        self.store = store
        self.text_search: TextSearch | None = None  # of the current edition, once opened
        self._result: tuple[list[int], dict[str, Any] | None] | None = None

    def result(self) -> "tuple[list[int], dict[str, Any] | None]":
        """The signature of the skill files, and the manifest if it is current."""
        if self._result is None:
            signature = skills_signature(self.store)
            self._result = signature, current_manifest(self.store, signature)
        return self._result


def manifest_path(store: str) -> str:
    return os.path.join(store, "index", "manifest.json")


def skills_signature(store: str) -> list[int]:
    return signature_of(os.path.join(store, "skills"))


def signature_of(folder: str) -> list[int]:
    """The number of files under a folder, their bytes, and a checksum of their names and times."""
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


def current_manifest(store: str, signature: list[int]) -> "dict[str, Any] | None":
    """The manifest, if it describes these skill files and its edition is as it was written."""
    try:
        manifest: dict[str, Any] = read_json(manifest_path(store))
        if manifest["format"] != INDEX_FORMAT or manifest["skills"] != signature:
            return None
        intact = signature_of(generation_path(store, manifest)) == manifest["files"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return manifest if intact else None


def generation_path(store: str, manifest: "dict[str, Any]") -> str:
    return os.path.join(store, "index", manifest["edition"])
