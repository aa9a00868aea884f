"""Claude Code's command hooks."""

from skillforge_runtime.hosts import TIMEOUT_SECONDS, events
from skillforge_runtime.hosts.events import Event, Json, text_at

SETTINGS_FILE = ".claude/settings.json"
# Claude Code reads the first only in the folder where it starts, but the second from anywhere in
# the repository and its worktrees. It runs a command that is in both once.
LOCAL_FILE = ".claude/settings.local.json"
NEXT_STEP = "Start a new Claude Code session; /hooks lists the hook."

_TOOLS = "Read|Edit|MultiEdit|Write|Grep|Bash"

reply = events.nested_reply


def event_of(payload: Json) -> Event | None:
    # A subagent has a context of its own.
    conversation = f"{text_at(payload, 'session_id')} {text_at(payload, 'agent_id')}"
    match payload.get("hook_event_name"):
        case "SessionStart":
            return events.session_start(payload, conversation)
        case "UserPromptSubmit" if payload.get("source") in (None, "user", "sdk"):
            return Event("task", payload, conversation)
        case "PostToolUse":
            return Event("tool", payload, conversation, output=payload.get("tool_response"))
        case "PostToolUseFailure":
            return Event("tool", payload, conversation, output=payload.get("error"))
    return None


def examples(prompt: str, command: str) -> list[Json]:
    return events.nested_examples("UserPromptSubmit", "PostToolUse", "Bash", prompt, command)


def settings(command: str) -> Json:
    matchers = {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PostToolUse": _TOOLS,
        "PostToolUseFailure": "Bash",
    }
    handler = {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}
    return events.nested_settings(matchers, handler)
