"""A budget that holds under parallel requests, because each reserves its worst case first."""

import contextlib
import json
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.models.prices import format_cost, prices_of
from pytest_skillforge.models.protocol import BudgetSpent, Request, Usage
from pytest_skillforge.settings.model import ModelSettings

_TOKENS_AROUND_A_MESSAGE = 16
_SHORTEST_USEFUL_REPLY = 512


@dataclass
class Reservation:
    most: Usage
    most_cost: float
    used: Usage = field(default_factory=Usage)  # set by the holder
    cost: float | None = None  # the same; without it, the most that `used` can cost


def check_budget(settings: ModelSettings) -> None:
    if settings.budget_usd is not None and prices_of(settings) is None:
        raise SkillForgeError(
            f"--budget-usd needs the prices of {settings.model}, which are not in the table.",
            "Give --price-input and --price-output (dollars for a million tokens), "
            "or use --budget-tokens.",
        )


class Budget:
    def __init__(self, settings: ModelSettings) -> None:
        check_budget(settings)
        self._settings = settings
        self._used = Usage()
        self._dollars_used = 0.0
        self._held: dict[int, Reservation] = {}
        self._dearest_attempt: Reservation | None = None
        self._hidden_input = 0  # the most that a proxy has been seen to add to a prompt
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def reserve(self, request: Request) -> Iterator[Reservation]:
        """Reserve a request's worst-case usage. May wait for others, or allow a shorter reply."""
        visible_input = _most_input_tokens(request)
        longest = self._settings.reply_tokens
        with self._changed:
            while True:
                most_input = visible_input + self._hidden_input
                room = self._room_for_reply(most_input)
                if room >= longest or not self._held:
                    break
                self._changed.wait()
            if room < min(longest, _SHORTEST_USEFUL_REPLY):
                raise self.spent()
            most = Usage(most_input, int(min(room, longest)))
            reservation = Reservation(most, self._most_cost(most))
            self._held[id(reservation)] = reservation
        try:
            yield reservation
        finally:
            with self._changed:
                added = reservation.used.input_tokens - visible_input
                self._hidden_input = max(self._hidden_input, added)
                self._settle(reservation)

    @contextlib.contextmanager
    def reserve_attempt(self) -> Iterator[Reservation]:
        """Reserve as much as an outside agent's dearest attempt so far. Its first runs alone."""
        with self._changed:
            while True:
                reservation = replace(self._dearest_attempt or Reservation(Usage(), 0))
                tokens, dollars = self._left()
                fits = reservation.most.tokens < tokens and reservation.most_cost < dollars
                is_foreseen = self._dearest_attempt or min(tokens, dollars) == math.inf
                if (fits and is_foreseen) or not self._held:
                    break
                self._changed.wait()
            if not fits:
                raise self.spent()
            self._held[id(reservation)] = reservation
        try:
            yield reservation
        finally:
            with self._changed:
                if reservation.used.tokens:
                    dearest = self._dearest_attempt or reservation
                    self._dearest_attempt = Reservation(
                        max(dearest.most, reservation.used, key=lambda it: it.tokens),
                        max(dearest.most_cost, reservation.cost or 0),
                    )
                self._settle(reservation)

    def spent(self) -> BudgetSpent:
        settings, parts = self._settings, []
        if settings.budget_usd is not None:
            cost = format_cost(self._dollars_used)
            parts.append(f"{cost} of --budget-usd {settings.budget_usd:g}")
        if settings.budget_tokens is not None:
            parts.append(f"{self._used.tokens:,} of --budget-tokens {settings.budget_tokens:,}")
        return BudgetSpent(f"The next request could pass the budget ({' and '.join(parts)} used).")

    def _settle(self, reservation: Reservation) -> None:
        del self._held[id(reservation)]
        self._used += reservation.used
        cost = reservation.cost
        self._dollars_used += self._most_cost(reservation.used) if cost is None else cost
        self._changed.notify_all()

    def _left(self) -> tuple[float, float]:
        """The tokens and dollars that are neither used nor reserved."""
        tokens, dollars = self._settings.budget_tokens, self._settings.budget_usd
        taken = sum((it.most for it in self._held.values()), self._used).tokens
        dollars_taken = sum((it.most_cost for it in self._held.values()), self._dollars_used)
        return (
            math.inf if tokens is None else tokens - taken,
            math.inf if dollars is None else dollars - dollars_taken,
        )

    def _room_for_reply(self, input_tokens: int) -> float:
        room, dollars = self._left()
        room -= input_tokens
        if dollars < math.inf and (prices := prices_of(self._settings, input_tokens)):
            dollars -= prices.most(Usage(input_tokens))
            if dollars < 0:
                return 0
            if prices.output:
                room = min(room, dollars * 1e6 / prices.output)
        return room

    def _most_cost(self, usage: Usage) -> float:
        if self._settings.budget_usd is None:
            return 0
        prices = prices_of(self._settings, usage.input_tokens)
        return prices.most(usage) if prices else 0


def _most_input_tokens(request: Request) -> int:
    """An upper bound on a prompt's tokens: no tokeniser makes more than one of a byte."""
    texts = [message.content for message in request.messages]
    if request.schema:
        texts.append(json.dumps(request.schema))
    return sum(len(text.encode(errors="replace")) + _TOKENS_AROUND_A_MESSAGE for text in texts)
