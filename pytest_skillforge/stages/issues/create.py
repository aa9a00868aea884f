"""From a change that seems to break tests to a stored practice issue."""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_skillforge.base import digest, excerpt
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.repo import Changes, exact_if_different, make_patch
from pytest_skillforge.runners.verdict import Verdict
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import ISSUES, PracticeIssue, hunks_of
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
    level: int | None  # None for a probe


def file_issue(context: Context, model: Model, bug: Bug) -> PracticeIssue | None:
    """Store and return the bug's issue. None when a new process does not confirm the failures."""
    snapshot, issues = context.snapshot, context.store.records(ISSUES)
    hunks = hunks_of(snapshot, bug.changes)
    written = (line for hunk in hunks for line in hunk.after)
    instance_id = f"practice-{digest(bug.feature, *written, length=8)}"
    if known := issues.get(instance_id):
        return known
    verdict = _confirmed(context, bug)
    if verdict is None:
        return None
    failures = distinct_failures(verdict.failures)
    sources = {failure.test: context.runner.source_of(failure.test) for failure in failures}
    statement = write_statement(model, bug.feature, failures, sources, bug.entities)
    if statement is None:
        context.funnel.drop("synth", "unusable statements (the evidence stands in)", instance_id)
    failing = tuple(failure.test for failure in verdict.failures)
    fix = {path: snapshot.read(path) for path in bug.changes}
    issue = PracticeIssue(
        instance_id=instance_id,
        base_commit=snapshot.commit,
        problem_statement=statement or plain_statement(failures, sources, bug.entities),
        patch=make_patch(bug.changes.get, fix),
        bug_patch=make_patch(snapshot.read, bug.changes),
        fail_to_pass=failing,
        pass_to_pass=verdict.passed,
        entities=tuple(bug.entities),
        origin="rewrite" if bug.level else "probe",
        model=model.name,
        level=bug.level,
        feature=bug.feature,
        symptoms=tuple(excerpt(it.symptom, _SYMPTOM_CHARACTERS) for it in failures),
        seconds=context.baseline.seconds([*failing, *verdict.passed]),
        hunks=hunks,
        exact_patch=exact_if_different(bug.changes.get, fix),
        exact_bug_patch=exact_if_different(snapshot.read, bug.changes),
    )
    issues.put(instance_id, issue)
    return issue


def _confirmed(context: Context, bug: Bug) -> Verdict | None:
    """The bug's verdict on those of its tests that pass, run the same way, without it."""
    tests: Sequence[TestId] = context.stable_tests_of(bug.entities)
    seconds = context.baseline.seconds(tests)
    tests = context.lab.verdict({}, tests, seconds=seconds, fresh=True).passed
    if not tests:
        return None
    verdict = context.lab.verdict(bug.changes, tests, seconds=seconds, fresh=True)
    return verdict if verdict.outcome == "failed" else None
