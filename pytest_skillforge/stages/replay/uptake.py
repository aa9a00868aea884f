"""Which replayed fixes a model practises on: they are free to make, but not to repair."""

from dataclasses import replace

from pytest_skillforge.models.protocol import Model
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import ISSUES, PracticeIssue
from pytest_skillforge.stages.paid_work import run_paid
from pytest_skillforge.stages.replay.records import STAGE, Replayed, fixes_wanted
from pytest_skillforge.stages.replay.statement import with_statement


def take_up(context: Context, model: Model) -> None:
    """Give the model its share. The first to take an issue writes the statement for all."""
    tried: set[str] = set()

    def work(issue: PracticeIssue) -> bool:
        assert issue.past_fix
        verdict = context.lab.verdict(
            issue.changes(context.snapshot) or {},
            issue.fail_to_pass,
            seconds=issue.seconds,
            fresh=True,
        )
        if verdict.outcome != "failed" or verdict.passed:
            context.funnel.drop(STAGE, "outdated: their tests have changed", issue.instance_id)
            return False
        fix = replace(issue.past_fix, models=(*issue.past_fix.models, model.name))
        if not issue.past_fix.models:
            issue = with_statement(context, model, issue, verdict.failures)
        context.store.records(ISSUES).put(issue.instance_id, replace(issue, past_fix=fix))
        return True

    while True:
        chosen, spare = next_for(context, model.name, tried)
        tried.update(issue.instance_id for issue in chosen)
        items = {issue.instance_id: issue for issue in chosen}
        results = run_paid(context, STAGE, "Writing statements", work, items)
        if all(results) or len(results) < len(chosen):  # else others take the outdated ones' places
            break
    if spare:
        context.funnel.note(
            f"{spare:,} more replayed fixes are ready. To practise on them, raise --fixes."
        )


def next_for(
    context: Context, model: str, tried: set[str] | None = None
) -> tuple[list[PracticeIssue], int]:
    """The issues that would fill the model's share, and how many others there are."""
    replayed = Replayed(context)
    taken = replayed.taken_by(model)
    free = [it for it in replayed.usable if it not in taken and it.instance_id not in (tried or ())]
    covered = {entity for issue in taken for entity in issue.entities}

    def priority(issue: PracticeIssue) -> tuple[bool, bool]:
        """Lessons attach to functions, and a second fix of one adds less than the first."""
        return not covered.isdisjoint(issue.entities), not any(
            entity in context.trace.reach for entity in issue.entities
        )

    chosen = []
    for _ in range(min(fixes_wanted(context.settings) - len(taken), len(free))):
        chosen.append(min(free, key=priority))
        free.remove(chosen[-1])
        covered.update(chosen[-1].entities)
    return chosen, len(free)
