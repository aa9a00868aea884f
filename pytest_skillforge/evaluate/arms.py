"""The arms of an evaluation: which skills the agent is offered, and how."""

import difflib
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from pytest_skillforge.base import SkillForgeError
from skillforge_runtime.skills import Kind, Origin, Skill


@dataclass(frozen=True)
class Arm:
    name: str
    origins: tuple[Origin, ...] = ("learned", "history", "measured")
    kinds: tuple[Kind, ...] = ("global", "local")
    probe_issues: bool = True  # whether lessons from probe-made issues take part
    k: int | None = 5  # None for every global skill
    author: str | None = None  # the model that practised, when it is not the one evaluated
    checks: bool = False  # whether the agent has `check`, and pointers that name tests
    unrelated: bool = False  # whether each skill is swapped for one about other code

    @property
    def needs_practice(self) -> bool:
        return "learned" in self.origins or "history" in self.origins

    def gets_pointers(self, measured: bool) -> bool:
        """They count as measured global skills, so `--no-measured` turns them off too."""
        return self == MAP or (measured and "measured" in self.origins and "global" in self.kinds)

    def offers(self, skill: Skill, probe_issues: Set[str]) -> bool:
        return (
            skill.origin in self.origins
            and skill.kind in self.kinds
            and (self.probe_issues or probe_issues.isdisjoint(skill.issues))
        )


NONE = Arm("none", origins=())
MAP = Arm("map", origins=(), checks=True)
_ARMS = (
    MAP,
    Arm("full"),
    Arm("control", unrelated=True),
    Arm("learned", origins=("learned",), probe_issues=False),
    Arm("history", origins=("history",)),
    Arm("measured", origins=("measured",)),
    Arm("no-global", kinds=("local",)),
    Arm("no-local", kinds=("global",)),
    Arm("none-again", origins=()),
)
_NAMED = {arm.name: arm for arm in _ARMS}
_SWEEP = ("k=1", "k=3", "k=5", "k=10", "k=all")
ARM_NAMES = ", ".join([*_NAMED, "model=NAME", "k=N", "k=all", "k=sweep"])


def choose_arms(asked: Sequence[str], *, check: bool = False) -> list[Arm]:
    """`none`, then the arms asked for. One value may list several, with commas between.

    Beside `map`, every arm with skills has `check` too, so that only the skills differ.
    """
    names = [name.strip() for value in asked for name in value.split(",") if name.strip()]
    spelled_out = [it for name in names for it in (_SWEEP if name == "k=sweep" else (name,))]
    others = [name for name in dict.fromkeys(spelled_out) if name != NONE.name]
    if names and not others:
        raise SkillForgeError(
            "The arm `none` always runs, and there is nothing to compare it with.",
            f"Add one of: {ARM_NAMES}.",
        )
    arms = [NONE, *map(_arm, others or ["full"])]
    return [
        replace(it, checks=True) if it.origins and (check or MAP in arms) else it for it in arms
    ]


def _arm(name: str) -> Arm:
    if name in _NAMED:
        return _NAMED[name]
    match name.split("=", 1):
        case ["k", "all"]:
            return Arm(name, k=None)
        case ["k", count] if count.isdecimal() and int(count):
            return Arm(name, k=int(count))
        case ["model", author] if author:
            return Arm(name, origins=("learned", "history"), author=author)
    close = difflib.get_close_matches(name, _NAMED, n=1)
    raise SkillForgeError(
        f"There is no arm {name!r}.",
        f"Did you mean {close[0]!r}?" if close else f"The arms are: {ARM_NAMES}.",
    )
