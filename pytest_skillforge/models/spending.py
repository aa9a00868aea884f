"""Stored replies, and what they cost by stage."""

import typing
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pytest_skillforge.base import Format, Store
from pytest_skillforge.models.prices import cost_of_reply
from pytest_skillforge.models.protocol import Reply, Stage, Usage
from pytest_skillforge.settings.model import ModelSettings

WHOLE_ATTEMPT = -1  # the turn of a record that holds the usage of an outside agent


@dataclass(frozen=True)
class StoredReply:
    model: str
    stage: Stage
    job: str
    attempt: int
    turn: int
    reply: Reply
    cost: float | None  # at the prices that held when it was paid for
    wording: int = 1  # which version of the prompts it answers

    def spending(self) -> "Spending":
        usage, estimated = self.reply.usage, self.reply.estimated
        return Spending({self.stage: StageCost(1, 0, usage, self.cost, estimated)})


REPLIES = Format("replies", StoredReply)
TIMEOUTS = Format("timeouts", Usage)  # the most that each may be charged for


@dataclass(frozen=True)
class StageCost:
    """What one stage spent. Usage and cost cover new requests only: a replay is free."""

    new: int = 0
    replayed: int = 0
    usage: Usage = field(default_factory=Usage)
    cost: float | None = 0.0  # None when a price is unknown
    estimated: bool = False  # some replies came without token counts

    def __add__(self, other: "StageCost") -> "StageCost":
        return StageCost(
            self.new + other.new,
            self.replayed + other.replayed,
            self.usage + other.usage,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
            self.estimated or other.estimated,
        )


@dataclass(frozen=True)
class Spending:
    stages: Mapping[Stage, StageCost] = field(default_factory=dict)
    timed_out: Usage = field(default_factory=Usage)  # the most that lost replies may cost
    cut_off: int = 0  # replies of this run, new or replayed

    def __add__(self, other: "Spending") -> "Spending":
        stages = {
            stage: self.stages.get(stage, StageCost()) + other.stages.get(stage, StageCost())
            for stage in typing.get_args(Stage)
            if stage in self.stages or stage in other.stages
        }
        return Spending(stages, self.timed_out + other.timed_out, self.cut_off + other.cut_off)

    @property
    def total(self) -> StageCost:
        return sum(self.stages.values(), StageCost())


def spending_in(store: Store, settings: ModelSettings) -> Spending:
    """What every stored reply cost. Today's prices fill in for that model's unpriced replies."""
    total = Spending(timed_out=sum(store.records(TIMEOUTS).all(), Usage()))
    for stored in store.records(REPLIES).all():
        if stored.cost is None and stored.model == settings.model:
            is_sum = stored.turn == WHOLE_ATTEMPT
            stored = replace(stored, cost=cost_of_reply(stored.reply, settings, is_sum=is_sum))
        total += stored.spending()
    return total
