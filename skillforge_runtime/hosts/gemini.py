"""Gemini CLI's command hooks."""

import os

from skillforge_runtime.base.fast_json import loads
from skillforge_runtime.hosts import TIMEOUT_SECONDS, events
from skillforge_runtime.hosts.events import Event, Json, text_at

SETTINGS_FILE = ".gemini/settings.json"
NEXT_STEP = "Start Gemini CLI again, in a folder that it trusts; /hooks lists the hook."

_TOOLS = "read_file|read_many_files|replace|write_file|grep_search|run_shell_command"
# Gemini CLI turns these into `&lt;` and `&gt;`, so their full-width forms stand in.
_BRACKETS = {ord("<"): "\uff1c", ord(">"): "\uff1e"}
# The turn that it makes up to follow a compressed history.
_AFTER_A_SUMMARY = b'"text":"Got it. Thanks for the additional context!"'
_NEWEST_SUBAGENTS = 8
_TAIL_BYTES = 500_000


def event_of(payload: Json) -> Event | None:
    conversation, transcript = text_at(payload, "session_id"), text_at(payload, "transcript_path")
    match payload.get("hook_event_name"):
        case "SessionStart":
            return events.session_start(payload, conversation)
        case "BeforeAgent":
            event = Event("task", payload, conversation)
        case "AfterTool":
            if subagent := _subagent(payload):
                conversation, transcript = f"{conversation} {os.path.basename(subagent)}", subagent
            event = Event("tool", payload, conversation, output=payload.get("tool_response"))
        # The "auto" trigger fires before every turn, whether or not anything is then compressed.
        case "PreCompress" if payload.get("trigger") != "auto":
            return Event("compacted", payload, conversation, can_reply=False)
        case _:
            return None
    event.transcript, event.compaction_mark = transcript, _AFTER_A_SUMMARY
    return event


def _subagent(payload: Json) -> str:
    """The transcript of the subagent that made this call, if one did. The event does not say.

    Each has one in a folder named after the session, which ends with its pending calls.
    """
    main = text_at(payload, "transcript_path")
    folder = os.path.join(os.path.dirname(main), text_at(payload, "session_id"))
    try:
        with os.scandir(folder if main else "") as entries:
            newest = sorted(((it.stat().st_mtime, it.path) for it in entries), reverse=True)
    except (OSError, ValueError):
        return ""
    paths = [main, *(path for _, path in newest[:_NEWEST_SUBAGENTS])]
    caller = max(paths, key=lambda path: _likeness(path, payload))
    return "" if caller == main else caller


def _likeness(transcript: str, payload: Json) -> int:
    """2 if it waits for this very call, 1 for one of the same tool, else 0."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(0, os.path.getsize(transcript) - _TAIL_BYTES))
            before, _, after = file.read().rpartition(b'"toolCalls":')
        line = before.rpartition(b"\n")[2] + b'"toolCalls":' + after.partition(b"\n")[0]
        return max(
            2 if call["args"].items() >= payload["tool_input"].items() else 1
            for call in loads(line.decode())["toolCalls"]
            if call["name"] == payload["tool_name"]
            and call["status"] not in ("success", "error", "cancelled")
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return 0


def reply(event: Event, text: str) -> Json:
    return events.nested_reply(event, text.translate(_BRACKETS))


def examples(prompt: str, command: str) -> list[Json]:
    return events.nested_examples("BeforeAgent", "AfterTool", "run_shell_command", prompt, command)


def settings(command: str) -> Json:
    matchers = {
        "SessionStart": "clear",
        "BeforeAgent": "",
        "AfterTool": _TOOLS,
        "PreCompress": "manual",
    }
    handler = {
        "name": "skillforge",
        "type": "command",
        "command": command,
        "timeout": TIMEOUT_SECONDS * 1000,
    }
    return events.nested_settings(matchers, handler)
