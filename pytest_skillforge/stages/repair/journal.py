"""An attempt under way, saved after every turn so that it resumes with the same conversation."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import with_config

from pytest_skillforge.base import HOLDS_BYTES, Format
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.stages.repair.records import Ending, Step


@dataclass(frozen=True)
class Turn:
    step: Step | None  # None when the reply held no usable command
    reply: str = ""
    answer: str = ""  # what the agent was told in return
    advice: str = ""  # the hook's text, which outlives the shortening of the answer


@with_config(HOLDS_BYTES)
@dataclass(frozen=True)
class Journal:
    task_advice: str = ""
    task_skills: tuple[str, ...] = ()
    turns: tuple[Turn, ...] = ()
    shortened: int = 0  # how many turns, from the first, are sent in short form
    changes: dict[str, bytes | None] = field(default_factory=dict)  # against the task's start
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0  # spent in commands
    reported_cost: float | None = None
    ended: Ending | None = None
    cut_off: bool = False  # the last reply was
    false_start: bool = False  # an outside agent has failed here once, before doing anything

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(turn.step for turn in self.turns if turn.step)


JOURNALS = Format("journals", Journal)

Save = Callable[[Journal], None]
