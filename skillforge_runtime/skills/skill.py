"""The record of one skill."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from skillforge_runtime.base.fast_json import dumps, loads
from skillforge_runtime.base.ids import EntityId

Kind = Literal["global", "local"]
Origin = Literal["learned", "history", "measured", "person"]
Freshness = Literal["fresh", "drifted", "stale"]


class Proof(NamedTuple):
    """Blind rewrites of the entity in pairs: one with the lesson, one without."""

    pairs: int = 0
    passed_with: int = 0
    passed_without: int = 0

    @property
    def passes_with(self) -> bool:
        """More often than not. Only then are the rewrites without the lesson asked for."""
        return 2 * self.passed_with > self.pairs


class Skill(NamedTuple):
    id: str
    kind: Kind
    entity: EntityId
    text: str
    origin: Origin
    model: str | None = None
    commit: str | None = None  # like `terms`, known only where the skill was made
    fingerprint: str = ""
    issues: tuple[str, ...] = ()  # the practice issues that it came from
    related: tuple[EntityId, ...] = ()  # other entities that the text names
    terms: str = ""  # words to find it by, beyond its text
    proof: Proof = Proof()
    pinned: bool = False
    disabled: bool = False
    edited: bool = False
    lookalikes: str = ""  # names in its file with much the same code: not what it was renamed to
    evidence: str = ""  # what a measured skill rests on; empty in format 1
    test: str = ""  # the test that failed
    reads: str = ""  # the attribute or key that its related functions read
    members: tuple[EntityId, ...] = ()  # other functions that it holds for
    shared: str = ""  # a name that each of them must still use

    @property
    def verified(self) -> bool:
        """Whether the tests pass with the skill more often than not, and more than without."""
        return self.proof.passes_with and self.proof.passed_with > self.proof.passed_without

    def for_members(self) -> "list[Skill]":
        """A copy for each member, under the same id, so that a conversation sees it once."""
        unproven = self._replace(fingerprint="", lookalikes="", proof=Proof())
        return [unproven._replace(entity=it, members=(it,)) for it in self.members]

    @property
    def is_copy(self) -> bool:
        return self.entity in self.members

    @property
    def practised(self) -> bool:
        """Whether a model wrote it after practice: on a blind rewrite, or on a past fix."""
        return self.origin in ("learned", "history")

    @property
    def curated(self) -> bool:
        """Whether a person pinned, disabled or edited it, so that no run replaces or retires it."""
        return self.pinned or self.disabled or self.edited


def pack(skills: Iterable[Skill]) -> bytes:
    """Serialise skills for the index: without their search terms, and quick to read back."""
    return dumps([skill._replace(terms="") for skill in skills]).encode()


def unpack(packed: bytes) -> list[Skill]:
    skills = [Skill(*fields) for fields in loads(packed.decode())]
    return [
        skill._replace(
            entity=EntityId(skill.entity),
            issues=tuple(skill.issues),
            related=tuple(map(EntityId, skill.related)),
            members=tuple(map(EntityId, skill.members)),
            proof=Proof(*skill.proof),
        )
        for skill in skills
    ]


def author_of(skill: Skill) -> str:
    """The model that a skill is meant for. Empty for a skill that serves every model."""
    return (skill.model or "") if skill.origin != "measured" else ""
