"""`check`: run the tests that an edit can affect."""

import sys
from pathlib import Path

import click

from pytest_skillforge.base import say
from pytest_skillforge.check.output import as_json, as_text, note_on_postponed, notes_on_left_out
from pytest_skillforge.check.stage import check, list_tests
from pytest_skillforge.cli.options import SuiteCommand, print_json, with_settings
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.suite import SuiteSettings


@click.command("check", cls=SuiteCommand)
@click.option("--since", metavar="REF", help="Also run what the changes since REF can affect.")
@click.option("--list", "only_lists", is_flag=True, help="Name the tests, and run none.")
@click.option("-x", "--exitfirst", is_flag=True, help="Stop at the first failure.")
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    help="Run only the likeliest failures, as many as took this long when they last ran.",
)
@click.option("--json", "in_json", is_flag=True, help="Print one JSON object.")
@with_settings(SuiteSettings, "model", model="The agent's model, whose learned skills are shown.")
def check_command(
    root: Path,
    settings: Settings,
    since: str | None,
    only_lists: bool,
    exitfirst: bool,
    seconds: float | None,
    in_json: bool,
) -> None:
    """Run the tests that your edits can affect, likeliest failures first.

    They run in the checkout, with your environment. Exits with 1 when one fails.
    """
    if only_lists:
        result = list_tests(root, settings, since, seconds=seconds)
    else:
        result = check(root, settings, since, stop_first=exitfirst, seconds=seconds)
    if result.reason and (in_json or only_lists):
        say(f"Widened: {result.reason}.")
    for note in notes_on_left_out(result) if in_json or only_lists else ():
        say(note)
    if result.postponed and only_lists and not in_json:
        say(note_on_postponed(result))
    if in_json:
        print_json(as_json(result))
    elif only_lists:
        click.echo("".join(f"{it}\n" for it in result.selected), nl=False)
    else:
        click.echo(as_text(result, root, settings.model))
    sys.exit(not result.passed)
