"""`search`: what an agent would be shown for a task."""

import re
import sys
from pathlib import Path

import click

from pytest_skillforge.base.progress import say
from pytest_skillforge.base.store import Store
from pytest_skillforge.cli.options import json_option, print_json, repo_option
from pytest_skillforge.library.display import json_of, listing_of
from pytest_skillforge.library.library import SkillLibrary
from skillforge_runtime.base import decode_text
from skillforge_runtime.search import search_skills
from skillforge_runtime.skills import Kind


class _TakesAnyText(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A sentence that starts with a dash, as a line of a diff does, is not an option."""
        return super().parse_args(
            ctx, [f" {it}" if re.match(r"-[^\s=]*\s", it) else it for it in args]
        )


@click.command("search", cls=_TakesAnyText)
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@repo_option
@json_option
@click.option("--model", metavar="NAME", help="Only the skills that serve this model.")
@click.option("--kind", type=click.Choice(["global", "local"]), help="Only this kind.")
@click.option(
    "--limit",
    type=click.IntRange(1, 1000),
    default=5,
    show_default=True,
    metavar="N",
    help="At most this many.",
)
def search_command(
    words: tuple[str, ...],
    root: Path,
    as_json: bool,
    model: str | None,
    kind: Kind | None,
    limit: int,
) -> None:
    """Find skills for a task, an error or a name, as a hook would.

    With - as TEXT, read it from standard input.
    """
    text = decode_text(sys.stdin.buffer.read()) if words == ("-",) else " ".join(words)
    matches = search_skills(
        root, text, model=model, every_model=model is None, kind=kind, limit=limit
    )
    for match in matches:
        if as_json:
            print_json(json_of(match) | {"score": round(match.score, 3)})
        else:
            click.echo(listing_of(match))
    # Only now are the files worth reading: a mistake in one may be why nothing was found.
    if not matches:
        if SkillLibrary(Store.of(root), root).skills():
            say("No skill is relevant enough. `skillforge-synth skills` lists them all.")
        else:
            say("No skills yet. `skillforge-synth run` makes some, with no model.")
