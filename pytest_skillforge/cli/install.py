"""`install` and `mcp`: connect an agent, by a command hook or by an MCP server."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from pytest_skillforge.base import SkillForgeError, Store, say
from pytest_skillforge.cli.options import SuiteCommand, number_option, with_settings
from pytest_skillforge.library.freshness import withheld_notice
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.repo import prefix_of
from pytest_skillforge.serve.hook_command import PROGRAM, finds_program, hook_command, how_to_link
from pytest_skillforge.serve.install import installed_commands, set_hook, settings_files
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.suite import SuiteSettings
from skillforge_runtime.base import GLOBAL_SKILLS, STORE_FOLDER, is_environment, main_store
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
@click.option(
    "--local",
    is_flag=True,
    help="Use Claude Code's personal settings, which it also reads when started in a subfolder.",
)
@click.option("--remove", is_flag=True, help="Take the hook out again.")
def install_command(
    root: Path, settings: Settings, host: str, k: int, local: bool, remove: bool, **switches: bool
) -> None:
    """Add the hook to an agent's project settings, with a diff."""
    arguments = ["--model", settings.model] if settings.model else []
    arguments += ["--k", str(k)] if k != GLOBAL_SKILLS else []
    arguments += [f"--{name.replace('_', '-')}" for name in sorted(switches) if switches[name]]
    files = settings_files(host)[local:]
    if not files:
        raise click.UsageError("--local is for claude-code only.")
    file = files[0]
    if remove:
        diffs = [set_hook(root, host, None, it) for it in files if installed_commands(root, it)]
        click.echo("\n".join(diffs) or f"{file} has no SkillForge hook. Nothing changed.")
        return
    command = hook_command(host, arguments, prefix_of(root))
    diff = set_hook(root, host, command, file)
    click.echo(diff or f"{file} already has this hook. Nothing changed.")
    notes = [host_module(host).NEXT_STEP, *_on_subfolders(root, host, command)] if diff else []
    if not (settings.model or switches["other_models"]):
        notes.append(
            "Without --model, learned skills are served only when the agent names its model."
        )
    for note in (*notes, *_on_the_store(root), *_on_the_program(root, command)):
        click.echo(note, err=True)


def _on_subfolders(root: Path, host: str, command: str) -> Iterator[str]:
    shared, *personal = settings_files(host)
    if host == "gemini":
        yield (
            f"Started in a subfolder, Gemini CLI does not read {shared}. Start it here, or "
            "install there too: `skillforge-synth install gemini --repo SUBFOLDER`."
        )
    for name in personal:
        if not (commands := installed_commands(root, name)):
            yield (
                f"Started in a subfolder, Claude Code does not read {shared}. To get skills "
                f"there too, run this again with --local, which writes {name}."
            )
        elif {*commands, *installed_commands(root, shared)} != {command}:
            yield (
                f"{shared} and {name} hold different commands, and Claude Code runs both. "
                "Install with the same options, with and without --local."
            )


def _on_the_store(root: Path) -> Iterator[str]:
    own = Store.of(root).folder
    stores = [Path(it) for it in (own, main_store(str(root), str(own))) if it]
    if not any(it.is_dir() for it in stores):
        yield (
            f"The hook is silent until there is a {STORE_FOLDER}/: `skillforge-synth run` makes it."
        )
    elif not any(SkillLibrary(Store(it), root).skills() for it in stores):
        yield "There are no skills here, so the hook serves only the code map's pointers."


def _on_the_program(root: Path, command: str) -> Iterator[str]:
    """An agent is often started from an editor, or from a shell where no environment is active."""
    scripts = Path(sys.executable).parent
    active = {scripts} if is_environment(scripts.parent) else set()
    usual = os.pathsep.join(it for it in os.get_exec_path() if Path(it) not in active)
    if not finds_program(command, root, usual):
        effect = f"works only where {scripts.parent} is active"
        yield (
            f"The hook {effect if shutil.which(PROGRAM) else 'will add nothing'}: {PROGRAM} is "
            f"neither on the usual PATH nor in the repository's .venv. {how_to_link()}"
        )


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
