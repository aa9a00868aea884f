"""A budget that holds under parallel requests, because each reserves its worst case first."""

import contextlib
import json
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.models.prices import cost_of, format_cost
from pytest_skillforge.models.protocol import BudgetSpent, Request, Usage
from pytest_skillforge.settings.model import ModelSettings

_TOKENS_AROUND_A_MESSAGE = 16
_SHORTEST_USEFUL_REPLY = 512


@dataclass
class Reservation:
    most: Usage
    used: Usage = field(default_factory=Usage)  # set by the holder


def check_budget(settings: ModelSettings) -> None:
    if settings.budget_usd is not None and cost_of(Usage(), settings) is None:
        raise SkillForgeError(
            f"--budget-usd needs the prices of {settings.model}, which are unknown.",
            "Give --price-input and --price-output (dollars for a million tokens), "
            "or use --budget-tokens.",
        )


class Budget:
    def __init__(self, settings: ModelSettings) -> None:
        check_budget(settings)
        self._settings = settings
        self._used = Usage()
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
                added = reservation.used.input_tokens - visible_input
                self._hidden_input = max(self._hidden_input, added)
                self._changed.notify_all()

    def spent(self) -> BudgetSpent:
        settings, parts = self._settings, []
        if settings.budget_usd is not None:
            cost = format_cost(cost_of(self._used, settings))
            parts.append(f"{cost} of --budget-usd {settings.budget_usd:g}")
        if settings.budget_tokens is not None:
            parts.append(f"{self._used.tokens:,} of --budget-tokens {settings.budget_tokens:,}")
        return BudgetSpent(f"The next request could pass the budget ({' and '.join(parts)} used).")

    def _room_for_reply(self, input_tokens: int) -> float:
        settings = self._settings
        taken = sum(self._held.values(), self._used + Usage(input_tokens))
        room = math.inf if settings.budget_tokens is None else settings.budget_tokens - taken.tokens
        if settings.budget_usd is not None:
            dollars = settings.budget_usd - (cost_of(taken, settings) or 0)
            if dollars < 0:
                return 0
            if settings.price_output:
                room = min(room, dollars * 1e6 / settings.price_output)
        return room


def _most_input_tokens(request: Request) -> int:
    """An upper bound on a prompt's tokens: no tokeniser makes more than one of a byte."""
    texts = [message.content for message in request.messages]
    if request.schema:
        texts.append(json.dumps(request.schema))
    return sum(len(text.encode(errors="replace")) + _TOKENS_AROUND_A_MESSAGE for text in texts)
