"""Codex's command hooks. Its schemas forbid any key that they do not name."""

from skillforge_runtime.hosts import TIMEOUT_SECONDS, events
from skillforge_runtime.hosts.events import Event, Json, text_at

SETTINGS_FILE = ".codex/hooks.json"
NEXT_STEP = (
    "Codex skips a new or changed hook until you trust the project and approve it in /hooks."
)

reply = events.nested_reply


def event_of(payload: Json) -> Event | None:
    # A subagent reports its parent's session, and not every version says which agent it is.
    agent = text_at(payload, "agent_id") or text_at(payload, "transcript_path")
    conversation = f"{text_at(payload, 'session_id')} {agent}"
    match payload.get("hook_event_name"):
        case "SessionStart":
            return events.session_start(payload, conversation)
        case "UserPromptSubmit":
            return Event("task", payload, conversation)
        case "PostToolUse":
            return Event("tool", payload, conversation, output=payload.get("tool_response"))
    return None


def examples(prompt: str, command: str) -> list[Json]:
    return events.nested_examples("UserPromptSubmit", "PostToolUse", "Bash", prompt, command)


def settings(command: str) -> Json:
    matchers = {
        "SessionStart": "compact|clear",
        "UserPromptSubmit": "",
        "PostToolUse": "Bash|apply_patch",
    }
    handler = {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}
    return events.nested_settings(matchers, handler)
