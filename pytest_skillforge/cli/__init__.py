"""`skillforge-synth`: each command parses its arguments, calls a stage and prints."""

import difflib
import importlib
import io
import logging
import sys
from typing import Any

import click

from pytest_skillforge.base import SkillForgeError

# Command -> the module of this package that defines it as `<command>_command`.
# Modules load on demand, so that a quick command does not wait for libcst or openai.
_COMMANDS = {
    "run": "stages",
    "trace": "trace",
    "synth": "stages",
    "repair": "stages",
    "distill": "stages",
    "refresh": "stages",
    "eval": "evaluate",
    "report": "status",
    "spans": "trace",
    "issues": "issues",
    "skills": "skills",
    "search": "skills",
    "show": "issues",
    "status": "status",
    "install": "install",
    "export": "exchange",
    "import": "exchange",
    "mcp": "install",
    "doctor": "doctor",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        close = difflib.get_close_matches(args[0], _COMMANDS, n=1)
        if close and args[0] not in _COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SkillForgeError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pytest-skillforge")
def main() -> None:
    """Let a coding agent practise on a repository, and keep what it learns as skills.

    Start with `skillforge-synth run`, which needs no model.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # test ids and skills can be in any script
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="Warning: %(message)s", level=logging.WARNING)
