"""Which local skills belong to what a tool call touched, nearest and best proven first."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.base.limits import LOCAL_SKILLS, MOST_FILES
from skillforge_runtime.hook.moved_code import may_have_become, moved_into, names_defined
from skillforge_runtime.search.ranking import Audience, Choice, FreshnessCheck, Match
from skillforge_runtime.search.readers import IndexReader, MemoryReader
from skillforge_runtime.skills.skill import Skill
from skillforge_runtime.touches.entities import Outliner, entities_touched
from skillforge_runtime.touches.touch import Touch

_URGENCY = {"edit": 0, "traceback": 1, "read": 2, "search": 3}
# A touch of more entities than this says little about any of them. So does a search of more files.
_WIDE = 8
_CLOSE = 2


class _Candidate(NamedTuple):
    """A skill with its sort key: the fields are in order of precedence."""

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
    in_passing: bool  # read among other code, and not what the task pointed at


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
        seen: set[str] = set()
        for candidate in candidates:
            skill = candidate.skill
            if skill.id in seen:
                continue
            seen.add(skill.id)
            if not self._audience.is_served_by(skill):
                choice.withheld[skill.id] = "learned by another model"
            elif skill.id in shown:
                wide_places -= candidate.wide
                choice.withheld[skill.id] = "already shown"
            elif candidate.in_passing and skill.evidence and not skill.curated:
                choice.withheld[skill.id] = "only read in passing"
                seen.remove(skill.id)  # another touch of this call may be closer
            elif skill.evidence == "twin" and any(
                it.skill.evidence == "twin" and skill.entity in it.skill.related
                for it in choice.matches
            ):
                choice.withheld[skill.id] = "its twin's skill says the same"
            elif candidate.wide and wide_places <= 0:
                choice.withheld[skill.id] = "the look was too wide"
            elif len(choice.matches) == LOCAL_SKILLS:
                choice.withheld[skill.id] = "nearer skills came first"
            elif (match := Match(skill, *self._checker.check(skill))).freshness == "stale":
                choice.withheld[skill.id] = "stale"
                seen.remove(skill.id)  # it may still hold for another member of its family
            else:
                wide_places -= candidate.wide
                choice.withheld.pop(skill.id, None)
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
        topic_paths = {EntityId(entity).path for entity in topics}
        ordered = sorted(
            touches,
            key=lambda touch: (
                _URGENCY[touch.action],
                touch.path not in reader.paths,
                wide_search and touch.path not in topic_paths,
            ),
        )
        paths = list(dict.fromkeys(touch.path for touch in ordered))
        del paths[2 if wide_search else MOST_FILES :]
        placed = {
            path: skills_now_in(self._root, path, reader, self._checker, self._outline)
            for path in paths
        }
        for position, touch in enumerate(ordered):
            if not placed.get(touch.path):
                continue
            # An edit has no known lines when it wrote the whole file, or only deleted text.
            is_unplaced = touch.action == "edit" and touch.spans is None
            edited = self._drifted(placed[touch.path]) if is_unplaced else []
            touched = edited or entities_touched(workspace, touch, self._outline)
            distances = _distances(touched)
            anywhere = touch.spans is None and not edited
            innermost = sum(not distance for distance in distances.values())
            skims = bool(topics) and touch.action in ("read", "search") and innermost > _CLOSE
            wide = (
                not (touch.spans or edited)
                or innermost > _WIDE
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
                        measured=skill.origin == "measured",
                        unverified=not skill.verified,
                        doubt=skill.proof.passed_without - skill.proof.passed_with,
                        position=(position, touched.index(entity) if entity in touched else 0),
                        id=skill.id,
                        skill=skill,
                        in_passing=skims and not any(it in topics for it in entity.lineage),
                    )

    def _drifted(self, placed: Sequence[tuple[EntityId, Skill]]) -> list[EntityId]:
        """Where an edit probably was. Nothing when all has drifted, as in a broken file."""
        drifted = [entity for entity, it in placed if self._checker.check(it)[0] == "drifted"]
        return drifted if len(drifted) < len(placed) else []


def skills_now_in(
    root: str,
    path: str,
    reader: IndexReader,
    checker: FreshnessCheck,
    outline: Outliner | None = None,
) -> list[tuple[EntityId, Skill]]:
    """The skills of the code now in a file, with their entities, after moves and renames."""
    skills = list(reader.local_skills(path))
    names = names_defined(root, path)
    gone = [] if skills else [it for it in reader.paths if not os.path.exists(f"{root}/{it}")]
    for old in gone:
        if may_have_become(root, path, names, reader.local_skills(old)):
            skills += reader.local_skills(old)
    for name, old in moved_into(root, path, names, reader.files_by_name) if names else ():
        if old not in gone:
            skills += [it for it in reader.local_skills(old) if it.entity.movable_name == name]
    in_place = set(entities_touched(root, Touch(path, None, "read"), outline) if skills else ())
    placed = ((it.entity if it.entity in in_place else checker.check(it)[1], it) for it in skills)
    return [(entity, skill) for entity, skill in placed if entity.path == path]


def skills_at(root: str, touch: Touch, skills: Iterable[Skill], audience: Audience) -> list[Match]:
    """Every skill, local or global, for the touched code. For an agent that asks."""
    from skillforge_runtime.skills.freshness import FreshnessChecker

    checker = FreshnessChecker(root)
    reader = MemoryReader(filter(audience.is_served_by, skills), by_path=("local", "global"))
    touched = set(entities_touched(root, touch))
    placed = skills_now_in(root, touch.path, reader, checker)
    matches = (Match(it, *checker.check(it)) for entity, it in placed if entity in touched)
    ranked = sorted((it for it in matches if it.freshness != "stale"), key=_precedence)
    first = {it.skill.id: it for it in reversed(ranked)}  # a family's lesson may be here twice
    return [it for it in ranked if first[it.skill.id] is it]


def _precedence(match: Match) -> tuple[bool, ...]:
    skill = match.skill
    return not skill.pinned, skill.kind != "local", skill.origin == "measured", not skill.verified


def _distances(touched: Sequence[EntityId]) -> dict[EntityId, int]:
    """0 for the innermost entities touched, and one more for each step out to the file."""
    chains = [entity.lineage for entity in touched]
    enclosing = {entity for chain in chains for entity in chain[1:]}
    distances: dict[EntityId, int] = {}
    for chain in chains:
        if chain[0] not in enclosing:
            for distance, entity in enumerate(chain):
                distances[entity] = min(distance, distances.get(entity, distance))
    return distances
