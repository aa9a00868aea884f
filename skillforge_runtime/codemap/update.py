"""Updating the code map, file by file. The hook runs this module as a background process."""

import contextlib
import os
import posixpath
import shutil
import sys
from collections import defaultdict
from functools import cached_property

from skillforge_runtime.base.fast_json import dumps, read_json
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.base.locks import FileLock
from skillforge_runtime.base.paths import main_store, read_file, store_holding
from skillforge_runtime.codemap.documents import FileFacts, MapWriter
from skillforge_runtime.codemap.listing import own_files, sources_among
from skillforge_runtime.codemap.pointer import checksum_of
from skillforge_runtime.codemap.ranking import MapSearch
from skillforge_runtime.codemap.stored import (
    MAP_FORMAT,
    generation_of,
    manifest_of,
    prepare_folder,
    read_manifest,
    stamp_of,
)
from skillforge_runtime.codemap.tests_by_entity import read_traced
from skillforge_runtime.search.index import SkillIndex
from skillforge_runtime.search.manifest import Manifest, is_failure, signature_of

# Source of this size is mapped in about a second.
_BYTES_AT_ONCE = 1_000_000
_MOST_WATCHED = 200  # files and folders: looking at these takes under a millisecond
_PATIENCE = 600


class TooSlow(Exception):
    """The work would hold up a host."""


class MapContents:
    """What the map should hold. With no store: from source alone."""

    def __init__(self, root: str, store: str | None) -> None:
        self._root, self._store = root, store
        paths = [it for it in own_files(root) if not it.startswith(".skillforge/")]
        self._sources = sources_among(root, paths)
        rules = [
            it for it in paths if it.endswith((".gitignore", ".gitattributes", "project.toml"))
        ]
        folders = {""}
        for folder in paths:
            while (folder := posixpath.dirname(folder)) not in folders:
                folders.add(folder)
        watched = [*self._sources, *rules, *sorted(folders)]
        self.watched = watched if len(watched) <= _MOST_WATCHED else []
        # Taken before the files are read, so that an edit made meanwhile outdates the map.
        self.stamp = stamp_of(root, store, self.watched) if store else []

    @cached_property
    def files(self) -> dict[str, FileFacts]:
        files: dict[str, FileFacts] = defaultdict(lambda: FileFacts(b"", {}, {}))
        traced = self._store and store_holding("map/traced.json", self._root, self._store)
        tests, left_out = read_traced(traced) if traced else ({}, [])
        for entity, how in tests.items():
            files[EntityId(entity).path].tests[EntityId(entity).name] = how
        if self._store and os.path.isdir(os.path.join(self._store, "skills")):
            skills = SkillIndex.at(self._store, self._root).read(lambda it: it.every_local_skill())
            for skill in (it for it in skills if it.evidence):
                notes = files[skill.entity.path].notes
                notes[skill.entity.name] = f"{notes.get(skill.entity.name, '')} {skill.text}"
        return {
            path: files[path]._replace(content=read_file(os.path.join(self._root, path)) or b"")
            for path in sorted({*self._sources} - {*left_out})
        }

    def write(self, writer: MapWriter, paths: list[str]) -> MapSearch:
        for path in paths:
            writer.replace(path, self.files.get(path))
        return writer.commit()

    def check_quick(self, paths: list[str]) -> None:
        if sum(len(self.files[it].content) for it in paths if it in self.files) > _BYTES_AT_ONCE:
            raise TooSlow


def map_in_memory(root: str, store: str | None, *, hurry: bool) -> MapSearch:
    contents = MapContents(root, store)
    if hurry:
        contents.check_quick(list(contents.files))
    return contents.write(MapWriter(None), list(contents.files))


def update_map(root: str, store: str, *, hurry: bool, damaged: bool = False) -> Manifest:
    """Raises OSError or ValueError where it cannot write, and `TooSlow` only in a hurry."""
    with contextlib.ExitStack() as held:
        lock = FileLock(os.path.join(prepare_folder(store), "lock"), 1 if hurry else _PATIENCE)
        try:
            held.enter_context(lock)
        except TimeoutError:
            if hurry:
                raise TooSlow from None
            raise
        contents = MapContents(root, store)
        if not damaged and (old := read_manifest(store) or _from_main_checkout(root, store)):
            try:
                return _publish(store, contents, old, hurry)
            except BaseException as error:
                if isinstance(error, TooSlow) or not is_failure(error):
                    raise
        with contextlib.suppress(FileNotFoundError):
            os.remove(manifest_of(store))  # so that a builder in the background starts afresh too
        return _publish(store, contents, None, hurry)


def _from_main_checkout(root: str, store: str) -> Manifest | None:
    """A worktree's first generation, so that only the files that differ are mapped."""
    if not ((main := main_store(root, store)) and (theirs := read_manifest(main))):
        return None
    manifest = theirs | {"edition": os.urandom(8).hex()}
    old, new = generation_of(main, theirs), generation_of(store, manifest)
    try:
        os.mkdir(new)
        _share(old, new)
        shutil.copyfile(os.path.join(old, "sources"), os.path.join(new, "sources"))
    except OSError:  # as when the main checkout replaces its map meanwhile
        return None
    return manifest | {"files": signature_of(new)}


def _publish(store: str, contents: MapContents, old: Manifest | None, hurry: bool) -> Manifest:
    known = read_json(os.path.join(generation_of(store, old), "sources")) if old else {}
    wanted = {
        path: f"{checksum_of(it.content)} {checksum_of(dumps([it.tests, it.notes]).encode())}"
        for path, it in contents.files.items()
    }
    changed = sorted(it for it in {*known, *wanted} if known.get(it) != wanted.get(it))
    if hurry:
        contents.check_quick(changed)
    manifest = (old or {}) | {"format": MAP_FORMAT, "watched": contents.watched}
    manifest["stamp"] = contents.stamp
    try:
        if changed or not old:
            manifest["edition"] = os.urandom(8).hex()
            os.mkdir(folder := generation_of(store, manifest))
            if old:
                _share(generation_of(store, old), folder)
            contents.write(MapWriter(folder), changed)
            _write_json(os.path.join(folder, "sources"), wanted)
            manifest["files"] = signature_of(folder)
        partial = os.path.join(generation_of(store, manifest), "manifest.part")
        _write_json(partial, manifest)
        os.replace(partial, manifest_of(store))
    finally:
        current = (read_manifest(store) or {}).get("edition")
        with os.scandir(os.path.join(store, "map")) as entries:
            for entry in entries:
                if entry.name != current and entry.is_dir(follow_symlinks=False):
                    shutil.rmtree(entry.path, ignore_errors=True)
    return manifest


def _share(old: str, new: str) -> None:
    """Tantivy replaces files and never edits one, so two generations can hold the same ones."""
    for name in os.listdir(old):
        if name != "sources" and not name.endswith((".lock", ".part")):
            try:
                os.link(os.path.join(old, name), os.path.join(new, name))
            except OSError:
                shutil.copyfile(os.path.join(old, name), os.path.join(new, name))


def _write_json(path: str, value: object) -> None:
    with open(path, "wb") as file:
        file.write(dumps(value).encode())


if __name__ == "__main__" and os.path.isdir(sys.argv[2]):
    update_map(sys.argv[1], sys.argv[2], hurry=False)
