"""One module for each agent that runs command hooks."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOSTS = ("claude-code", "codex", "gemini", "cursor", "copilot", "opencode")
TIMEOUT_SECONDS = 20
DOCTOR = "skillforge-doctor"  # starts the session id of the events that `doctor` sends


def host_module(host: str) -> "Any":
    """Import a host's module. docs/extending.md lists what each one defines."""
    return __import__(f"{__name__}.{host.replace('-', '_')}", fromlist=["event_of"])


def sender_of(payload: "dict[str, Any]", named: str) -> str:
    """Cursor and Copilot CLI also run the hooks that they find in Claude Code's settings."""
    if "cursor_version" in payload:
        return "cursor"
    is_copilot = "timestamp" in payload and "transcript_path" not in payload
    return "copilot" if named == "claude-code" and is_copilot else named
