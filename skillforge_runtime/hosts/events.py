"""What the hosts of command hooks have in common. Light to import, like the hosts' own modules."""

from skillforge_runtime.base.fast_json import loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    # "compacted": what was shown is gone and the task goes on. "cleared": the task is gone too.
    Kind = Literal["task", "tool", "started", "compacted", "cleared"]

Json = dict[str, "Any"]

_NO_MODEL = ("", "auto", "default", "unknown")
_OUTPUT_KEYS = (
    *("stdout", "stderr", "output", "llmContent", "content", "text", "error", "message"),
    *("filenames", "textResultForLlm", "text_result_for_llm"),
)


class Event:
    def __init__(
        self,
        kind: "Kind",
        payload: Json,
        conversation: str,
        *,
        output: object = None,
        can_reply: bool = True,
    ) -> None:
        self.kind = kind
        self.host = ""  # for the log
        self.payload = payload
        # For a host that sends no event for a compaction: a file, and what it then gains.
        self.transcript, self.compaction_mark = "", b""
        self.conversation = conversation
        self.can_reply = can_reply
        self.name = text_at(payload, "hook_event_name")
        self.cwd = text_at(payload, "cwd")
        self.prompt = text_at(payload, "prompt")
        self.tool = text_at(payload, "tool_name")
        self.arguments = _arguments(payload.get("tool_input"))
        self.output = _plain_text(output)
        model = text_at(payload, "model")
        self.model = None if model.lower() in _NO_MODEL else model


def text_at(payload: Json, key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def session_start(payload: Json, conversation: str) -> Event:
    kinds: dict[str, Kind] = {"compact": "compacted", "clear": "cleared"}
    return Event(kinds.get(text_at(payload, "source"), "started"), payload, conversation)


def nested_examples(task: str, tool: str, shell: str, prompt: str, command: str) -> list[Json]:
    return [
        {"hook_event_name": task, "prompt": prompt},
        {"hook_event_name": tool, "tool_name": shell, "tool_input": {"command": command}},
    ]


def nested_reply(event: Event, text: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}


def nested_settings(matchers: dict[str, str], handler: Json) -> Json:
    """Claude Code's shape, which Codex and Gemini CLI share. An empty matcher takes everything."""
    return {
        "hooks": {
            event: [({"matcher": matcher} if matcher else {}) | {"hooks": [dict(handler)]}]
            for event, matcher in matchers.items()
        }
    }


def _arguments(given: object) -> Json:
    if isinstance(given, str):
        given = decoded(given)
    if isinstance(given, str):
        return {"command": given}
    return given if isinstance(given, dict) else {}


def decoded(text: str) -> object:
    """Parse the text if it is JSON, as some hosts send objects that way."""
    try:
        return loads(text) if text.startswith(("{", '"')) else text
    except (ValueError, RecursionError):
        return text


def _plain_text(output: object, depth: int = 0) -> str:
    if isinstance(output, str):
        return output
    if isinstance(output, dict):
        output = [output.get(key) for key in _OUTPUT_KEYS]
    if not isinstance(output, list) or depth > 3:
        return ""
    return "\n".join(filter(None, (_plain_text(part, depth + 1) for part in output[:100])))
