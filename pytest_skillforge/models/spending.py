"""Stored replies, and what they cost by stage."""

import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from pytest_skillforge.base.store import Format, Store
from pytest_skillforge.models.prices import cost_of
from pytest_skillforge.models.protocol import Reply, Stage, Usage
from pytest_skillforge.settings.model import ModelSettings


@dataclass(frozen=True)
class StoredReply:
    model: str
    stage: Stage
    job: str
    attempt: int
    turn: int
    reply: Reply
    cost: float | None  # at the prices configured when it was bought


REPLIES = Format("replies", StoredReply)
TIMEOUTS = Format("timeouts", Usage)  # the most that each may be charged for

_NOTHING = Usage()


@dataclass(frozen=True)
class StageCost:
    """Usage and cost are those of the new requests: a replayed one is free."""

    new: int = 0
    replayed: int = 0
    usage: Usage = field(default_factory=Usage)
    cost: float | None = 0.0  # None when a price is unknown
    estimated: bool = False  # some replies came without token counts

    @classmethod
    def of_purchase(cls, reply: Reply, cost: float | None) -> "StageCost":
        return cls(new=1, usage=reply.usage, cost=cost, estimated=reply.estimated)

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
    timed_out: Usage = _NOTHING  # the most that requests with no reply may be charged for
    cut_off: int = 0  # replies of this run, bought or replayed

    @classmethod
    def of(
        cls, entries: Iterable[tuple[Stage, StageCost]], timed_out: Usage = _NOTHING
    ) -> "Spending":
        sums: dict[Stage, StageCost] = {}
        for stage, tally in entries:
            sums[stage] = sums.get(stage, StageCost()) + tally
        in_order = {stage: sums[stage] for stage in typing.get_args(Stage) if stage in sums}
        return cls(in_order, timed_out)

    def __add__(self, other: "Spending") -> "Spending":
        entries = (*self.stages.items(), *other.stages.items())
        both = Spending.of(entries, self.timed_out + other.timed_out)
        return replace(both, cut_off=self.cut_off + other.cut_off)

    @property
    def total(self) -> StageCost:
        return sum(self.stages.values(), StageCost())


def spending_in(store: Store, settings: ModelSettings) -> Spending:
    """Every stored reply. Today's prices fill in for replies of that model bought without any."""

    def tally(stored: StoredReply) -> StageCost:
        unpriced = stored.cost is None and stored.model == settings.model
        cost = cost_of(stored.reply.usage, settings) if unpriced else stored.cost
        return StageCost.of_purchase(stored.reply, cost)

    entries = ((stored.stage, tally(stored)) for stored in store.records(REPLIES).all())
    return Spending.of(entries, sum(store.records(TIMEOUTS).all(), Usage()))
