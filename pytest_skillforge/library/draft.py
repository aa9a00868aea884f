"""`skills/` in memory: change `skills` and `deleted`, then write only the files that differ."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, prune, write_atomically
from pytest_skillforge.library.toml_blocks import HEAD, block_for
from pytest_skillforge.library.written_list import (
    WRITTEN_LIST,
    WrittenSkill,
    read_written_list,
    written_list_text,
)
from skillforge_runtime.skills import Skill, SkillBlock, SkillFile, skill_file_for, skills_in


class LibraryDraft:
    def __init__(self, folder: Path, files: Sequence[SkillFile]) -> None:
        self._folder = folder
        self._files = {file.path: file for file in files}
        skills, self.problems = skills_in(files)
        for problem in self.problems:
            if problem.newer:
                raise SkillForgeError(
                    f"{problem.path} {problem.message}.",
                    "Upgrade SkillForge. The file was left as it is.",
                )
        self._faulty = {problem.path for problem in self.problems}
        self._blocks: dict[str, tuple[str, SkillBlock]] = {
            block.skill.id: (file.path, block) for file in reversed(files) for block in file.blocks
        }
        self._written = read_written_list(folder / WRITTEN_LIST)
        self.skills = {skill.id: skill for skill in skills}
        self.deleted = {
            id: entry
            for id, entry in self._written.items()
            if id not in self.skills and not entry.is_retired
        }

    def file_of(self, skill: Skill) -> str:
        """A block stays where a person put it, until its entity changes."""
        path, block = self._blocks.get(skill.id, ("", None))
        if block and block.skill.entity == skill.entity:
            return path
        return skill_file_for(self._folder, skill.entity.path)

    def can_change(self, skill: Skill) -> bool:
        """A file with a mistake in it is left exactly as it is, for a person to fix."""
        home, _ = self._blocks.get(skill.id, ("", None))
        return not self._faulty or self._faulty.isdisjoint((home, self.file_of(skill)))

    def entry_of(self, skill: Skill) -> WrittenSkill:
        """For an edited skill, with the checksum of the text that was replaced."""
        entry, known = WrittenSkill.of(skill), self._written.get(skill.id)
        if skill.edited and known and not known.is_retired:
            return entry._replace(text_checksum=known.text_checksum)
        return entry

    def write(self) -> bool:
        """Whether any skill changed. A kill at any point makes nothing look deleted by a person."""
        wanted: dict[str, dict[str, Skill]] = defaultdict(dict)
        for skill in self.skills.values():
            wanted[self.file_of(skill)][skill.id] = skill
        changed = [
            path
            for path in sorted({*wanted, *self._files} - self._faulty)
            if wanted[path] != self._skills_on_disk(path)
        ]
        entries = self.deleted | {id: self.entry_of(skill) for id, skill in self.skills.items()}
        retired = {id: it.retired() for id, it in self._written.items() if id not in entries}
        self._write_list(self._written | retired)
        # Files that gain a skill come first, so that one on the move is never in no file.
        changed.sort(key=lambda path: wanted[path].keys() <= self._skills_on_disk(path).keys())
        for path in changed:
            self._write_file(path, wanted[path])
        self._write_list(retired | entries)
        return bool(changed)

    def _skills_on_disk(self, path: str) -> dict[str, Skill]:
        blocks = self._files[path].blocks if path in self._files else ()
        return {block.skill.id: block.skill for block in blocks}

    def _write_list(self, entries: dict[str, WrittenSkill]) -> None:
        if entries != self._written:
            write_atomically(self._folder / WRITTEN_LIST, written_list_text(entries).encode())
            self._written = entries

    def _write_file(self, path: str, skills: Mapping[str, Skill]) -> None:
        if not Path(path).parent.resolve().is_relative_to(self._folder.resolve()):
            raise SkillForgeError(
                f"{Path(path).parent} leads out of {self._folder}.", "Remove the link."
            )
        head = self._files[path].head if path in self._files else ""
        if not head.strip():
            head = HEAD
        if not skills and head.strip() == HEAD.strip():
            prune(Path(path), self._folder)
            return
        blocks = [
            block_for(skill, self._blocks.get(skill.id, ("", None))[1])
            for skill in sorted(skills.values(), key=reading_order)
        ]
        text = "\n\n".join(piece.strip("\n") for piece in (head, *blocks)) + "\n"
        write_atomically(Path(path), text.encode())


def reading_order(skill: Skill) -> tuple[str, ...]:
    return (
        skill.entity.path,
        skill.entity.name,
        skill.kind,
        skill.origin,
        skill.model or "",
        skill.id,
    )
