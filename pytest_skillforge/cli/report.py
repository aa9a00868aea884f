"""`report`: everything in the store as one HTML file."""

from pathlib import Path

import click

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.files import write_atomically
from pytest_skillforge.base.progress import progress
from pytest_skillforge.base.store import Store
from pytest_skillforge.cli.options import with_settings
from pytest_skillforge.settings import Settings


@click.command("report")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Where to write it. Default: .skillforge/report.html.",
)
@with_settings()
def report_command(output: Path | None, root: Path, settings: Settings) -> None:
    """Write one HTML file, which works offline, and print its path."""
    from pytest_skillforge.report.contents import gather
    from pytest_skillforge.report.rendering import render_report

    store = Store.of(root)
    if not store.folder.is_dir():
        raise SkillForgeError(
            f"Nothing is stored in {root} yet.", "Start with `skillforge-synth run`."
        )
    with progress("Writing the report"):
        page = render_report(gather(root, settings))
    output = output or store.folder / "report.html"
    if str(output) == "-":
        click.echo(page.encode(errors="replace"), nl=False)
    else:
        write_atomically(output.resolve(), page.encode(errors="replace"))
        click.echo(output)
