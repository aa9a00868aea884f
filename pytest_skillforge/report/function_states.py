"""Every function of the repository: does it have skills, and does any test reach it?"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId
from skillforge_runtime.search import Match
from skillforge_runtime.skills import Skill
from skillforge_runtime.syntax import SourceFiles

State = Literal["learned", "measured", "tested", "unreached", "untraced"]
STATES: dict[State, str] = {
    "learned": "with learned or written skills",
    "measured": "with measured skills",
    "tested": "tested",
    "unreached": "reached by no test",
    "untraced": "with no current trace",
}


@dataclass(frozen=True)
class Function:
    name: str
    state: State
    tests: int
    skills: int


@dataclass(frozen=True)
class MappedFile:
    path: str
    functions: tuple[Function, ...]
    skills: int  # those of the file itself and of its classes too


def code_map(root: Path, trace: TraceMap, matches: Iterable[Match]) -> list[MappedFile]:
    skills_of: dict[str, list[Skill]] = defaultdict(list)
    in_file: dict[str, int] = defaultdict(int)
    for skill, freshness, entity, _ in matches:
        if freshness != "stale" and not skill.disabled:
            skills_of[entity].append(skill)
            in_file[entity.path] += 1
    # With records missing or outdated, absence from the trace is no proof of a blind spot.
    unseen: State = "unreached" if trace.tests and not trace.outdated else "untraced"

    def mapped(entity: EntityId) -> Function:
        tests, found = trace.reach.get(entity, 0), skills_of.get(entity, [])
        state: State = "tested" if tests else unseen
        if origins := {skill.origin for skill in found}:
            state = "measured" if origins == {"measured"} else "learned"
        return Function(entity.name, state, tests, len(found))

    files, sources = [], SourceFiles(root)
    for path in sorted({*trace.source_paths, *in_file}):
        source = sources.file(path)
        functions = source.functions if source else ()
        names = dict.fromkeys(it for it in functions if not trace.is_part_of_a_test(it))
        if names or path in in_file:
            files.append(MappedFile(path, tuple(map(mapped, names)), in_file.get(path, 0)))
    return files
