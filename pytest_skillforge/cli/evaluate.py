"""`eval`: do the skills help this model on this repository, and at what cost?"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.cli.options import (
    EVERY_SECTION,
    SuiteCommand,
    json_option,
    number_option,
    with_settings,
)
from pytest_skillforge.evaluate.arms import ARM_NAMES, choose_arms
from pytest_skillforge.settings import Settings

if TYPE_CHECKING:
    from pytest_skillforge.evaluate.records import TaskSource


@click.command("eval", cls=SuiteCommand)
@click.option(
    "--split",
    metavar="REV|DATE",
    help="Practise on this commit, or the last before this date; later fixes are the tasks.",
)
@click.option(
    "--tasks",
    "task_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take the tasks from a JSON Lines file in SWE-bench's format.",
)
@click.option(
    "--base",
    metavar="REV",
    help="Start every task of the file from this commit, not from its own base_commit.",
)
@click.option(
    "--python-for",
    multiple=True,
    metavar="VERSION=PATH",
    help="The interpreter for the tasks of a version, such as '4.*'. Repeatable.",
)
@click.option(
    "--trace-only",
    multiple=True,
    metavar="TESTS",
    help="Trace, practise on and `check` only this part of the suite. Repeatable.",
)
@click.option("--held-out", is_flag=True, help="Hold out half the practice issues as tasks.")
@click.option(
    "--statements",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Issue texts for later fixes, one COMMIT.md each. Default: written from the failures.",
)
@click.option(
    "--arm",
    "arms",
    multiple=True,
    metavar="NAME",
    help=f"Compare with no skills: {ARM_NAMES}. Repeatable. Default: full.",
)
@click.option("--check", is_flag=True, help="Give `check` to the arms with skills, as `map` does.")
@number_option("--repeats", "Attempts at each task in each arm.", default=1)
@number_option("--max-tasks", "Use the first N tasks.")
@number_option(
    "--max-fix-lines",
    "Leave out later commits that add and remove more lines of source than this.",
    default=200,
)
@click.option(
    "--retrieval-only",
    is_flag=True,
    help="Only check whether pointers and practice find what later fixes changed. No model.",
)
@click.option("--prepare", is_flag=True, help="Practise, and stop before the first attempt.")
@click.option("--dry-run", is_flag=True, help="Show the tasks and the cost. Send nothing.")
@json_option
@with_settings(*EVERY_SECTION)
def eval_command(
    root: Path,
    settings: Settings,
    held_out: bool,
    arms: tuple[str, ...],
    check: bool,
    retrieval_only: bool,
    prepare: bool,
    dry_run: bool,
    as_json: bool,
    **plan_fields: Any,
) -> None:
    """Measure whether skills help a model here, and at what cost.

    The same agent tries the same tasks without skills and with them. The skills are built anew
    from code that is older than the tasks; your own are neither used nor changed.
    """
    # Here, so that `--help` does not load every stage.
    from pytest_skillforge.cli.evaluation_results import (
        print_evaluation,
        print_forecast,
        print_preparation,
        print_retrieval,
    )
    from pytest_skillforge.evaluate.plan import EvalPlan

    if settings.task is not None:
        raise click.UsageError("--task aims a run at one task. For tasks to evaluate, use --tasks.")
    split = plan_fields["split"]
    if retrieval_only:
        _refuse("--retrieval-only", "task_file", "held_out", "statements", "arms", "dry_run")
        _refuse("--retrieval-only", "repeats", "max_tasks", "max_fix_lines")
        _refuse("--retrieval-only", "base", "python_for", "trace_only", "check", "prepare")
        if not split:
            raise click.UsageError("--retrieval-only needs --split REV or --split DATE.")
        print_retrieval(root, settings, split, as_json)
        return
    source = _source(split, plan_fields["task_file"], held_out)
    plan = EvalPlan(source, arms=tuple(choose_arms(arms, check=check)), **plan_fields)
    if dry_run:
        _refuse("--dry-run", "prepare")
        print_forecast(root, settings, plan, as_json)
    elif settings.model and prepare:
        print_preparation(root, settings, plan, as_json)
    elif settings.model:
        print_evaluation(root, settings, plan, as_json)
    else:
        raise SkillForgeError(
            "An evaluation needs a model, and none is named.",
            "Pass --model NAME. --dry-run and --retrieval-only need none.",
        )


def _source(split: str | None, task_file: Path | None, held_out: bool) -> "TaskSource":
    if held_out:
        _refuse("--held-out", "task_file", "statements", "max_fix_lines", "base", "python_for")
        return "held-out"
    if task_file:
        _refuse("--tasks", "statements", "max_fix_lines")
        return "file"
    if not split:
        raise click.UsageError("Choose the tasks: --split REV|DATE, --tasks FILE or --held-out.")
    _refuse("--split alone", "base", "python_for")
    return "history"


def _refuse(flag: str, *others: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if option.name in others and is_given:
            raise click.UsageError(f"{option.opts[0]} cannot be used with {flag}.")
