"""From a change that seems to break tests to a stored practice issue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pytest_skillforge.base import digest, excerpt
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.repo import Changes, exact_if_different, make_patch
from pytest_skillforge.runners.verdict import Failure, Verdict
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import ISSUES, PastFix, PracticeIssue, hunks_of
from pytest_skillforge.stages.issues.statement import (
    distinct_failures,
    plain_statement,
    write_statement,
)
from skillforge_runtime.base import EntityId, TestId

_SYMPTOM_CHARACTERS = 400


@dataclass(frozen=True)
class Bug:
    feature: str  # its id
    changes: Changes
    entities: Sequence[EntityId]
    level: int | None  # None unless from a rewrite
    failing: Sequence[TestId] = ()  # tests that are known to show it


def file_issue(context: Context, model: Model, bug: Bug) -> PracticeIssue | None:
    """Store and return the bug's issue. None when a new process does not confirm the failures."""
    issues = context.store.records(ISSUES)
    if known := issues.get(_id_of(context, bug)):
        return known
    verdict = _confirmed(context, bug)
    if verdict is None:
        return None
    issue = new_issue(context, bug, verdict, model=model.name)
    failures = distinct_failures(verdict.failures)
    sources = {failure.test: context.runner.source_of(failure.test) for failure in failures}
    issue = replace(
        issue, problem_statement=statement_for(context, model, issue, failures, sources)
    )
    issues.put(issue.instance_id, issue)
    return issue


def new_issue(
    context: Context,
    bug: Bug,
    verdict: Verdict,
    *,
    model: str = "",
    past_fix: PastFix | None = None,
) -> PracticeIssue:
    """The bug's issue, as yet without a statement."""
    snapshot = context.snapshot
    failing = tuple(failure.test for failure in verdict.failures)
    fix = {path: snapshot.read(path) for path in bug.changes}
    return PracticeIssue(
        instance_id=_id_of(context, bug),
        base_commit=snapshot.commit,
        problem_statement="",
        patch=make_patch(bug.changes.get, fix),
        bug_patch=make_patch(snapshot.read, bug.changes),
        fail_to_pass=failing,
        pass_to_pass=verdict.passed,
        entities=tuple(bug.entities),
        origin="history" if past_fix else "rewrite" if bug.level else "probe",
        model=model,
        level=bug.level,
        feature=bug.feature,
        symptoms=tuple(
            excerpt(it.symptom, _SYMPTOM_CHARACTERS) for it in distinct_failures(verdict.failures)
        ),
        seconds=context.baseline.seconds([*failing, *verdict.passed]),
        hunks=hunks_of(snapshot, bug.changes),
        exact_patch=exact_if_different(bug.changes.get, fix),
        exact_bug_patch=exact_if_different(snapshot.read, bug.changes),
        past_fix=past_fix,
    )


def statement_for(
    context: Context,
    model: Model | None,
    issue: PracticeIssue,
    failures: Sequence[Failure],
    sources: Mapping[TestId, str],
) -> str:
    """The model's statement, or else the evidence itself."""
    if model:
        if statement := write_statement(model, issue.feature, failures, sources, issue.entities):
            return statement
        stage = "replay" if issue.past_fix else "synth"
        context.funnel.drop(
            stage, "unusable statements (the evidence stands in)", issue.instance_id
        )
    return plain_statement(failures, sources, issue.entities)


def _id_of(context: Context, bug: Bug) -> str:
    written = (line for hunk in hunks_of(context.snapshot, bug.changes) for line in hunk.after)
    return f"practice-{digest(bug.feature, *written, length=8)}"


def _confirmed(context: Context, bug: Bug) -> Verdict | None:
    """The bug's verdict on those of its tests that pass, run the same way, without it."""
    reaching = {test for it in bug.entities for test in context.trace.tests_reaching(it)}
    judges = {*context.stable_tests_of(bug.entities), *reaching.intersection(bug.failing)}
    tests: Sequence[TestId] = [test for test in context.trace.passing if test in judges]
    seconds = context.baseline.seconds(tests)
    tests = context.lab.verdict({}, tests, seconds=seconds, fresh=True).passed
    if not tests:
        return None
    verdict = context.lab.verdict(bug.changes, tests, seconds=seconds, fresh=True)
    return verdict if verdict.outcome == "failed" else None
