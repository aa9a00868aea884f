"""Options that commands share. Each declared setting becomes a flag."""

import dataclasses
import functools
import json
import typing
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.loading import DECLARED, TYPES, flag_of, load_settings
from pytest_skillforge.settings.model import ModelSettings
from pytest_skillforge.settings.practice import MeasureSettings, PracticeSettings
from pytest_skillforge.settings.repair import RepairSettings
from pytest_skillforge.settings.sandbox import SandboxSettings
from skillforge_runtime.base import find_root

Command = Callable[..., Any]


repo_option = click.option(
    "--repo",
    "root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    callback=lambda _, __, folder: folder.resolve() if folder else Path(find_root(".")),
    help="The repository. Default: the one around the current folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def number_option(
    flag: str, help: str, default: int | None = None, least: int = 1, most: int | None = None
) -> Callable[[Command], Command]:
    numbers = click.IntRange(least, most)
    return click.option(
        flag, type=numbers, default=default, show_default=True, metavar="N", help=help
    )


def print_json(record: object) -> None:
    click.echo(json.dumps(record))


def with_settings(*wanted: type | str, **helps: str) -> Callable[[Command], Command]:
    """Add `--repo` and the flags of these sections or fields; pass `root` and `settings`.

    `helps` rewords the help of a field that means something else to this command.
    """
    names = list(dict.fromkeys(name for item in wanted for name in _names_in(item)))

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def call(root: Path, **arguments: Any) -> Any:
            source_of = click.get_current_context().get_parameter_source
            values = {name: arguments.pop(name, None) for name in (*names, "pytest_args")}
            flags = {
                name: value
                for name, value in values.items()
                if source_of(name) is ParameterSource.COMMANDLINE
            }
            return command(root=root, settings=load_settings(root, flags), **arguments)

        for name in reversed(names):
            _option(name, helps.get(name, DECLARED[name].help))(call)
        return repo_option(call)

    return decorate


def flags_given(section: type) -> list[str]:
    """The flags of this section that the user typed, for a command that we suggest."""
    context, words = click.get_current_context(), []
    for name in _names_in(section):
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            flag, value = flag_of(name), context.params[name]
            if isinstance(value, bool):
                words.append(flag if value else f"--no-{flag[2:]}")
            else:
                for each in value if isinstance(value, tuple) else [value]:
                    words += [flag, str(each)]
    return words


def _names_in(item: type | str) -> list[str]:
    if isinstance(item, str):
        return [item]
    return [field.name for field in dataclasses.fields(item) if field.name in DECLARED]


def _option(name: str, help: str) -> Callable[[Command], Command]:
    annotation, declaration, flag = TYPES[name], DECLARED[name], flag_of(name)
    default = getattr(Settings(), name)
    if annotation is bool:
        switch = f"{flag}/--no-{flag[2:]}"
        return click.option(switch, default=default, show_default=default, help=help)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    plain = arguments[0] if arguments else annotation
    return click.option(
        flag,
        type=click.Choice(arguments) if origin is typing.Literal else plain,
        multiple=origin is tuple,
        default=default,
        show_default=default not in (None, ()),
        metavar=declaration.metavar or ("N" if plain in (int, float) else None),
        help=help + (" Repeatable." if origin is tuple else ""),
    )


_SECTIONS = {
    "Suite and sandbox": SandboxSettings,
    "Measured skills": MeasureSettings,
    "Model and cost": ModelSettings,
    "Practice": PracticeSettings,
    "Repair": RepairSettings,
}
EVERY_SECTION = (ModelSettings, PracticeSettings, MeasureSettings, SandboxSettings, RepairSettings)
_TITLES: dict[str | None, str] = {
    field.name: title
    for title, section in reversed(_SECTIONS.items())
    for field in dataclasses.fields(section)
}


class SuiteCommand(click.Command):
    """A command that runs the suite: it takes the runner's arguments, and groups its many flags."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(click.Argument(["pytest_args"], nargs=-1, metavar="[-- RUNNER_ARGS]"))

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
            hint = "Arguments for the test runner go last, after `--`."
            raise click.UsageError(f"{error.format_message()}\n{hint}", ctx) from None
