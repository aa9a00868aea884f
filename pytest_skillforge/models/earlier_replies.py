"""Replies to prompts that have been reworded since. They are found by their place in the work."""

from collections import Counter
from collections.abc import Iterable

from pytest_skillforge.models.protocol import Reply, Request
from pytest_skillforge.models.spending import StoredReply

# Raise it when a prompt is reworded. The stages must still be able to use the earlier replies.
WORDING = 2


class EarlierReplies:
    def __init__(self, replies: Iterable[StoredReply], model: str) -> None:
        earlier = [
            ((it.stage, it.job, it.attempt, it.turn), it.reply)
            for it in replies
            if it.model == model and it.wording < WORDING and not it.reply.cut_off
        ]
        # Several in one place answered different questions, and nothing tells which is which.
        counts = Counter(place for place, _ in earlier)
        self._by_place = {place: reply for place, reply in earlier if counts[place] == 1}

    def to(self, request: Request) -> Reply | None:
        return self._by_place.get((request.stage, request.job, request.attempt, request.turn))
