"""A cache of parse results between hook processes: parsing takes longer than starting up.

`parsed/` in the store has one file for each source file, good for as long as the content stays.
"""

import contextlib
import os
import sys
import zlib
from functools import cached_property
from typing import TYPE_CHECKING, Any

from skillforge_runtime.base.fast_json import dumps, read_json
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.base.paths import open_no_link, read_file
from skillforge_runtime.skills.skill import Freshness, Skill

if TYPE_CHECKING:
    from skillforge_runtime.skills.freshness import FreshnessChecker
    from skillforge_runtime.syntax.protocol import Entity

_FORMAT = 1


class ParseCache:
    """For one process, in which the files are taken not to change. Only "fresh" is remembered."""

    def __init__(self, root: str, store: str) -> None:
        self._root = root
        self._folder = os.path.join(store, "parsed")
        self._records: dict[str, dict[str, Any]] = {}
        self._changed: set[str] = set()

    def check(self, skill: Skill) -> tuple[Freshness, EntityId]:
        path, dotted = skill.entity.path, skill.entity.name
        location = os.path.join(self._root, path)
        content = read_file(location)
        if content is None:
            return self._checker.check(skill)
        fresh, key = self._record(path, content)["fresh"], skill.fingerprint + skill.shared
        if skill.evidence:  # it also rests on the files of its related functions and its test
            dotted, others = skill.id, filter(None, (*skill.related, skill.test))
            files = (read_file(os.path.join(self._root, EntityId(it).path)) for it in others)
            key += "".join(f" {zlib.crc32(it or b'')}" for it in files)
        if fresh.get(dotted) == key:
            return "fresh", skill.entity
        verdict = self._checker.check(skill)
        if verdict == ("fresh", skill.entity) and read_file(location) == content:
            fresh[dotted] = key
            self._changed.add(path)
        return verdict

    def outline(self, path: str, content: bytes) -> "list[Entity]":
        from skillforge_runtime.syntax import syntax_of
        from skillforge_runtime.syntax.protocol import Entity

        record = self._record(path, content)
        if "entities" not in record:
            record["entities"] = syntax_of(path).entities(path, content) or []
            self._changed.add(path)
        return [Entity(EntityId(id), *fields) for id, *fields in record["entities"]]

    def save(self) -> None:
        """Write in place: a reader that meets half a file treats it as missing."""
        with contextlib.suppress(OSError):
            for path in () if os.path.islink(self._folder) else self._changed:
                os.makedirs(self._folder, exist_ok=True)
                with open(self._file(path), "wb", opener=open_no_link) as file:
                    file.write(dumps(self._records[path]).encode())

    @cached_property
    def _checker(self) -> "FreshnessChecker":
        from skillforge_runtime.skills.freshness import FreshnessChecker

        return FreshnessChecker(self._root)

    def _record(self, path: str, content: bytes) -> dict[str, Any]:
        checksums = len(content), zlib.crc32(content), zlib.adler32(content)
        stamp = [_FORMAT, sys.hexversion, path, *checksums]  # what parses depends on the Python
        if self._records.get(path, {}).get("stamp") != stamp:
            self._records[path] = {"stamp": stamp, "fresh": {}}
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
                if (stored := read_json(self._file(path)))["stamp"] == stamp:
                    self._records[path] |= stored
        return self._records[path]

    def _file(self, path: str) -> str:
        return os.path.join(self._folder, f"{zlib.crc32(os.fsencode(path)):08x}.json")
