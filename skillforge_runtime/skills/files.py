"""Reading `skills/`: one TOML file for each source file, one `[[skill]]` block for each skill.

Blocks are parsed one by one, so a mistake costs the skill that it is in and no other.
"""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from skillforge_runtime.base.text import decode_text
from skillforge_runtime.skills.provenance import read_provenance
from skillforge_runtime.skills.skill import Skill
from skillforge_runtime.skills.validation import InvalidSkill, skill_from

FORMAT = 2
SUFFIX = ".toml"

# Or a mistyped one, which then costs its own block and not the one above.
_HEADER = r"[ \t]*\[\[?[ \t]*[Ss]kills?[ \t]*\]\]?[ \t]*(?:#.*)?"
_CONFLICT = r"(?ms)^<{7}(?: [^\n]*)?$(?:.*?^>{7}(?: [^\n]*)?$)?|^>{7}(?: [^\n]*)?$"


_CONFLICT_ADVICE = "unresolved merge conflict (keep one side's whole block, then run `refresh`)"


class Problem(NamedTuple):
    path: str
    line: int
    message: str
    newer: bool = False  # nothing to fix: a later SkillForge wrote it

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: {self.message}"


class SkillBlock(NamedTuple):
    skill: Skill
    text: str
    line: int


class SkillFile(NamedTuple):
    path: str
    head: str  # what comes before the first block
    blocks: tuple[SkillBlock, ...]
    problems: tuple[Problem, ...]
    format: int = FORMAT


def read_skills(skills_folder: str | os.PathLike[str]) -> tuple[list[Skill], list[Problem]]:
    """Every readable skill, disabled ones included, and what is wrong with the rest."""
    skills, problems = skills_in(map(load_skill_file, skill_file_paths(skills_folder)))
    return [read_provenance(skills_folder, it.id).added_to(it) for it in skills], problems


def read_skill_file(path: str | os.PathLike[str]) -> tuple[list[Skill], list[Problem]]:
    return skills_in([load_skill_file(os.fspath(path))])


def skill_file_for(skills_folder: str | os.PathLike[str], path: str) -> str:
    """Where the skills of a source file are written."""
    return os.path.join(skills_folder, *(path + SUFFIX).split("/"))


def source_of(skills_folder: str | os.PathLike[str], skill_file: str) -> str:
    return os.path.relpath(skill_file, skills_folder).removesuffix(SUFFIX).replace(os.sep, "/")


def skill_file_paths(skills_folder: str | os.PathLike[str]) -> list[str]:
    return sorted(
        os.path.join(folder, name)
        for folder, _, names in os.walk(skills_folder)
        for name in names
        if name.endswith(SUFFIX) and not name.startswith((".#", "._"))  # editors' and macOS's
    )


def skills_in(files: Iterable[SkillFile]) -> tuple[list[Skill], list[Problem]]:
    skills: dict[str, Skill] = {}
    problems: list[Problem] = []
    for file in files:
        problems += file.problems
        for block in file.blocks:
            if skills.setdefault(block.skill.id, block.skill) is not block.skill:
                problems.append(repeated_id(file, block))
    return list(skills.values()), problems


def repeated_id(file: SkillFile, block: SkillBlock) -> Problem:
    message = f"another skill has the id {block.skill.id!r}; remove this one's id line"
    return Problem(file.path, block.line, message)


def load_skill_file(
    path: str, known: dict[str, tuple[bytes, SkillFile]] | None = None
) -> SkillFile:
    """Parse a skill file. `known` caches files between calls, to parse only changed ones."""
    if not os.path.isfile(path):
        return SkillFile(path, "", (), ())
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        return SkillFile(path, "", (), (Problem(path, 1, f"cannot be read: {error.strerror}"),))
    known = {} if known is None else known
    if path not in known or known[path][0] != content:
        known[path] = content, _parse(path, decode_text(content))
    return known[path][1]


def _parse(path: str, text: str) -> SkillFile:
    # Markers inside a multi-line text are valid TOML, so they are looked for first.
    marked = "<<<<<<<" in text or ">>>>>>>" in text
    conflicts = [
        (text.count("\n", 0, found.start()) + 1, text.count("\n", 0, found.end()) + 1)
        for found in (re.finditer(_CONFLICT, text) if marked else ())
    ]
    problems = [Problem(path, first, _CONFLICT_ADVICE) for first, _ in conflicts]
    head, blocks, version = "", [], FORMAT
    for position, (line, piece) in enumerate(_pieces(text)):
        if any(first < line + piece.count("\n") and line <= last for first, last in conflicts):
            continue
        try:
            if position:
                blocks.append(SkillBlock(_skill_in(piece), piece, line))
            elif (version := _format_in(head := piece)) > FORMAT:
                message = f"has format {version}; this SkillForge reads up to {FORMAT}"
                return SkillFile(path, head, (), (Problem(path, 1, message, newer=True),))
        except (InvalidSkill, ValueError, RecursionError) as error:
            offset, message = _locate(error, piece)
            problems.append(Problem(path, line + offset, message))
    return SkillFile(path, head, tuple(blocks), tuple(problems), version)


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """The head and then each block, with its first line. A block owns the comments above it."""
    lines = text.removesuffix("\n").split("\n")
    start = 0
    for number, line in enumerate(lines):
        is_header = "[" in line and re.fullmatch(_HEADER, line)
        if not is_header or _is_quoted(lines[start:number], text):
            continue
        while number > start and lines[number - 1].lstrip().startswith("#"):
            if lines[number - 1].rstrip().endswith(("'''", '"""')):
                break  # the last line of a text
            number -= 1
        yield start + 1, "".join(f"{it}\n" for it in lines[start:number])
        start = number
    yield start + 1, "".join(f"{it}\n" for it in lines[start:])


def _is_quoted(before: list[str], whole: str) -> bool:
    """Whether a header is a line of someone's text, rather than after quotes left open."""
    piece = "\n".join(before)
    if not (piece.count("'''") % 2 or piece.count('"""') % 2):
        return False
    return not _is_toml(piece) and _is_toml(whole)


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _format_in(head: str) -> int:
    values = tomllib.loads(head)
    version = values.pop("format", FORMAT)
    if type(version) is not int or version < 1:
        raise InvalidSkill("format", f"format should be {FORMAT}")
    if values and version <= FORMAT:
        key = next(iter(values))
        raise InvalidSkill(key, f"{key!r} is outside any skill; each starts with a line [[skill]]")
    return version


def _skill_in(block: str) -> Skill:
    values = tomllib.loads(block)
    tables = values.pop("skill", [])
    if values or not isinstance(tables, list) or len(tables) != 1:
        raise InvalidSkill(next(iter(values), "skill"), "each skill starts with a line [[skill]]")
    return skill_from(tables[0])


def _locate(error: Exception, piece: str) -> tuple[int, str]:
    """How many lines into the piece the fault is, and what it is."""
    if isinstance(error, InvalidSkill):
        key = re.search(rf"(?m)^[ \t\[]*{re.escape(error.key)}\b", piece)
        found = key or re.search(_HEADER, piece)
        return piece.count("\n", 0, found.start() if found else 0), str(error)
    message, _, place = str(error).partition(" (at ")
    if line := re.match(r"line (\d+)", place):
        return int(line[1]) - 1, f"not valid TOML: {message}"
    opening = max(piece.rfind("= '''"), piece.rfind('= """'), 0)
    return piece.count("\n", 0, opening), f"not valid TOML: {message}"
