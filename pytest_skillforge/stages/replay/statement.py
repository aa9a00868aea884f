"""The statement of a replayed fix. A test that was written with a fix may quote it."""

from collections.abc import Sequence
from dataclasses import replace

from pytest_skillforge.models.protocol import Model
from pytest_skillforge.runners.verdict import Failure
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.create import statement_for
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.issues.statement import distinct_failures
from pytest_skillforge.stages.replay.evidence import steps_to

_SHORTEST_TELLING_LINE = 16


def with_statement(
    context: Context, model: Model | None, issue: PracticeIssue, failures: Sequence[Failure]
) -> PracticeIssue:
    """The issue with a statement from the failures alone: never from the commit's message."""
    failures = distinct_failures(failures)
    sources = {failure.test: steps_to(context, failure) for failure in failures}
    statement = statement_for(context, model, issue, failures, sources)
    for hunk in issue.hunks:
        for line in sorted(set(hunk.before) - set(hunk.after)):
            if len(code := line.decode(errors="replace").strip()) >= _SHORTEST_TELLING_LINE:
                statement = statement.replace(code, "[...]")
    return replace(issue, problem_statement=statement)
