"""Running work that asks a model, where the budget or one failed request stops only that work."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from pytest_skillforge.base import run_all
from pytest_skillforge.models.protocol import BudgetSpent, Refused, RequestFailed
from pytest_skillforge.stages.context import Context

Name = TypeVar("Name", bound=str)
Item = TypeVar("Item")
Result = TypeVar("Result")


def run_paid(
    context: Context,
    stage: str,
    title: str,
    work: Callable[[Item], Result],
    items: Mapping[Name, Item],
) -> list[Result]:
    """The results of the items that finished, in order. The funnel names the others."""
    reasons: dict[type[Exception], str] = {}

    def run_one(name: Name) -> list[Result]:
        try:
            return [work(items[name])]
        except BudgetSpent as spent:
            context.funnel.work_is_left = True
            context.funnel.drop(stage, "left for later: the budget is spent", name)
            reasons.setdefault(BudgetSpent, f"{spent} Run again, or raise it: no reply is lost.")
        except Refused as refusal:
            context.funnel.requests_failed = True
            context.funnel.drop(stage, "refused by the endpoint", name)
            reasons.setdefault(Refused, f"A request was refused: {refusal}")
        except RequestFailed as failure:
            context.funnel.work_is_left = context.funnel.requests_failed = True
            context.funnel.drop(stage, "left for later: a request failed", name)
            note = f"A request failed, and the next run asks again: {failure}"
            reasons.setdefault(RequestFailed, note)
        return []

    # Enough threads for model calls and test runs to overlap; each has a limit of its own.
    workers = context.settings.requests + context.settings.jobs
    results = run_all(title, run_one, list(items), workers)
    for reason in reasons.values():
        context.funnel.note(reason)
    return [result for found in results for result in found]
