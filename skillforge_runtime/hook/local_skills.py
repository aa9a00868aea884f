"""Which local skills belong to what a tool call touched, nearest and best proven first."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from skillforge_runtime.base.limits import LOCAL_SKILLS, MOST_FILES
from skillforge_runtime.hook.moved_code import arrivals, names_defined
from skillforge_runtime.search.ranking import Audience, Choice, FreshnessCheck, Match
from skillforge_runtime.search.readers import IndexReader
from skillforge_runtime.skills.skill import Skill
from skillforge_runtime.syntax.python.parsing import Entity, split_name
from skillforge_runtime.touches import Touch, entities_touched

Outliner = Callable[[str, bytes], Sequence[Entity]]

_URGENCY = {"edit": 0, "traceback": 1, "read": 2, "search": 3}
# A touch of more entities than this says little about any of them. So does a search of more files.
_WIDE = 8


class _Candidate(NamedTuple):
    """In order of precedence."""

    wide: bool
    urgency: int
    distance: int
    unpinned: bool
    off_topic: bool
    measured: bool
    unverified: bool
    doubt: int
    position: tuple[int, int]
    id: str
    skill: Skill


class LocalSkillFinder:
    """Touches are resolved in `workspace`, and freshness is judged in `root`."""

    def __init__(
        self, root: str, checker: FreshnessCheck, audience: Audience, outline: Outliner | None
    ) -> None:
        self._root = root
        self._checker = checker
        self._audience = audience
        self._outline = outline

    def choose(
        self,
        reader: IndexReader,
        workspace: str,
        touches: Sequence[Touch],
        shown: Collection[str],
        topics: Collection[str],
    ) -> Choice:
        choice = Choice([], {})
        searched = {touch.path for touch in touches if touch.action == "search"}
        wide_search = len(searched) > _WIDE
        candidates = sorted(self._candidates(reader, workspace, touches, topics, wide_search))
        # A wide look always offers the same few, so repeating it does not drain the whole file.
        wide_places = 1 if wide_search else LOCAL_SKILLS
        for candidate in _first_of_each(candidates):
            skill = candidate.skill
            if not self._audience.is_served_by(skill):
                choice.withheld[skill.id] = "learned by another model"
            elif skill.id in shown:
                wide_places -= candidate.wide
                choice.withheld[skill.id] = "already shown"
            elif candidate.wide and wide_places <= 0:
                choice.withheld[skill.id] = "the look was too wide"
            elif len(choice.matches) == LOCAL_SKILLS:
                choice.withheld[skill.id] = "nearer skills came first"
            elif (match := Match(skill, *self._checker.check(skill))).freshness == "stale":
                choice.withheld[skill.id] = "stale"
            else:
                wide_places -= candidate.wide
                choice.matches.append(match)
        return choice

    def _candidates(
        self,
        reader: IndexReader,
        workspace: str,
        touches: Sequence[Touch],
        topics: Collection[str],
        wide_search: bool,
    ) -> Iterator[_Candidate]:
        topic_paths = {split_name(entity)[0] for entity in topics}
        ordered = sorted(
            touches,
            key=lambda touch: (
                _URGENCY[touch.action],
                touch.path not in reader.paths,
                wide_search and touch.path not in topic_paths,
            ),
        )
        paths = list(dict.fromkeys(touch.path for touch in ordered))[
            : 2 if wide_search else MOST_FILES
        ]
        placed = {path: self._skills_now_in(reader, path) for path in paths}
        for position, touch in enumerate(ordered):
            if not placed.get(touch.path):
                continue
            edited = self._drifted(placed[touch.path]) if _is_unplaced_edit(touch) else []
            touched = edited or entities_touched(workspace, touch, self._outline)
            distances = _distances(touched)
            anywhere = touch.spans is None and not edited
            wide = (
                not (touch.spans or edited)
                or sum(not distance for distance in distances.values()) > _WIDE
                or (wide_search and touch.action == "search")
            )
            for entity, skill in placed[touch.path]:
                if anywhere or entity in distances:
                    yield _Candidate(
                        wide=wide,
                        urgency=_URGENCY[touch.action],
                        distance=0 if wide else distances[entity],
                        unpinned=not skill.pinned,
                        off_topic=entity not in topics,
                        measured=skill.origin != "learned",
                        unverified=not skill.verified,
                        doubt=skill.proof.passed_without - skill.proof.passed_with,
                        position=(position, touched.index(entity) if entity in touched else 0),
                        id=skill.id,
                        skill=skill,
                    )

    def _drifted(self, placed: Sequence[tuple[str, Skill]]) -> list[str]:
        """Where an edit probably was. Nothing when all has drifted, as in a broken file."""
        drifted = [entity for entity, it in placed if self._checker.check(it)[0] == "drifted"]
        return drifted if len(drifted) < len(placed) else []

    def _skills_now_in(self, reader: IndexReader, path: str) -> list[tuple[str, Skill]]:
        """The skills of the code now in a file, with their entities, after moves and renames."""
        skills = list(reader.local_skills(path))
        names = names_defined(self._root, path)
        for name, home in arrivals(self._root, path, names, reader.homes) if names else ():
            skills += [
                skill
                for skill in reader.local_skills(home)
                if split_name(skill.entity)[1].partition(".")[0] == name
            ]
        whole = Touch(path, None, "read")
        in_place = set(entities_touched(self._root, whole, self._outline) if skills else ())
        placed = []
        for skill in skills:
            entity = skill.entity if skill.entity in in_place else self._checker.check(skill)[1]
            if split_name(entity)[0] == path:
                placed.append((entity, skill))
        return placed


def _is_unplaced_edit(touch: Touch) -> bool:
    """Such as one that wrote the whole file, or only deleted text."""
    return touch.action == "edit" and touch.spans is None


def _distances(touched: Sequence[str]) -> dict[str, int]:
    """0 for the innermost entities touched, and one more for each step out to the file."""
    chains = [_chain(entity) for entity in touched]
    enclosing = {entity for chain in chains for entity in chain[1:]}
    distances: dict[str, int] = {}
    for chain in chains:
        if chain[0] not in enclosing:
            for distance, entity in enumerate(chain):
                distances[entity] = min(distance, distances.get(entity, distance))
    return distances


def _chain(entity: str) -> list[str]:
    path, dotted = split_name(entity)
    parts = dotted.split(".") if dotted else []
    return [f"{path}::{'.'.join(parts[:depth])}" for depth in range(len(parts), 0, -1)] + [path]


def _first_of_each(candidates: Sequence[_Candidate]) -> list[_Candidate]:
    first: dict[str, _Candidate] = {}
    for candidate in candidates:
        first.setdefault(candidate.id, candidate)
    return list(first.values())
