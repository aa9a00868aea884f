"""What is stored of earlier replays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pytest_skillforge.base import Format
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import ISSUES, PracticeIssue
from pytest_skillforge.stages.replay.fixes import FixCommit
from pytest_skillforge.stages.synth.focus import Focus
from skillforge_runtime.base import EntityId, TestId, same_model

STAGE = "replay"
_FIXES_WITH_A_MODEL = 10
_FIXES_WITHOUT = 100


@dataclass(frozen=True)
class Setback:
    """Why a fix gave no issue."""

    reason: str
    conditions: str  # of the lab: under the same, nothing is tried again
    trial: str = ""  # a digest of the files and tests: with the same, no test is run again


SETBACKS = Format("setbacks", Setback)  # under the commit, with the model where one helped


def fixes_wanted(settings: Settings) -> int:
    return settings.fixes or (_FIXES_WITH_A_MODEL if settings.model else _FIXES_WITHOUT)


class Replayed:
    """The stored issues that undo a past fix, newest fix first."""

    def __init__(self, context: Context) -> None:
        self._focus = Focus(context)
        self._trace = context.trace
        stored = [(it.past_fix, it) for it in context.store.records(ISSUES).all() if it.past_fix]
        stored.sort(key=lambda pair: -pair[0].time)
        self.outdated = [it for _, it in stored if it.changes(context.snapshot) is None]
        # A fix is undone anew once its code has changed, unless it was paid for or rejected.
        self.settled = {
            fix.commit for fix, it in stored if fix.models or it.rejected or it not in self.outdated
        }
        self.usable = [
            issue
            for _, issue in stored
            if not (issue.rejected or issue in self.outdated)
            and self.is_in_focus(issue.entities, issue.fail_to_pass)
        ]
        self.bugs = {issue.bug_patch for _, issue in stored}

    def taken_by(self, model: str) -> list[PracticeIssue]:
        return [
            issue
            for issue in self.usable
            if any(same_model(it.model, model) for it in issue.for_each_model())
        ]

    def may_be_in_focus(self, fix: FixCommit) -> bool:
        """Told without parsing, since a narrow focus has the whole history searched."""
        if self._focus.is_everything or not self._focused.isdisjoint(fix.sources):
            return True
        if not set(fix.sources).issubset(self._trace.source_paths):  # it may be anywhere now
            return True
        names = (new.syntax.scan_names(new.content) for _, new in fix.versions)
        return not all(map(self._focused.isdisjoint, names))

    @cached_property
    def _focused(self) -> set[str]:
        """The paths and the outermost names of the code in focus."""
        entities = filter(self._focus.tests_for, self._trace.reach)
        return {name for entity in entities for name in (entity.path, entity.top_name)}

    def is_in_focus(self, entities: Iterable[EntityId], tests: Iterable[TestId]) -> bool:
        entities = list(entities)
        return any(self._focus.includes(test, entity) for test in tests for entity in entities)
