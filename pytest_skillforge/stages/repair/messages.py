"""The built-in agent's messages. They only grow, so providers can cache them, until shortened."""

import dataclasses
import re

from pytest_skillforge.base.excerpts import clipped
from pytest_skillforge.models.backend import encodable
from pytest_skillforge.models.protocol import Message
from pytest_skillforge.models.secrets import without_secrets
from pytest_skillforge.prompts import render
from pytest_skillforge.repo.snapshot import Snapshot
from pytest_skillforge.runners.registry import runner_arguments, runner_for
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.repair.journal import Journal
from pytest_skillforge.stages.repair.records import RepairTask

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
_SHORT_ANSWER = 200
_SHORT_REPLY = 600
_RECENT_TURNS = 3


def suite_command(settings: Settings, snapshot: Snapshot) -> str:
    """With the user's pytest arguments, or an agent would run the tests that they left out."""
    return runner_for(snapshot).suite_command(runner_arguments(settings, snapshot.root))


def rules_for(task: RepairTask, settings: Settings, snapshot: Snapshot) -> str:
    return render(
        "repair_system",
        turns=settings.max_steps,
        hidden_tests=bool(task.hidden),
        test_command=suite_command(settings, snapshot),
    )


def messages_of(rules: str, task: RepairTask, journal: Journal) -> tuple[Message, ...]:
    messages = [
        Message("system", rules),
        Message("user", task.statement.strip() + journal.task_advice),
    ]
    for position, turn in enumerate(journal.turns):
        reply, answer = turn.reply, turn.answer
        if position < journal.shortened:
            reply, answer = clipped(reply, _SHORT_REPLY), clipped(answer, _SHORT_ANSWER)
        messages += [Message("assistant", reply), Message("user", answer + turn.advice)]
    return tuple(messages)


def shortened(rules: str, task: RepairTask, journal: Journal) -> Journal | None:
    """Much at once, since each shortening empties the provider's cache. None if nothing is left."""
    count, now = len(journal.turns), messages_of(rules, task, journal)
    for kept in (_RECENT_TURNS, 1, 0):
        shorter = dataclasses.replace(journal, shortened=max(count - kept, journal.shortened))
        if messages_of(rules, task, shorter) != now:
            return shorter
    return None


def observation_of(output: str, limit: int) -> str:
    """Output that is fit to send and to store."""
    return clipped(_TERMINAL_CODES.sub("", without_secrets(encodable(output))).rstrip(), limit)
