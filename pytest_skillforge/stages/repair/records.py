"""What an agent is asked to repair, and what it did."""

from dataclasses import dataclass, field
from typing import Literal

from pytest_skillforge.base import Format, digest
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.repo import Changes
from skillforge_runtime.base import EntityId, TestId, model_key

Ending = Literal[
    "submitted",
    "step limit",
    "token limit",
    "time limit",
    "context full",
    "unusable replies",
    "going in circles",
    "agent failed",
]


@dataclass(frozen=True)
class RepairTask:
    id: str
    statement: str
    start: Changes  # what turns the snapshot into the code that the agent is handed
    fail_to_pass: tuple[TestId, ...]
    pass_to_pass: tuple[TestId, ...]
    seconds: float  # how long those tests usually take
    hidden: Changes = field(default_factory=dict)  # tests added at grading


@dataclass(frozen=True)
class Step:
    thought: str
    command: str
    exit_code: int | None  # None after a timeout, or when an outside agent did not say
    observation: str  # the output as the agent saw it, without skills
    read: tuple[EntityId, ...] = ()
    edited: tuple[EntityId, ...] = ()
    skills: tuple[str, ...] = ()  # the ids of those shown after this step
    advice: str = ""  # the hook's text after this step
    opened: tuple[EntityId, ...] = ()  # of `read`, those that were printed and not only searched
    seconds: float = 0.0


@dataclass(frozen=True)
class Trajectory:
    id: str
    task_id: str
    job: str
    model: str
    steps: tuple[Step, ...]
    patch: str  # the source changes that were graded, against the task's start
    changed_paths: tuple[str, ...]  # the files of that patch
    resolved: bool
    ended: Ending
    usage: Usage = field(default_factory=Usage)
    exact_patch: str = ""  # where a file of that patch is not UTF-8 text
    edited: tuple[EntityId, ...] = ()  # the entities of that patch
    ignored_paths: tuple[str, ...] = ()  # changed tests and configuration, left out of grading
    why_unresolved: str = ""
    failing_tests: tuple[TestId, ...] = ()
    task_skills: tuple[str, ...] = ()  # the ids of those shown with the statement
    networked: bool = False  # it could have downloaded a published fix
    outside_agent: bool = False  # its usage is known only as far as it reported any
    reported_cost: float | None = None  # an outside agent's own figure, in dollars
    cut_off_at: int | None = None  # the limit on replies that ended it unresolved
    task_advice: str = ""  # the hook's text after the statement
    pointers: tuple[EntityId, ...] = ()  # the entities that it pointed at

    def is_final(self, reply_tokens: int) -> bool:
        """False when a limit on replies ended it, and that limit is higher now."""
        return self.cut_off_at is None or self.cut_off_at >= reply_tokens

    @property
    def skills_shown(self) -> tuple[str, ...]:
        return self.task_skills + tuple(skill for step in self.steps for skill in step.skills)


TRAJECTORIES = Format("trajectories", Trajectory)


def trajectory_id(task_id: str, job: str, model: str) -> str:
    """The key under which that attempt is stored."""
    return digest("trajectory", task_id, job, model_key(model))
