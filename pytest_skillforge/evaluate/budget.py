"""One budget for the several stores and models that an evaluation uses in turn."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from pytest_skillforge.base.store import Store
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.models.paid import PaidModel
from pytest_skillforge.models.prices import cost_of
from pytest_skillforge.models.spending import Spending, StageCost
from pytest_skillforge.stages.context import Context


class SharedBudget:
    def __init__(self) -> None:
        self.spent = Spending()

    @contextlib.contextmanager
    def model(self, context: Context, store: Store) -> Iterator[PaidModel]:
        """The context's model, with what is left of the budget."""
        settings, timed_out = context.settings, self.spent.timed_out
        used = self.spent.total + StageCost(usage=timed_out, cost=cost_of(timed_out, settings) or 0)
        if settings.budget_usd is not None:
            settings = replace(settings, budget_usd=max(0, settings.budget_usd - (used.cost or 0)))
        if settings.budget_tokens is not None:
            left = max(0, settings.budget_tokens - used.usage.tokens)
            settings = replace(settings, budget_tokens=left)
        with open_model(settings, store, hide=[context.snapshot.tree]) as model:
            try:
                yield model
            finally:
                self.spent += model.spending()
