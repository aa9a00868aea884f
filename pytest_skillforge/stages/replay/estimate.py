"""What replaying would send to a model. The part that needs none is done, and stored."""

from dataclasses import dataclass

from pytest_skillforge.models.prices import estimate_tokens
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.replay.assisted import Question
from pytest_skillforge.stages.replay.stage import Replay
from pytest_skillforge.stages.replay.uptake import next_for

_UNDOING_REPLY = 300


@dataclass(frozen=True)
class ReplayPlan:
    issues: tuple[PracticeIssue, ...] = ()  # ready, and new to the model
    questions: tuple[Question, ...] = ()  # the most that it would be asked to undo
    most_new: int = 0  # the issues that its answers may add

    @property
    def files(self) -> set[str]:
        places = (place.file.path for it in self.questions for place in it.places)
        old = (path for it in self.questions for path in it.fix.sources)
        return {*places, *old, *(hunk.path for issue in self.issues for hunk in issue.hunks)}

    @property
    def asking(self) -> Usage:
        asked = (Usage(estimate_tokens(*it.messages), _UNDOING_REPLY) for it in self.questions)
        return sum(asked, Usage())


def plan_replay(context: Context, model: str) -> ReplayPlan:
    stage = Replay(context)
    stage.by_merging()
    questions = tuple(stage.questions())
    issues, _ = next_for(context, model)
    return ReplayPlan(tuple(issues), questions, min(stage.missing, len(questions)))
