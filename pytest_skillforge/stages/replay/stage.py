"""The replay stage: the newest fixes first, until there are enough issues."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

from pytest_skillforge.base import SkillForgeError, digest, progress, run_all
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.repo import make_patch
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.create import Bug, new_issue
from pytest_skillforge.stages.issues.records import ISSUES, PastFix
from pytest_skillforge.stages.paid_work import run_paid
from pytest_skillforge.stages.replay import trial
from pytest_skillforge.stages.replay.assisted import Question, question_for, undo_with
from pytest_skillforge.stages.replay.fixes import FixCommit, candidates_before, history_problem
from pytest_skillforge.stages.replay.records import SETBACKS, STAGE, Replayed, Setback, fixes_wanted
from pytest_skillforge.stages.replay.statement import with_statement
from pytest_skillforge.stages.replay.trial import UndoTrial
from pytest_skillforge.stages.replay.undo import DRIFTED, NotUndone, Undoer, Undoing
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.base import model_key

_QUESTIONS_FOR_AN_ISSUE = 2  # the most that a model is asked, for each issue that is wanted
_ELSEWHERE = "outside --focus or --task"


def replay(context: Context, model: Model | None) -> None:
    """A model is asked only for what cannot be had for nothing."""
    stage = Replay(context)
    stage.by_merging()
    if model:
        stage.with_help(model)
    stage.report(has_model=model is not None)


class Replay:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._setbacks = context.store.records(SETBACKS)
        self._earlier = Replayed(context)
        self._undoer = Undoer(context.snapshot, context.trace.source_paths)
        self._bugs = set(self._earlier.bugs)
        self._reasons: dict[str, tuple[FixCommit, str]] = {}  # by commit
        self._read = self._helped = 0
        self.missing = max(fixes_wanted(context.settings) - len(self._earlier.usable), 0)
        self._wanted = self.missing

    def by_merging(self) -> None:
        if not self.missing:
            return
        for issue in self._earlier.outdated:
            if issue.past_fix and issue.past_fix.commit not in self._earlier.settled:
                self._context.store.records(ISSUES).remove(issue.instance_id)
                self._bugs.discard(issue.bug_patch)
        trials, jobs = self._trials(), self._context.settings.jobs
        while self.missing:
            batch: list[UndoTrial] = []
            try:
                with progress("Undoing past fixes"):
                    batch += itertools.islice(trials, self.missing)
            except SkillForgeError as error:  # as in a partial clone whose remote is out of reach
                self._context.funnel.note(f"Older fixes could not be read. {error}")
            if not batch:
                break
            self.missing -= sum(run_all("Testing undone fixes", self._file, batch, jobs))

    def questions(self) -> Iterator[Question]:
        """What a model may be asked, after `by_merging`."""
        drifted = [fix for fix, it in self._reasons.values() if it in (DRIFTED, trial.OUT_OF_DATE)]
        found = (question_for(self._context, self._undoer, fix) for fix in drifted)
        focused = (
            question
            for question in filter(None, found)
            if self._earlier.is_in_focus((it.entity for it in question.places), question.tests)
        )
        return itertools.islice(focused, _QUESTIONS_FOR_AN_ISSUE * self.missing)

    def with_help(self, model: Model) -> None:
        def work(question: Question) -> bool:
            made = self._prepared(
                question.fix, partial(undo_with, model, self._undoer, question), model.name
            )
            return made is not None and self._file(made, model.name)

        questions = self.questions()
        while batch := {it.fix.label: it for it in itertools.islice(questions, self.missing)}:
            results = run_paid(self._context, STAGE, "Undoing with a model", work, batch)
            self.missing -= sum(results)
            self._helped += sum(results)
            if len(results) < len(batch):
                break

    def report(self, *, has_model: bool) -> None:
        funnel, earlier = self._context.funnel, len(self._earlier.usable)
        if self._wanted:
            funnel.count(STAGE, "commits read that changed a little source, and tests", self._read)
        for fix, reason in sorted(self._reasons.values(), key=lambda pair: pair[1]):
            funnel.drop(STAGE, reason, fix.label)
        if earlier:
            funnel.count(STAGE, "replayed in earlier runs", earlier)
        funnel.count(
            STAGE, "practice issues from past fixes", earlier + self._wanted - self.missing
        )
        if self._helped:
            funnel.count(STAGE, "of those, undone now with a model's help", self._helped)
        if self.missing and (problem := history_problem(self._context.snapshot.root)):
            funnel.note(str(problem))
        elif self.missing and not has_model and any(self.questions()):
            funnel.note("With --model, a model undoes fixes whose lines have changed since.")

    def _trials(self) -> Iterator[UndoTrial]:
        snapshot = self._context.snapshot
        roles = FileRoles(snapshot, self._context.settings.exclude)
        for fix in candidates_before(snapshot.root, snapshot.commit, roles):
            self._read += 1
            if fix.commit.id in self._earlier.settled:
                continue
            if not self._earlier.may_be_in_focus(fix):
                self._reasons[fix.commit.id] = fix, _ELSEWHERE
            elif not fix.is_a_fix():
                self._reasons[fix.commit.id] = fix, "not described as a bug fix"
            elif made := self._prepared(fix, partial(self._undoer.undo, fix)):
                yield made

    def _prepared(
        self, fix: FixCommit, undo: Callable[[], Undoing], helper: str = ""
    ) -> UndoTrial | None:
        """The undone fix with its tests, if running them could give a new issue."""
        context, known = self._context, self._setbacks.get(_key(fix, helper))
        if known and known.conditions == context.lab.conditions:
            self._reasons[fix.commit.id] = fix, known.reason
            return None
        try:
            made = self._trial_of(fix, undo())
        except NotUndone as reason:
            self._give_up(fix, str(reason), helper)
            return None
        patch = make_patch(context.snapshot.read, made.bug.changes)
        if known and known.trial == made.key:
            self._give_up(fix, known.reason, helper, made.key)
        elif not self._earlier.is_in_focus(made.bug.entities, made.own or made.others):
            self._reasons[fix.commit.id] = fix, _ELSEWHERE
        elif patch in self._bugs:
            self._reasons[fix.commit.id] = fix, "the same bug as another"
        else:
            self._bugs.add(patch)
            return made
        return None

    def _trial_of(self, fix: FixCommit, undoing: Undoing) -> UndoTrial:
        context = self._context
        bug = Bug(f"fix-{fix.commit.id[:12]}", undoing.changes, undoing.entities, None)
        own = trial.own_tests(context, fix, bug.entities)
        if not (own or undoing.is_certain):  # only the fix's own tests could vouch for it
            raise NotUndone(DRIFTED)
        others = trial.other_tests(context, fix, bug, own)
        if not (own or others):
            raise NotUndone(trial.UNTESTED)
        return UndoTrial(fix, bug, own, others, undoing.is_partial)

    def _file(self, made: UndoTrial, helper: str = "") -> bool:
        context, commit = self._context, made.fix.commit
        try:
            verdict = trial.try_bug(context, made)
        except NotUndone as reason:
            self._give_up(made.fix, str(reason), helper, made.key)
            return False
        past_fix = PastFix(commit.id, commit.subject, commit.time, undone_by=helper)
        issue = new_issue(context, made.bug, verdict, past_fix=past_fix)
        issue = with_statement(context, None, issue, verdict.failures)
        context.store.records(ISSUES).put(issue.instance_id, issue)
        self._reasons.pop(commit.id, None)
        return True

    def _give_up(self, fix: FixCommit, reason: str, helper: str, trial_key: str = "") -> None:
        self._reasons[fix.commit.id] = fix, reason
        if trial_key or not helper:  # a reply is stored anyway, and higher limits may ask again
            setback = Setback(reason, self._context.lab.conditions, trial_key)
            self._setbacks.put(_key(fix, helper), setback)


def _key(fix: FixCommit, helper: str) -> str:
    return digest(fix.commit.id, model_key(helper))
