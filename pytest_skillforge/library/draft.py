"""`skills/`, or a part, in memory: change `skills` and `deleted`, then write only what differs."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, prune, write_atomically
from pytest_skillforge.library.format_1_migration import SHARED_LIST, news_in_shared_list
from pytest_skillforge.library.toml_blocks import HEAD, block_for, committed, head_for
from pytest_skillforge.library.written_list import (
    WrittenSkill,
    listed_sources,
    read_written_list,
    written_list_for,
    written_list_text,
)
from skillforge_runtime.skills import (
    FORMAT,
    PROVENANCE_FORMAT,
    Problem,
    Provenance,
    Skill,
    SkillBlock,
    SkillFile,
    checksum,
    load_skill_file,
    provenance_path,
    read_provenance,
    repeated_id,
    skill_file_for,
    skill_file_paths,
    source_of,
)
from skillforge_runtime.syntax import digest_of

Entries = dict[str, WrittenSkill]


class LibraryDraft:
    """Starts empty. Files are known by the path of the source that they are for."""

    def __init__(self, folder: Path, parsed: dict[str, tuple[bytes, SkillFile]]) -> None:
        self.skills: dict[str, Skill] = {}
        self.deleted: Entries = {}
        self.problems: list[Problem] = []
        self._folder = folder
        self._parsed = parsed
        self._files: dict[str, SkillFile] = {}
        self._faulty: set[str] = set()
        self._blocks: dict[str, tuple[str, SkillBlock]] = {}
        self._provenance: dict[str, Provenance] = {}
        self._lists: dict[str, Entries] = {}  # as they are on disk
        self._written: Entries = {}

    def load_all(self) -> None:
        self.load(source_of(self._folder, path) for path in skill_file_paths(self._folder))
        self.load(listed_sources(self._folder))
        if (self._folder / SHARED_LIST).exists():
            news = news_in_shared_list(self._folder, self._written)
            self.load(entry.entity.path for entry in news.values())
            for id, entry in news.items():
                if not entry.is_retired or id in self._written:
                    self._note(id, entry)

    def load(self, sources: Iterable[str]) -> None:
        new = [source for source in dict.fromkeys(sources) if source not in self._files]
        for source in new:
            self._load_file(source)
        for source in new:
            path = written_list_for(self._folder, source)
            self._lists[source] = read_written_list(path, source, newest=FORMAT)
            for id, entry in self._lists[source].items():
                self._note(id, entry)
        if new:  # a person may put a block in any file
            self.load(it.skill.entity.path for name in new for it in self._files[name].blocks)

    def sources(self) -> dict[str, str]:
        """Where each skill is, or was before a person deleted it."""
        places = {id: entry.entity.path for id, entry in self.deleted.items()}
        return places | {id: self._source_for(it) for id, it in self.skills.items()}

    def file_of(self, skill: Skill) -> str:
        return skill_file_for(self._folder, self._source_for(skill))

    def can_change(self, skill: Skill) -> bool:
        """A file with a mistake in it is left exactly as it is, for a person to fix."""
        self.load([skill.entity.path])
        home, _ = self._blocks.get(skill.id, ("", None))
        return self._faulty.isdisjoint((home, self._source_for(skill)))

    def entry_of(self, skill: Skill) -> WrittenSkill:
        """For an edited skill, with the checksum of the text that was replaced."""
        entry, known = WrittenSkill.of(skill), self._written.get(skill.id)
        if skill.edited and known and not known.is_retired:
            return entry._replace(text_checksum=known.text_checksum)
        return entry

    def write(self) -> None:
        """A kill at any point loses nothing, and makes nothing look deleted by a person."""
        self.load([it.entity.path for it in self.skills.values()])
        self.load([it.entity.path for it in self.deleted.values()])
        wanted: dict[str, dict[str, Skill]] = {source: {} for source in self._files}
        for skill in self.skills.values():
            wanted[self._source_for(skill)][skill.id] = committed(skill)
            self._write_provenance(skill)
        entries = self.deleted.copy()
        for id, skill in self.skills.items():
            entry = self.entry_of(skill)
            entries[id] = entry._replace(fingerprint=digest_of(entry.fingerprint))
        retired = {id: it.retired() for id, it in self._written.items() if id not in entries}
        self._write_lists(retired | self.deleted, keeping_the_rest=True)
        changed = [
            source
            for source in sorted(wanted.keys() - self._faulty)
            if wanted[source] != self._on_disk(source) or self._files[source].format < FORMAT
        ]
        # Files that gain a skill come first, so that one on the move is never in no file.
        changed.sort(key=lambda source: wanted[source].keys() <= self._on_disk(source).keys())
        for source in changed:
            self._write_file(source, wanted[source])
        marks = {id: it for id, it in retired.items() if not self._was_filler(id)}
        self._write_lists(marks | entries, keeping_the_rest=False)

    def _load_file(self, source: str) -> None:
        file = load_skill_file(skill_file_for(self._folder, source), self._parsed)
        self._files[source] = file
        problems = list(file.problems)
        if problems and problems[0].newer:
            raise SkillForgeError(
                f"{file.path} {problems[0].message}.",
                "Upgrade SkillForge. The file was left as it is.",
            )
        for block in file.blocks:
            if (id := block.skill.id) in self._blocks:
                problems.append(repeated_id(file, block))
                continue
            self._blocks[id] = source, block
            self._provenance[id] = read_provenance(self._folder, id)
            self.skills[id] = self._provenance[id].added_to(block.skill)
            self.deleted.pop(id, None)
        if problems:
            self.problems += problems
            self._faulty.add(source)

    def _note(self, id: str, entry: WrittenSkill) -> None:
        if entry.is_retired and id in self._written and entry.entity != self._written[id].entity:
            return  # an old mark from before the code moved
        self._written[id] = entry
        if entry.is_retired:
            self.deleted.pop(id, None)
        elif id not in self._blocks:
            self.deleted[id] = entry

    def _source_for(self, skill: Skill) -> str:
        """A block stays where a person put it, until its entity changes."""
        source, block = self._blocks.get(skill.id, ("", None))
        return source if block and block.skill.entity == skill.entity else skill.entity.path

    def _on_disk(self, source: str) -> dict[str, Skill]:
        return {block.skill.id: block.skill for block in self._files[source].blocks}

    def _was_filler(self, id: str) -> bool:
        """Format 1 had a measured skill for nearly every function: too many to leave marks for."""
        _, block = self._blocks.get(id, ("", None))
        return block is not None and block.skill.origin == "measured" and not block.skill.evidence

    def _write_provenance(self, skill: Skill) -> None:
        source, known = self._source_for(skill), self._provenance.get(skill.id, Provenance())
        record = Provenance(source, checksum(skill.text), skill.commit or "", skill.terms)
        if not (record.commit or record.terms):  # what is known may be another branch's
            record = known._replace(source=source)
        if record != known:
            body = json.dumps({"format": PROVENANCE_FORMAT, "record": record._asdict()})
            write_atomically(Path(provenance_path(self._folder, skill.id)), body.encode())

    def _write_lists(self, entries: Entries, *, keeping_the_rest: bool) -> None:
        lists: dict[str, Entries] = defaultdict(dict)
        for id, entry in entries.items():
            lists[entry.entity.path][id] = entry
        for source, old in self._lists.items():
            new = old | lists[source] if keeping_the_rest else lists[source]
            if all(entry.is_retired for entry in new.values()):
                new = {}
            if new != old:
                path = written_list_for(self._folder, source)
                self._put(path, written_list_text(new) if new else "")
                self._lists[source] = new

    def _write_file(self, source: str, skills: Mapping[str, Skill]) -> None:
        file = self._files[source]
        head = head_for(file.head)
        blocks = [
            block_for(skill, self._blocks.get(skill.id, ("", None))[1])
            for skill in sorted(skills.values(), key=reading_order)
        ]
        text = "\n\n".join(piece.strip("\n") for piece in (head, *blocks)) + "\n"
        self._put(Path(file.path), "" if text == HEAD else text)

    def _put(self, path: Path, text: str) -> None:
        """No text removes the file."""
        if not Path(os.path.realpath(path.parent)).is_relative_to(self._folder.resolve()):
            raise SkillForgeError(f"{path.parent} leads out of {self._folder}.", "Remove the link.")
        if text:
            write_atomically(path, text.encode())
        else:
            prune(path, self._folder)


def reading_order(skill: Skill) -> tuple[str, ...]:
    return (
        skill.entity.path,
        skill.entity.name,
        skill.kind,
        skill.origin,
        skill.model or "",
        skill.id,
    )
