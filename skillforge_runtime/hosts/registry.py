"""The agents that run command hooks, and the module for each."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOSTS = ("claude-code", "codex", "gemini", "cursor")


def host_module(host: str) -> Any:
    """It has `event_of(payload)`, `reply(event, text)`, `settings(command)`, `SETTINGS_FILE` and
    `NEXT_STEP`.
    """
    return __import__(f"skillforge_runtime.hosts.{host.replace('-', '_')}", fromlist=["event_of"])
