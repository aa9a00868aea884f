"""Running an evaluation, its forecast or its retrieval check, and printing the result."""

import contextlib
import dataclasses
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from pytest_skillforge.base import Funnel, SkillForgeError
from pytest_skillforge.cli.options import (
    print_json,
)
from pytest_skillforge.cli.preview import preview
from pytest_skillforge.cli.summary import print_funnel
from pytest_skillforge.evaluate.forecast import describe_forecast, forecast
from pytest_skillforge.evaluate.plan import EvalPlan, Folders
from pytest_skillforge.evaluate.practice import SharedBudget
from pytest_skillforge.evaluate.stage import check_retrieval, evaluate, prepare, set_up
from pytest_skillforge.evaluate.summary import describe, describe_aim, describe_retrieval
from pytest_skillforge.settings import Settings


def print_retrieval(root: Path, settings: Settings, split: str, as_json: bool) -> None:
    with _with_summary(as_json) as (funnel, _):
        retrieval, aim = check_retrieval(root, settings, split, funnel)
    if as_json:
        print_json(dataclasses.asdict(retrieval) | dataclasses.asdict(aim))
    else:
        click.echo(f"\n{describe_retrieval(retrieval)}{describe_aim(aim)}")


def print_forecast(root: Path, settings: Settings, plan: EvalPlan, as_json: bool) -> None:
    with _with_summary(as_json) as (funnel, _), set_up(root, settings, plan, funnel) as setup:
        expected = forecast(setup)
        practices = [
            preview(practice.context, changed_only=False)
            for practice in dict.fromkeys(setup.practices.values())
            if practice.author and not practice.is_finished and not as_json
        ]
    if as_json:
        print_json(dataclasses.asdict(expected))
    else:
        click.echo("".join(f"\nPractice on the split\n{text}" for text in practices), nl=False)
        click.echo(f"\n{describe_forecast(expected, settings)}")


def print_preparation(root: Path, settings: Settings, plan: EvalPlan, as_json: bool) -> None:
    with _with_summary(as_json) as (funnel, budget), set_up(root, settings, plan, funnel) as setup:
        tasks, _ = prepare(setup, budget)
        if not tasks:
            raise SkillForgeError(
                "Practice is not finished; the funnel says why.",
                "Run the same command again: no reply is lost.",
            )
        expected = forecast(dataclasses.replace(setup, tasks=tasks))
    if as_json:
        print_json(dataclasses.asdict(expected))
    else:
        click.echo(f"\n{describe_forecast(expected, settings)}")


def print_evaluation(root: Path, settings: Settings, plan: EvalPlan, as_json: bool) -> None:
    with _with_summary(as_json) as (funnel, budget), set_up(root, settings, plan, funnel) as setup:
        evaluation = evaluate(setup, budget)
    if evaluation is None and funnel.requests_failed:
        raise SkillForgeError(
            "Failed requests left no task finished in every arm, so there is no result.",
            "Fix the cause named above, then run the same command again: no reply is lost.",
        )
    if evaluation is None:
        click.echo("\nNo task is finished in every arm yet, so there is no result.", err=as_json)
    elif as_json:
        print_json(dataclasses.asdict(evaluation))
    else:
        click.echo(f"\n{describe(evaluation)}")
        click.echo(f"\nTasks, attempts and predictions: {Folders(root).results(evaluation.id)}")


@contextlib.contextmanager
def _with_summary(as_json: bool) -> Iterator[tuple[Funnel, SharedBudget]]:
    """Yield a funnel and a budget, and print both however the run ends."""
    funnel, budget = Funnel(), SharedBudget()
    try:
        yield funnel, budget
    finally:
        if funnel.record().rows:
            with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
                print_funnel(funnel, budget.spent)
