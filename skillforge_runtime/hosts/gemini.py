"""Gemini CLI's command hooks."""

from skillforge_runtime.hosts import events
from skillforge_runtime.hosts.events import Event, Json, text_at

SETTINGS_FILE = ".gemini/settings.json"
NEXT_STEP = "Start Gemini CLI again, in a folder that it trusts; /hooks lists the hook."

_TOOLS = "read_file|read_many_files|replace|write_file|grep_search|run_shell_command"

reply = events.nested_reply


def event_of(payload: Json) -> Event | None:
    conversation = text_at(payload, "session_id")
    match payload.get("hook_event_name"):
        case "SessionStart":
            return events.session_start(payload, conversation)
        case "BeforeAgent":
            return Event("task", payload, conversation)
        case "AfterTool":
            return Event("tool", payload, conversation, output=payload.get("tool_response"))
        # The "auto" trigger fires before every turn, whether or not anything is then compressed.
        case "PreCompress" if payload.get("trigger") != "auto":
            return Event("compacted", payload, conversation, can_reply=False)
    return None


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
        "timeout": events.TIMEOUT_SECONDS * 1000,
    }
    return events.nested_settings(matchers, handler)
