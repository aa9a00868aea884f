"""One module for each agent that runs command hooks. Exports `HOSTS` and `host_module`."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOSTS = ("claude-code", "codex", "gemini", "cursor")


def host_module(host: str) -> "Any":
    """Import a host's module: `event_of`, `reply`, `settings`, `SETTINGS_FILE` and `NEXT_STEP`."""
    return __import__(f"{__name__}.{host.replace('-', '_')}", fromlist=["event_of"])
