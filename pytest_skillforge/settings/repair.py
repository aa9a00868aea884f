"""The agent that repairs an issue, and its limits."""

from dataclasses import dataclass

from pytest_skillforge.settings.fields import LONGEST_WAIT, setting


@dataclass(frozen=True, kw_only=True)
class RepairSettings:
    max_steps: int = setting(30, "Turns that the agent may take on one issue.", minimum=1)
    attempt_tokens: int = setting(
        1_000_000, "End the work on one issue once it has used this many tokens.", minimum=1
    )
    attempt_minutes: float = setting(
        30.0,
        "Time for the agent's commands on one issue, or for --agent-command.",
        minimum=0.001,
        maximum=LONGEST_WAIT / 60,
    )
    command_timeout: float = setting(
        120.0, "Seconds for one command of the agent.", minimum=0.1, maximum=LONGEST_WAIT
    )
    output_chars: int = setting(8000, "What the agent sees of a command's output.", minimum=200)
    context_tokens: int | None = setting(
        None,
        "Shorten old output beyond this prompt size. Default: when the endpoint refuses a prompt.",
        minimum=500,
    )
    agent_command: str | None = setting(
        None,
        "In place of the built-in agent: claude-code, codex, gemini, copilot or opencode, or a "
        "shell command. It gets the network.",
        metavar="CMD",
        user_only=True,
    )
    agent_env: tuple[str, ...] = setting(
        (), "A variable for --agent-command alone, such as its key.", metavar="NAME", user_only=True
    )
    agent_mount: tuple[str, ...] = setting(
        (),
        "A path for --agent-command alone, such as its installation.",
        metavar="PATH",
        user_only=True,
    )
