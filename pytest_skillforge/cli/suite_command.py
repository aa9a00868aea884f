"""Commands that run the suite: they take pytest's arguments, and have many flags."""

import dataclasses
from collections import defaultdict

import click

from pytest_skillforge.settings.measure import MeasureSettings
from pytest_skillforge.settings.model import ModelSettings
from pytest_skillforge.settings.practice import PracticeSettings
from pytest_skillforge.settings.repair import RepairSettings
from pytest_skillforge.settings.sandbox import SandboxSettings

_SECTIONS = {
    "Suite and sandbox": SandboxSettings,
    "Measured skills": MeasureSettings,
    "Model and cost": ModelSettings,
    "Practice": PracticeSettings,
    "Repair": RepairSettings,
}
_TITLES: dict[str | None, str] = {
    field.name: title
    for title, section in reversed(_SECTIONS.items())
    for field in dataclasses.fields(section)
}


class SuiteCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                rows[_TITLES.get(parameter.name, "Options")].append(row)
        for title in ("Options", *_SECTIONS):
            if rows[title]:
                with formatter.section(title):
                    formatter.write_dl(rows[title])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            hint = "Arguments for pytest go last, after `--`."
            raise click.UsageError(f"{error.format_message()}\n{hint}", ctx) from None
