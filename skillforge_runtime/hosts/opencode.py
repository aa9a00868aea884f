"""opencode, which runs no command hooks: `install` writes a plugin that sends it these events."""

import os

from skillforge_runtime.base.fast_json import dumps
from skillforge_runtime.hosts.events import Event, Json, nested_examples, text_at

SETTINGS_FILE = ".opencode/plugins/skillforge.js"
NEXT_STEP = "Start opencode again: it loads the plugin as it starts."


def event_of(payload: Json) -> Event | None:
    conversation = text_at(payload, "session_id")  # a subagent has its own
    match payload.get("hook_event_name"):
        case "chat.message":
            return Event("task", payload, conversation)
        case "tool.execute.after":
            return Event("tool", payload, conversation, output=payload.get("tool_response"))
        case "session.compacted":
            return Event("compacted", payload, conversation, can_reply=False)
    return None


def reply(_: Event, text: str) -> Json:
    return {"additionalContext": text}


def examples(prompt: str, command: str) -> list[Json]:
    return nested_examples("chat.message", "tool.execute.after", "bash", prompt, command)


def plugin(command: str) -> str:
    """The text of `SETTINGS_FILE`, in place of other hosts' `settings`."""
    path = os.path.join(os.path.dirname(__file__), "opencode_plugin.js")
    with open(path, encoding="utf-8") as file:
        return file.read().replace('const command = ""', f"const command = {dumps(command)}")
