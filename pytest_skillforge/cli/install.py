"""`install` and `mcp`: connect an agent, by a command hook or by an MCP server."""

import importlib.util
import shutil
from pathlib import Path

import click

from pytest_skillforge.base import SkillForgeError, Store, say
from pytest_skillforge.cli.options import SuiteCommand, number_option, with_settings
from pytest_skillforge.library.freshness import withheld_notice
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.serve.install import hook_command, set_hook
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.suite import SuiteSettings
from skillforge_runtime.base import GLOBAL_SKILLS, STORE_FOLDER
from skillforge_runtime.hosts import HOSTS, host_module


@click.command("install")
@click.argument("host", type=click.Choice(list(HOSTS)))
@with_settings("model", model="The agent's model, for events that do not name it.")
@click.option(
    "--other-models", is_flag=True, help="Also serve the skills that other models learned."
)
@number_option("--k", "The most skills and pointers for one task.", default=GLOBAL_SKILLS, least=0)
@click.option("--no-global-skills", is_flag=True, help="Add nothing to tasks.")
@click.option("--no-local-skills", is_flag=True, help="Add nothing to tool results.")
@click.option("--remove", is_flag=True, help="Take the hook out again.")
def install_command(
    root: Path, settings: Settings, host: str, k: int, remove: bool, **switches: bool
) -> None:
    """Add the hook to an agent's project settings, with a diff."""
    arguments = ["--model", settings.model] if settings.model else []
    arguments += ["--k", str(k)] if k != GLOBAL_SKILLS else []
    arguments += [f"--{name.replace('_', '-')}" for name in sorted(switches) if switches[name]]
    file = host_module(host).SETTINGS_FILE
    diff = set_hook(root, host, None if remove else hook_command(host, arguments))
    if remove:
        click.echo(diff or f"{file} has no SkillForge hook. Nothing changed.")
        return
    click.echo(diff or f"{file} already has this hook. Nothing changed.")
    notes = [host_module(host).NEXT_STEP] if diff else []
    if not (settings.model or switches["other_models"]):
        notes.append(
            "Without --model, learned skills are served only when the agent names its model."
        )
    if not (root / STORE_FOLDER).is_dir():
        notes.append(
            f"The hook is silent until there is a {STORE_FOLDER}/: `skillforge-synth run` makes it."
        )
    elif not SkillLibrary(Store.of(root), root).skills():
        notes.append("There are no skills here, so the hook serves only the code map's pointers.")
    if not (shutil.which("skillforge-hook") or (root / ".venv/bin/skillforge-hook").exists()):
        notes.append(
            "skillforge-hook is neither on the PATH nor in the repository's .venv, so the hook "
            "will add nothing. Start the agent from the environment that has SkillForge."
        )
    for note in notes:
        click.echo(note, err=True)


@click.command("mcp", cls=SuiteCommand)
@click.option(
    "--model",
    metavar="NAME",
    help="The agent's model. Without it, only skills that serve every model are served.",
)
@with_settings(SuiteSettings)
def mcp_command(model: str | None, root: Path, settings: Settings) -> None:
    """Serve skills, the trace and `check` to an MCP client, over stdio."""
    if not (importlib.util.find_spec("mcp") and importlib.util.find_spec("mcp.server.mcpserver")):
        raise SkillForgeError(
            "The MCP server needs version 2 of the `mcp` package.",
            "Run `pip install '.[mcp]'` in your clone of SkillForge.",
        )
    from pytest_skillforge.serve.mcp_server import build_server

    if notice := withheld_notice(SkillLibrary(Store.of(root), root).skills(), model):
        say(notice)
    build_server(root, settings, model).run()
