"""A model whose replies are paid for once: stored on arrival, and replayed from then on."""

import contextlib
import random
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator

from pytest_skillforge.base import SkillForgeError, Store, digest, say
from pytest_skillforge.models.backend import Backend, TemporaryFault, TimedOut, Unreachable
from pytest_skillforge.models.budget import Budget
from pytest_skillforge.models.cache_keys import schema_key
from pytest_skillforge.models.earlier_replies import WORDING, EarlierReplies
from pytest_skillforge.models.prices import cost_of_reply
from pytest_skillforge.models.protocol import ContextOverflow, Reply, Request, RequestFailed
from pytest_skillforge.models.spending import (
    REPLIES,
    TIMEOUTS,
    WHOLE_ATTEMPT,
    Spending,
    StageCost,
    StoredReply,
)
from pytest_skillforge.settings.model import ModelSettings

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0
_LONGEST_RETRY_AFTER = 300.0
_SHORTEST_PAUSE_ANNOUNCED = 5.0
_FAILURES_IN_A_ROW = 5
_RESUME = "Run the same command again later: it carries on from there."


class PaidModel:
    def __init__(self, name: str, backend: Backend, settings: ModelSettings, store: Store) -> None:
        self.name = name
        self._backend = backend
        self._settings = settings
        self._replies = store.records(REPLIES)
        self._earlier = EarlierReplies(self._replies.all(), name)
        self._timeouts = store.records(TIMEOUTS)
        self._budget = Budget(settings)
        self._slots = threading.Semaphore(settings.requests)
        self._lock = threading.Lock()
        self._key_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._spent: list[Spending] = []
        self._answered: set[str] = set()  # in this run, so not counted as replayed
        self._cut_off: set[str] = set()
        self._failures_in_a_row = 0
        self._stop_reason: SkillForgeError | None = None
        self._stopped = threading.Event()

    def ask(self, request: Request) -> Reply:
        key = self._key(request)
        reply = self._replay_or_send(request, key)
        if reply.cut_off:
            self._cut_off.add(key)
        return reply

    def answered_earlier(self, request: Request) -> bool:
        return self._earlier.to(request) is not None

    @contextlib.contextmanager
    def paying_for(self, job: str) -> Iterator[Callable[[Reply], None]]:
        def pay(reply: Reply) -> None:
            reservation.used = reply.usage
            reservation.cost = cost = cost_of_reply(reply, self._settings, is_sum=True)
            place = Request("repair", job, (), turn=WHOLE_ATTEMPT)
            self._store(place, uuid.uuid4().hex, reply, cost)

        with self._slots, self._budget.reserve_attempt() as reservation:
            if self._stop_reason:
                raise self._stop_reason
            try:
                yield pay
            except SkillForgeError as error:
                self._stop(error)
                raise

    def _replay_or_send(self, request: Request, key: str) -> Reply:
        with self._lock:
            key_lock = self._key_locks[key]
        with key_lock:
            cut_key = _cut_off_key(key, self._settings.reply_tokens)
            stored = self._replies.get(key) or self._replies.get(cut_key)
            if reply := (stored.reply if stored else self._earlier.to(request)):
                if key not in self._answered:
                    self._spent.append(Spending({request.stage: StageCost(replayed=1)}))
                return reply
            with self._slots:
                try:
                    return self._send_with_retries(request, key)
                except SkillForgeError as error:
                    self._stop(error)
                    raise

    def spending(self) -> Spending:
        """What this run has spent."""
        return sum(list(self._spent), Spending(cut_off=len(self._cut_off)))

    def close(self) -> None:
        self._stop(SkillForgeError("The run was stopped.", _RESUME))
        self._backend.close()

    def _key(self, request: Request) -> str:
        return digest(
            self.name,
            request.stage,
            request.job,
            f"{request.attempt} {request.turn}",
            schema_key(request.schema),
            *(part for message in request.messages for part in (message.role, message.content)),
            length=32,
        )

    def _send_with_retries(self, request: Request, key: str) -> Reply:
        retries = timeouts = 0
        while True:
            try:
                return self._send(request, key)
            except ContextOverflow:
                raise
            except RequestFailed as failure:
                raise self._given_up(failure) from None
            except TemporaryFault as fault:
                timeouts += isinstance(fault, TimedOut)
                if timeouts > 1 or retries >= self._retries_for(fault):
                    raise self._given_up(fault) from None
                self._pause(fault, retries)
                retries += 1

    def _send(self, request: Request, key: str) -> Reply:
        with self._budget.reserve(request) as reservation:
            if self._stop_reason:
                raise self._stop_reason
            limit = reservation.most.output_tokens
            try:
                reply = self._backend.send(request, limit)
            except TemporaryFault as fault:
                if lost := (reservation.most if isinstance(fault, TimedOut) else fault.usage):
                    reservation.used = lost
                    self._spent.append(Spending(timed_out=lost))
                    self._timeouts.put(uuid.uuid4().hex, lost)
                raise
            reservation.used = reply.usage
            reservation.cost = cost = cost_of_reply(reply, self._settings)
            self._answered.add(key)
            self._store(request, _cut_off_key(key, limit) if reply.cut_off else key, reply, cost)
        if reply.cut_off and limit < self._settings.reply_tokens:
            raise self._budget.spent()
        return reply

    def _store(self, request: Request, key: str, reply: Reply, cost: float | None) -> None:
        place = (request.stage, request.job, request.attempt, request.turn)
        stored = StoredReply(self.name, *place, reply, cost, WORDING)
        self._spent.append(stored.spending())  # paid for, even if it cannot be stored
        self._replies.put(key, stored)
        self._failures_in_a_row = 0

    def _retries_for(self, fault: TemporaryFault) -> int:
        """How often to retry. An address that has never answered is more likely wrong than down."""
        if isinstance(fault, Unreachable) and not self._answered:
            return min(self._settings.retries, 1)
        return self._settings.retries

    def _pause(self, fault: TemporaryFault, retries: int) -> None:
        backoff = min(_FIRST_PAUSE * 2 ** min(retries, 10), _LONGEST_PAUSE) * random.uniform(0.7, 1)
        seconds = backoff if fault.retry_after is None else fault.retry_after
        if seconds > _LONGEST_RETRY_AFTER:
            raise SkillForgeError(f"{fault}, and asks for {seconds / 60:.0f} minutes.", _RESUME)
        if seconds >= _SHORTEST_PAUSE_ANNOUNCED:
            say(f"{fault}. Trying again in {seconds:.0f} s.")
        self._stopped.wait(seconds)

    def _given_up(self, fault: Exception) -> Exception:
        if isinstance(fault, Unreachable):
            return SkillForgeError(f"{fault}.", fault.next_step)
        with self._lock:
            self._failures_in_a_row += 1
            if self._failures_in_a_row < _FAILURES_IN_A_ROW:
                return fault if isinstance(fault, RequestFailed) else RequestFailed(str(fault))
        return SkillForgeError(
            f"{_FAILURES_IN_A_ROW} requests in a row got no reply. The last: {fault}.",
            "Raise --request-timeout." if isinstance(fault, TimedOut) else _RESUME,
        )

    def _stop(self, reason: SkillForgeError) -> None:
        """Send nothing more. Requests that are waiting to retry give up at once."""
        self._stop_reason = self._stop_reason or reason
        self._stopped.set()


def _cut_off_key(key: str, reply_tokens: int) -> str:
    """The key for a reply that was cut off, so that a higher limit asks again."""
    return f"{key}-{reply_tokens}"
