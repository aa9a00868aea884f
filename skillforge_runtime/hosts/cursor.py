"""Cursor's command hooks. The reply to a prompt cannot add text, so the next tool's does."""

from skillforge_runtime.hosts import TIMEOUT_SECONDS
from skillforge_runtime.hosts.events import Event, Json, decoded, nested_examples, text_at

SETTINGS_FILE = ".cursor/hooks.json"
NEXT_STEP = "In Cursor, the skills for a task arrive with the agent's first tool call."


def event_of(payload: Json) -> Event | None:
    conversation = text_at(payload, "conversation_id") or text_at(payload, "session_id")
    roots = payload.get("workspace_roots")
    if not payload.get("cwd") and isinstance(roots, list) and roots:
        payload = payload | {"cwd": roots[0]}
    # The capitalised names are those of hooks that Cursor took from Claude Code's settings.
    match payload.get("hook_event_name"):
        case "beforeSubmitPrompt" | "UserPromptSubmit":
            return Event("task", payload, conversation, can_reply=False)
        case "postToolUse" | "PostToolUse":
            output = payload.get("tool_output")
            output = decoded(output) if isinstance(output, str) else output
            return Event("tool", payload, conversation, output=output)
        case "preCompact":
            return Event("compacted", payload, conversation, can_reply=False)
    return None


def reply(_: Event, text: str) -> Json:
    return {"additional_context": text}


def examples(prompt: str, command: str) -> list[Json]:
    return nested_examples("beforeSubmitPrompt", "postToolUse", "Shell", prompt, command)


def settings(command: str) -> Json:
    handler = {"command": command, "timeout": TIMEOUT_SECONDS}
    return {
        "version": 1,
        "hooks": {
            "beforeSubmitPrompt": [dict(handler)],
            "postToolUse": [handler | {"matcher": "Read|Write|Shell|Grep"}],
            "preCompact": [dict(handler)],
        },
    }
