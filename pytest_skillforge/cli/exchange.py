"""`import` and `export`: skills from and for other tools."""

from pathlib import Path

import click

from pytest_skillforge.base import (
    Funnel,
    SkillForgeError,
    Store,
    read_user_text,
    say,
    write_atomically,
)
from pytest_skillforge.cli.options import repo_option, with_settings
from pytest_skillforge.library.exchange.agent_skills import export_agent_skills
from pytest_skillforge.library.exchange.research_format import read_items, research_lines
from pytest_skillforge.library.freshness import in_use, withheld_notice
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.settings import Settings
from skillforge_runtime.base import printable
from skillforge_runtime.search import Audience

_MISTAKES_SHOWN = 10


@click.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE..."
)
@click.option("--model", metavar="NAME", help="The model that wrote these skills. Required.")
@with_settings()
def import_command(
    files: tuple[Path, ...], model: str | None, root: Path, settings: Settings
) -> None:
    """Read skills in the research code's JSON Lines format."""
    from pytest_skillforge.cli.summary import print_funnel
    from pytest_skillforge.library.exchange.research_import import import_items

    author = " ".join(printable(model or settings.model or "").split())
    if not author:
        raise SkillForgeError(
            "The format does not say which model wrote the skills, and a learned skill serves "
            "only its own model.",
            "Name it with --model.",
        )
    read = [read_items(str(path), read_user_text(path)) for path in files]
    items = [item for found, _ in read for item in found]
    mistakes = [mistake for _, found in read for mistake in found]
    if items:
        store, funnel = Store.of(root), Funnel()
        for item in import_items(items, author, SkillLibrary(store, root), funnel):
            click.echo(printable(f"{item.place}: no such entity: {item.api_path}"))
        print_funnel(funnel)
    if mistakes or not items:
        more = len(mistakes) - _MISTAKES_SHOWN
        shown = mistakes[:_MISTAKES_SHOWN] + [f"... and {more} more"] * (more > 0)
        raise SkillForgeError(
            "\n".join(shown) or f"No items in {', '.join(map(str, files))}.",
            'Each line should be {"repo_id": ..., "kind": "env_knowledge" or "keypoints", '
            '"items": [...]}. Importing a fixed file again adds only what is new.',
        )


@click.command("export")
@click.argument("format", type=click.Choice(["agent-skills", "research"]))
@repo_option
@click.option(
    "--model",
    metavar="NAME",
    help="The skills that serve this model. Default: for agent-skills those that serve every "
    "model, for research all.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="For agent-skills a folder (default: .agents/skills), for research a file "
    "(default: standard output).",
)
def export_command(format: str, root: Path, model: str | None, output: Path | None) -> None:
    """Write the skills for another tool. Stale and disabled ones are left out.

    agent-skills: an Agent Skills folder, for agents without hooks.

    research: the research code's JSON Lines.
    """
    store = Store.of(root)
    skills = SkillLibrary(store, root).skills()
    audience = Audience(model, every_model=format == "research" and model is None)
    matches = in_use(skills, root, audience)
    if not audience.every_model and (notice := withheld_notice(skills, model)):
        say(notice)
    if not matches:
        raise SkillForgeError(
            "There are no skills to export.",
            "`skillforge-synth skills` shows what there is; `skillforge-synth run` makes more.",
        )
    if format == "agent-skills":
        click.echo(export_agent_skills(matches, root.name, output or root / ".agents" / "skills"))
    else:
        from pytest_skillforge.stages.issues.records import ISSUES

        statements = {it.instance_id: it.problem_statement for it in store.records(ISSUES).all()}
        text = "".join(f"{it}\n" for it in research_lines(root.name, matches, statements))
        if output and str(output) != "-":
            write_atomically(output, text.encode())
        else:
            click.echo(text, nl=False)
        if measured := sum(match.skill.origin == "measured" for match in matches):
            say(f"This format cannot say that {measured} of these were measured, not learned.")
    say(f"Exported {len(matches)} of {len(skills)} skills.")
