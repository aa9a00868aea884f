"""Readers of the index, on disk or in memory. Each sees one fixed state of the skill files."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from skillforge_runtime.base.fast_json import dumps, read_json
from skillforge_runtime.search.manifest import (
    INDEX_FORMAT,
    Manifest,
    generation_path,
    manifest_path,
    signature_of,
)
from skillforge_runtime.skills.skill import Kind, Skill, author_of, pack, unpack

if TYPE_CHECKING:
    from skillforge_runtime.search.bm25 import TextSearch


class IndexReader(ABC):
    """Leaves out disabled skills."""

    models: Sequence[str]  # the authors of learned skills
    problems: Sequence[str]  # what was wrong with the skill files
    paths: Collection[str]  # the files that have local skills

    @abstractmethod
    def local_skills(self, path: str) -> Sequence[Skill]: ...

    def every_local_skill(self) -> list[Skill]:
        return [
            skill for path in self.paths for skill in self.local_skills(path) if not skill.is_copy
        ]

    @property
    @abstractmethod
    def files_by_name(self) -> dict[str, list[str]]:
        """For each top-level class or function with local skills, the files it was in."""

    @property
    @abstractmethod
    def text_search(self) -> "TextSearch": ...


class MemoryReader(IndexReader):
    def __init__(
        self,
        skills: Iterable[Skill],
        problems: Sequence[str] = (),
        by_path: tuple[Kind, ...] = ("local",),
        root: str | None = None,
    ) -> None:
        self.root = root  # where the skills' code is
        self.skills = sorted((s for s in skills if not s.disabled), key=lambda skill: skill.id)
        self.models = sorted({author_of(skill) for skill in self.skills} - {""})
        self.problems = problems
        self._by_path: dict[str, list[Skill]] = {}
        for skill in self.skills:
            if skill.kind in by_path:
                for placed in (skill, *skill.for_members()):
                    self._by_path.setdefault(placed.entity.path, []).append(placed)
        self.paths = self._by_path.keys()

    def local_skills(self, path: str) -> Sequence[Skill]:
        return self._by_path.get(path, ())

    @cached_property
    def files_by_name(self) -> dict[str, list[str]]:
        files_by_name: dict[str, list[str]] = {}
        for path, skills in self._by_path.items():
            for name in {skill.entity.movable_name for skill in skills} - {""}:
                files_by_name.setdefault(name, []).append(path)
        return files_by_name

    @cached_property
    def text_search(self) -> "TextSearch":
        from skillforge_runtime.search.documents import build_text_search

        return build_text_search(self.skills, self.root)


class StoredReader(IndexReader):
    """Reads no more than a call needs: a tool call never loads tantivy."""

    def __init__(self, store: str, manifest: Manifest, opened: "TextSearch | None" = None) -> None:
        self._folder = generation_path(store, manifest)
        self._opened = opened
        self._files = manifest["files"]
        self._extents: dict[str, list[int]] = manifest["paths"]
        self._by_path: dict[str, list[Skill]] = {}
        self.models = manifest["models"]
        self.problems = manifest["problems"]
        self.paths = self._extents.keys()

    def local_skills(self, path: str) -> Sequence[Skill]:
        if path not in self._extents:
            return ()
        if path not in self._by_path:
            start, length = self._extents[path]
            with open(os.path.join(self._folder, "local"), "rb") as file:
                file.seek(start)
                self._by_path[path] = unpack(file.read(length))
        return self._by_path[path]

    @cached_property
    def files_by_name(self) -> dict[str, list[str]]:
        return dict(read_json(os.path.join(self._folder, "homes")))

    @property
    def text_search(self) -> "TextSearch":
        # Tantivy maps its files into memory, where reading a truncated one kills the process.
        if signature_of(self._folder) != self._files:
            raise OSError(f"{self._folder} has changed since it was written")
        if self._opened is None:
            from skillforge_runtime.search.bm25 import TextSearch

            self._opened = TextSearch.open(self._folder)
        return self._opened


class SkillFileReader(MemoryReader):
    """While a large index is being built: local skills, straight from their own skill file."""

    def __init__(self, store: str) -> None:
        super().__init__(())
        self._store = store

    def local_skills(self, path: str) -> Sequence[Skill]:
        from skillforge_runtime.skills.files import read_skill_file, skill_file_for

        skills, _ = read_skill_file(skill_file_for(os.path.join(self._store, "skills"), path))
        return MemoryReader(skills).local_skills(path)


def publish(reader: MemoryReader, store: str, signature: list[int]) -> StoredReader:
    """Write a generation and make it the current one. The caller holds the index's lock."""
    import shutil

    from skillforge_runtime.search.documents import build_text_search

    manifest: Manifest = {
        "format": INDEX_FORMAT,
        "edition": os.urandom(8).hex(),
        "skills": signature,
        "models": reader.models,
        "problems": reader.problems,
        "has_global": any(skill.kind == "global" for skill in reader.skills),
        "paths": {},
    }
    folder = generation_path(store, manifest)
    os.mkdir(folder)
    try:
        build_text_search(reader.skills, reader.root, folder)
        with open(os.path.join(folder, "local"), "wb") as file:
            for path in reader.paths:
                manifest["paths"][path] = [file.tell(), file.write(pack(reader.local_skills(path)))]
        _write_json(os.path.join(folder, "homes"), reader.files_by_name)
        manifest["files"] = signature_of(folder)
        _write_json(os.path.join(folder, "manifest"), manifest)
        os.replace(os.path.join(folder, "manifest"), manifest_path(store))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    with os.scandir(os.path.dirname(folder)) as entries:
        for entry in entries:
            if entry.path != folder and entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry.path, ignore_errors=True)
    return StoredReader(store, manifest)


def _write_json(path: str, value: object) -> None:
    with open(path, "wb") as file:
        file.write(dumps(value).encode())
