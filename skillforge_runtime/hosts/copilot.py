"""GitHub Copilot CLI's command hooks. Its own events have camelCase keys and no name."""

from skillforge_runtime.hosts import TIMEOUT_SECONDS
from skillforge_runtime.hosts.events import Event, Json, text_at

SETTINGS_FILE = ".github/hooks/skillforge.json"
NEXT_STEP = "Start Copilot CLI again, and trust the folder. With -p, that takes --trust-folder."

_TOOLS = "view|create|edit|str_replace_editor|apply_patch|grep|rg|bash"
# The second names are those that it sends to hooks taken from Claude Code's settings.
_SNAKE_CASE = {
    "sessionId": "session_id",
    "toolName": "tool_name",
    "toolArgs": "tool_input",
    "toolResult": "tool_result",
}


def event_of(payload: Json) -> Event | None:
    payload = {_SNAKE_CASE.get(key, key): value for key, value in payload.items()}
    conversation = text_at(payload, "session_id")  # a subagent has its own
    if "tool_name" in payload:
        return Event("tool", payload, conversation, output=payload.get("tool_result"))
    if "prompt" in payload:
        return Event("task", payload, conversation, can_reply="transformedPrompt" in payload)
    if "trigger" in payload:
        return Event("compacted", payload, conversation, can_reply=False)
    return None


def reply(event: Event, text: str) -> Json:
    if event.kind == "task":
        prompt = text_at(event.payload, "transformedPrompt")
        return {"modifiedTransformedPrompt": f"{prompt}\n\n{text}"}
    return {"additionalContext": text}


def examples(prompt: str, command: str) -> list[Json]:
    return [
        {"prompt": prompt, "transformedPrompt": ""},
        {"toolName": "bash", "toolArgs": {"command": command}},
    ]


def settings(command: str) -> Json:
    handler = {"type": "command", "bash": command, "timeoutSec": TIMEOUT_SECONDS}
    return {
        "version": 1,
        "hooks": {
            "userPromptTransformed": [dict(handler)],
            "postToolUse": [handler | {"matcher": _TOOLS}],
            "preCompact": [dict(handler)],
        },
    }
