"""`skillforge-synth`: each command parses its arguments, calls a stage and prints."""

import difflib
import importlib
import io
import logging
import sys
from typing import Any

import click

# Under each title of the help: a command, the module of this package that defines it as
# `<command>_command`, and its summary. So the help loads none, and a command only its own.
_GROUPS = {
    "Start here": [
        ("run", "stages", "Trace the tests and build skills. Needs no model."),
        ("install", "install", "Add the hook to your agent's project settings."),
        ("check", "check", "After an edit, run the tests that it can affect."),
    ],
    "Look things up": [
        ("report", "status", "Write one HTML page: what to act on, and what was found."),
        ("search", "skills", "Find skills and code for a task, an error or a name."),
        ("show", "issues", "Show a function, a class, a skill or a practice issue."),
        ("skills", "skills", "List the skills, or edit, pin, disable or delete one."),
        ("spans", "trace", "Print the lines and functions that each test ran."),
    ],
    "Keep it working": [
        ("refresh", "stages", "Renew only the skills whose code has changed."),
        ("status", "status", "Summarise the store. With --check, fail on stale skills."),
        ("trace", "trace", "Record the lines that each test runs."),
        ("doctor", "doctor", "Check the interpreter, the suite, the sandbox and the model."),
    ],
    "Practise with a model, one stage at a time": [
        ("synth", "stages", "Make practice issues from a model's blind rewrites."),
        ("issues", "issues", "List the practice issues, or reject one."),
        ("repair", "stages", "Let an agent work on each practice issue."),
        ("distill", "stages", "Turn the agent's attempts into skills, and verify them."),
        ("eval", "evaluate", "Measure whether skills help a model here, and at what cost."),
    ],
    "Work with other tools": [
        ("mcp", "install", "Serve skills and the trace to an MCP client."),
        ("export", "exchange", "Write the skills for another tool."),
        ("import", "exchange", "Read skills in the research code's format."),
    ],
}
_COMMANDS = {name: module for rows in _GROUPS.values() for name, module, _ in rows}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for title, rows in _GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, _, summary in rows])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        close = difflib.get_close_matches(args[0], _COMMANDS, n=1)
        if close and args[0] not in _COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        from pytest_skillforge.base import SkillForgeError

        try:
            return super().invoke(ctx)
        except SkillForgeError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pytest-skillforge")
def main() -> None:
    """Let a coding agent practise on a repository, and keep what it learns as skills.

    `skillforge-synth COMMAND --help` lists a command's options.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # test ids and skills can be in any script
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="Warning: %(message)s", level=logging.WARNING)
