"""What an outside agent left behind: a mini-swe-agent trajectory file, or the hook's log."""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_skillforge.base import SHELL_LANGUAGES, fenced_blocks
from pytest_skillforge.models.completions import text_of
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.models.usage import usage_of
from pytest_skillforge.stages.repair.records import Ending

Record = dict[str, Any]

_MINI_ENDINGS: dict[str, Ending] = {
    "Submitted": "submitted",
    "LimitsExceeded": "step limit",
    "TimeExceeded": "time limit",
    "RepeatedFormatError": "unusable replies",
    "ContextWindowExceededError": "context full",
}
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError, IndexError, RecursionError)


@dataclass(frozen=True)
class LoggedCall:
    tool: str
    arguments: Mapping[str, object]
    output: str = ""
    thought: str = ""
    exit_code: int | None = None
    skills: tuple[str, ...] = ()

    @property
    def command(self) -> str:
        command = self.arguments.get("command")
        if isinstance(command, str):
            return command
        return f"{self.tool} {json.dumps(self.arguments, ensure_ascii=False)}"


@dataclass(frozen=True)
class Report:
    calls: tuple[LoggedCall, ...] = ()
    ended: Ending | None = None
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None


def read_report(trajectory: bytes | None, hook_log: bytes | None) -> Report:
    """The trajectory's calls with the log's skills, or the log alone without a trajectory."""
    logged = list(_logged_calls(hook_log or b""))
    with contextlib.suppress(*_MALFORMED):
        report = _mini_report(json.loads(trajectory or b""))
        return replace(report, calls=tuple(_with_skills(report.calls, logged)))
    return Report(tuple(logged))


def _logged_calls(log: bytes) -> Iterator[LoggedCall]:
    for line in log.splitlines():
        with contextlib.suppress(*_MALFORMED):
            record = json.loads(line)
            if record["format"] == 1 and record["tool"] != "task":
                arguments, shown = dict(record["arguments"]), tuple(map(str, record["shown"]))
                tool = str(record["tool"])
                if tool == "file":  # `SkillHook.on_file`, put as a reading tool would put it
                    lines = arguments.pop("lines") or ()
                    arguments.update(zip(("start_line", "end_line"), lines, strict=False))
                    tool = "read_file"
                yield LoggedCall(tool, arguments, str(record["output"]), skills=shown)


def _with_skills(calls: Sequence[LoggedCall], logged: Sequence[LoggedCall]) -> Iterator[LoggedCall]:
    waiting = list(logged)
    for call in calls:
        twin = next((other for other in waiting if other.command == call.command), None)
        if twin:
            waiting.remove(twin)
        yield replace(call, skills=twin.skills) if twin else call


def _mini_report(body: Record) -> Report:
    if not body["trajectory_format"].startswith("mini-swe-agent"):
        raise ValueError("another format")
    messages, info = body["messages"], body.get("info") or {}
    first_generation = body["trajectory_format"] == "mini-swe-agent-1"
    calls = _first_generation_calls(messages) if first_generation else _calls(messages)
    cost = (info.get("model_stats") or {}).get("instance_cost")
    status = info.get("exit_status")
    return Report(
        tuple(calls),
        _MINI_ENDINGS.get(status, "agent failed") if status else None,
        sum(filter(None, map(_usage_in, messages)), Usage()),
        # It writes 0 for a model whose price it does not know.
        float(cost) if isinstance(cost, int | float) and 0 < cost < 1e9 else None,
    )


def _calls(messages: list[Record]) -> Iterator[LoggedCall]:
    for position, message in enumerate(messages):
        actions = _extra(message).get("actions") or []
        following = messages[position + 1 : position + 1 + len(actions)]
        for index, action in enumerate(actions):
            result = _extra(following[index]) if index < len(following) else {}
            code = result.get("returncode")
            yield LoggedCall(
                "bash",
                {"command": str(action["command"])},
                str(result.get("raw_output") or result.get("submission") or ""),
                _thought_in(message) if index == 0 else "",
                code if isinstance(code, int) and code >= 0 else None,
            )


def _first_generation_calls(messages: list[Record]) -> Iterator[LoggedCall]:
    for message, answer in zip(messages, [*messages[1:], {}], strict=False):
        blocks = fenced_blocks(text_of(message.get("content")))
        commands = [block for block in blocks if block.language in SHELL_LANGUAGES]
        if message.get("role") == "assistant" and len(commands) == 1:
            output = text_of(answer.get("content"))
            code = output.partition("<returncode>")[2].partition("</returncode>")[0]
            arguments = {"command": commands[0].code.strip()}
            exit_code = int(code) if code.isdecimal() else None
            yield LoggedCall("bash", arguments, output, commands[0].before, exit_code)


def _thought_in(message: Record) -> str:
    items = message.get("output") or [message]  # the Responses API nests its messages
    text = "".join(text_of(item.get("content")) for item in items)
    return text.partition("```mswea_bash_command")[0].strip()


def _usage_in(message: Record) -> Usage | None:
    response = _extra(message).get("response")
    return usage_of((response if isinstance(response, dict) else message).get("usage"))


def _extra(message: Record) -> Record:
    return message.get("extra") or {}
