"""The built-in agent: one shell command a turn, as text, so that any chat model can drive it."""

from dataclasses import dataclass, field, replace

from pytest_skillforge.base import clipped
from pytest_skillforge.lab.protocol import Lab, Workspace
from pytest_skillforge.models.prices import estimate_tokens
from pytest_skillforge.models.protocol import ContextOverflow, Message, Model, Reply, Request
from pytest_skillforge.prompts import render
from pytest_skillforge.repo import Changes
from pytest_skillforge.sandbox.protocol import Access
from pytest_skillforge.settings.repair import RepairSettings
from pytest_skillforge.stages.repair.actions import Action, action_in, submits
from pytest_skillforge.stages.repair.journal import Journal, Save, Turn
from pytest_skillforge.stages.repair.messages import Advice, Adviser, observation_of
from pytest_skillforge.stages.repair.mirror import Mirror
from pytest_skillforge.stages.repair.records import Ending, RepairTask, Step

_UNUSABLE_IN_A_ROW = 3
_SAME_STEP_IN_A_ROW = 4
_ECHO_OF_UNUSABLE_REPLY = 1000
_SHORT_ANSWER = 200
_SHORT_REPLY = 600
_RECENT_TURNS = 3


@dataclass
class BuiltInAgent:
    rules: str
    task: RepairTask
    job: str
    model: Model
    settings: RepairSettings
    mirror: Mirror
    adviser: Adviser
    access: Access | None = None  # what its commands may reach beyond the workspace
    _restored: Changes = field(init=False)  # from before a resume; the workspace starts with them

    def work(self, journal: Journal, lab: Lab, save: Save) -> Journal:
        """Take turns until the attempt ends. Resuming restores the files and reruns no command."""
        self._restored = journal.changes
        self.mirror.follow(journal.changes)
        with lab.workspace({**self.task.start, **journal.changes}) as workspace:
            self.mirror.sandbox_root = workspace.root
            for step in journal.steps:  # so that the hook shows nothing twice
                self.adviser.on_command(step.command, step.observation)
            while journal.ended is None:
                journal = self._take_turn(journal, workspace)
                save(journal)
        return journal

    def _take_turn(self, journal: Journal, workspace: Workspace) -> Journal:
        if limit := self._limit_reached(journal):
            return replace(journal, ended=limit)
        try:
            reply = self._ask(journal)
        except ContextOverflow:
            return self._shortened(journal) or replace(journal, ended="context full")
        journal = replace(journal, usage=journal.usage + reply.usage, cut_off=reply.cut_off)
        action = action_in(reply)
        if isinstance(action, Action):
            return self._act(journal, reply, action, workspace)
        echo = clipped(reply.text.strip(), _ECHO_OF_UNUSABLE_REPLY) or "(empty)"
        turn = Turn(None, echo, render("repair_unusable", problem=action))
        return replace(journal, turns=(*journal.turns, turn))

    def _limit_reached(self, journal: Journal) -> Ending | None:
        last = journal.turns[-_UNUSABLE_IN_A_ROW:]
        if sum(turn.step is None for turn in last) == _UNUSABLE_IN_A_ROW:
            return "unusable replies"
        recent = [(it.command, it.observation) for it in journal.steps[-_SAME_STEP_IN_A_ROW:]]
        if len(recent) == _SAME_STEP_IN_A_ROW and len(set(recent)) == 1:
            return "going in circles"
        if len(journal.turns) >= self.settings.max_steps:
            return "step limit"
        if journal.usage.tokens >= self.settings.attempt_tokens:
            return "token limit"
        return "time limit" if self._seconds_left(journal) <= 0 else None

    def _seconds_left(self, journal: Journal) -> float:
        return self.settings.attempt_minutes * 60 - journal.seconds

    def _ask(self, journal: Journal) -> Reply:
        messages, most = self._messages(journal), self.settings.context_tokens
        if most is not None and estimate_tokens(*messages) > most:
            raise ContextOverflow
        return self.model.ask(Request("repair", self.job, messages, turn=len(journal.turns)))

    def _messages(self, journal: Journal) -> tuple[Message, ...]:
        """The conversation. It only grows, so that providers can cache it, until shortened."""
        task = self.task.statement.strip() + journal.task_advice
        messages = [Message("system", self.rules), Message("user", task)]
        for position, turn in enumerate(journal.turns):
            reply, answer = turn.reply, turn.answer
            if position < journal.shortened:
                reply, answer = clipped(reply, _SHORT_REPLY), clipped(answer, _SHORT_ANSWER)
            messages += [Message("assistant", reply), Message("user", answer + turn.advice)]
        return tuple(messages)

    def _shortened(self, journal: Journal) -> Journal | None:
        """The journal with old turns clipped, if any: many at once, as a cut empties the cache."""
        for kept in (_RECENT_TURNS, 1, 0):
            shorter = replace(journal, shortened=max(len(journal.turns) - kept, journal.shortened))
            if self._messages(shorter) != self._messages(journal):
                return shorter
        return None

    def _act(self, journal: Journal, reply: Reply, action: Action, workspace: Workspace) -> Journal:
        timeout = min(self.settings.command_timeout, self._seconds_left(journal))
        execution = workspace.run(action.command, timeout, access=self.access)
        observation = observation_of(execution.output, self.settings.output_chars)
        edited = self.mirror.follow({**self._restored, **workspace.changes()})
        touches = self.mirror.touches("bash", {"command": action.command}, observation)
        done = submits(action.command, execution)
        turns_left = self.settings.max_steps - len(journal.turns) - 1
        unread = done or not turns_left
        advice = Advice() if unread else self.adviser.on_command(action.command, observation)
        step = Step(
            action.thought,
            action.command,
            execution.exit_code,
            observation,
            read=self.mirror.entities(touches, "read", "search"),
            edited=edited,
            skills=advice.skills,
            advice=advice.text,
            opened=self.mirror.entities(touches, "read"),
            seconds=round(execution.seconds, 2),
        )
        answer = render(
            "repair_observation",
            observation=observation,
            exit_code=execution.exit_code,
            timeout=round(timeout, 1),
            more_followed=action.more_followed,
            turns_left=turns_left,
        )
        return replace(
            journal,
            turns=(*journal.turns, Turn(step, reply.text.strip(), answer, advice.text)),
            changes=self.mirror.changes,
            seconds=journal.seconds + execution.seconds,
            ended="submitted" if done else None,
        )
