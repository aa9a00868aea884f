"""`mcp`: serve skills and the trace over standard input and output."""

import importlib.util
from pathlib import Path

import click

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.progress import say
from pytest_skillforge.base.store import Store
from pytest_skillforge.cli.options import with_settings
from pytest_skillforge.library.freshness import withheld_notice
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.settings import Settings


@click.command("mcp")
@click.option(
    "--model",
    metavar="NAME",
    help="The agent's model. Without it, only skills that serve every model are served.",
)
@with_settings()
def mcp_command(model: str | None, root: Path, settings: Settings) -> None:
    """Serve skills and the trace to an MCP client, over stdio."""
    if not (importlib.util.find_spec("mcp") and importlib.util.find_spec("mcp.server.mcpserver")):
        raise SkillForgeError(
            "The MCP server needs version 2 of the `mcp` package.",
            "Run `pip install '.[mcp]'` in your clone of SkillForge.",
        )
    from pytest_skillforge.serve.mcp_server import build_server

    if notice := withheld_notice(SkillLibrary(Store.of(root), root).skills(), model):
        say(notice)
    build_server(root, settings, model).run()
