"""A budget that holds under parallel requests, because each reserves its worst case first."""

import contextlib
import json
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.models.prices import format_cost, prices_of
from pytest_skillforge.models.protocol import BudgetSpent, Request, Usage
from pytest_skillforge.settings.model import ModelSettings

_TOKENS_AROUND_A_MESSAGE = 16
_SHORTEST_USEFUL_REPLY = 512


@dataclass
class Reservation:
    most: Usage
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
        self._held: dict[int, Usage] = {}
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
            reservation = Reservation(Usage(most_input, int(min(room, longest))))
            self._held[id(reservation)] = reservation.most
        try:
            yield reservation
        finally:
            with self._changed:
                del self._held[id(reservation)]
                self._used += reservation.used
                cost = reservation.cost
                self._dollars_used += self._most_cost(reservation.used) if cost is None else cost
                added = reservation.used.input_tokens - visible_input
                self._hidden_input = max(self._hidden_input, added)
                self._changed.notify_all()

    def spent(self) -> BudgetSpent:
        settings, parts = self._settings, []
        if settings.budget_usd is not None:
            cost = format_cost(self._dollars_used)
            parts.append(f"{cost} of --budget-usd {settings.budget_usd:g}")
        if settings.budget_tokens is not None:
            parts.append(f"{self._used.tokens:,} of --budget-tokens {settings.budget_tokens:,}")
        return BudgetSpent(f"The next request could pass the budget ({' and '.join(parts)} used).")

    def _room_for_reply(self, input_tokens: int) -> float:
        settings = self._settings
        taken = sum(self._held.values(), self._used + Usage(input_tokens))
        room = math.inf if settings.budget_tokens is None else settings.budget_tokens - taken.tokens
        if settings.budget_usd is not None and (prices := prices_of(settings, input_tokens)):
            held = sum(map(self._most_cost, (*self._held.values(), Usage(input_tokens))))
            dollars = settings.budget_usd - self._dollars_used - held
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
