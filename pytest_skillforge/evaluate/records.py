"""The stored result of an evaluation: all that a report needs, with nothing left to compute."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pytest_skillforge.base import Format

TaskSource = Literal["history", "file", "held-out"]
Finding = Literal["helps", "hurts", "inconclusive"]


@dataclass(frozen=True)
class Estimate:
    """A share, a difference of shares or a ratio, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Cost:
    tokens: float
    usd: float | None  # None when the model's price is not known

    @property
    def is_known(self) -> bool:
        """An outside agent may report nothing."""
        return bool(self.tokens) or self.usd is not None


@dataclass(frozen=True)
class Outcome:
    """One attempt at one task in one arm."""

    task: str
    arm: str
    repeat: int
    trajectory: str
    resolved: bool
    steps: int
    files_changed: int
    unrelated_edits: int  # entities that the agent changed and the true fix did not
    test_runs: int
    skills_shown: int
    misled: int  # outdated skills whose entity the agent then edited, in an attempt that failed
    cost: Cost
    ended: str = ""
    first_opened: int | None = None  # the step that first showed or edited the code to fix
    test_seconds: float = 0.0  # of the steps that ran tests
    checks: int = 0  # of the test runs, those through `check`
    regressions: int = 0  # PASS_TO_PASS tests that the patch breaks
    pointed_at_fix: bool = False
    skills_on_fix: int = 0  # of those shown, the ones about the code to fix
    skills_acted_on: int = 0  # of those, the ones after which the agent edited that code
    advice_chars: int = 0  # all that the hook added


@dataclass(frozen=True)
class ArmFigures:
    """One arm's results. Counts are means for an attempt, apart from `misled` and the totals."""

    arm: str
    skills: int  # the most that any task had on offer
    attempts: int
    resolved: int
    resolve_rate: Estimate
    steps: float
    files_changed: float
    unrelated_edits: float
    test_runs: float
    skills_shown: float
    misled: int
    cost: Cost  # for each issue
    practice: Cost  # of making this arm's skills, once
    cost_with_practice: Cost  # for each issue, with practice spread over the tasks
    first_opened: float | None = None  # over the attempts that did open it
    test_seconds: float = 0.0
    checks: float = 0.0
    advice_chars: float = 0.0
    # Totals, of attempts:
    never_opened: int = 0
    regressed: int = 0
    pointed_at_fix: int = 0
    # and of skills:
    skills_on_fix: int = 0
    skills_acted_on: int = 0


@dataclass(frozen=True)
class Comparison:
    """An arm against the control, task by task."""

    arm: str
    control: str
    difference: Estimate  # in resolve rate
    better: int  # tasks on which the arm did better
    worse: int
    p_value: float  # exact and two-sided, adjusted for the number of arms compared
    finding: Finding
    tasks_needed: int | None  # when inconclusive: to detect `detectable` four times in five
    detectable: float | None
    break_even: int | None  # issues after which practice has paid for itself; None for never
    # Geometric means over the tasks, of the arm's amount divided by the control's.
    token_ratio: Estimate | None = None
    step_ratio: Estimate | None = None


@dataclass(frozen=True)
class Evaluation:
    id: str
    finished: str  # ISO 8601, UTC
    source: TaskSource
    model: str
    split: str | None  # the commit that was practised on
    tasks: tuple[str, ...]  # those with every attempt finished, which the figures cover
    planned_tasks: int
    repeats: int
    arms: tuple[ArmFigures, ...]  # the control first
    comparisons: tuple[Comparison, ...]
    excluded_skills: Mapping[str, int]  # reason -> skills kept out of at least one task
    caveats: tuple[str, ...]  # sentences that belong beside the figures
    outcomes: tuple[Outcome, ...]
    dropped: Mapping[str, str] = field(default_factory=dict)  # task id -> why it is not usable

    def can_weigh_practice(self, comparison: Comparison) -> bool:
        arms = (arm for arm in self.arms if arm.arm == comparison.arm)
        return any(arm.practice.tokens and arm.cost.is_known for arm in arms)


# In the repository's main store, by id.
EVALUATIONS = Format("evaluations", Evaluation)
