"""The agent that repairs an issue, and its limits."""

from dataclasses import dataclass

from pytest_skillforge.settings.fields import setting


@dataclass(frozen=True, kw_only=True)
class RepairSettings:
    max_steps: int = setting(30, "Commands that the agent may run on one issue.", minimum=1)
