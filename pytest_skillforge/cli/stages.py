"""`run`, `refresh`, and the commands for one stage each.

The stages are imported where they run, so that `--help` does not wait for them.
"""

import contextlib
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pytest_skillforge.base import FUNNELS, Funnel, SkillForgeError, Store, say
from pytest_skillforge.cli.options import EVERY_SECTION, SuiteCommand, with_settings
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.model import ModelSettings
from pytest_skillforge.settings.practice import MeasureSettings
from pytest_skillforge.settings.repair import RepairSettings
from pytest_skillforge.settings.sandbox import SandboxSettings

if TYPE_CHECKING:
    from pytest_skillforge.pipeline import Stage

dry_run_option = click.option(
    "--dry-run",
    is_flag=True,
    help="Show what would be sent, where, and at what cost. Send nothing.",
)


@click.command("run", cls=SuiteCommand)
@dry_run_option
@with_settings(*EVERY_SECTION)
def run_command(root: Path, settings: Settings, dry_run: bool) -> None:
    """Build skills: every stage, resuming what is done.

    With no model, it builds measured skills, which cost nothing. With --model, that model also
    practises, and writes skills from its own mistakes.
    """
    from pytest_skillforge.cli.next_steps import print_next_steps

    _run(root, settings, dry_run=dry_run)
    if not dry_run:
        print_next_steps(root, settings)


@click.command("refresh", cls=SuiteCommand)
@dry_run_option
@with_settings(*EVERY_SECTION)
def refresh_command(root: Path, settings: Settings, dry_run: bool) -> None:
    """Renew only the skills whose code has changed.

    Follows moves, traces and probes what changed, and retires skills whose code is gone. With
    --model, it prints the estimated cost and practises the changed features again.
    """
    from pytest_skillforge.stages.measure.refresh_scope import lacks_history

    if lacks_history(root):
        say(
            "Warning: this shallow clone may not reach the last commit of .skillforge/skills/, so "
            "edited code that has no skill yet may be missed. Run `git fetch --unshallow` first."
        )
    _run(root, settings, dry_run=dry_run, changed_only=True)


@click.command("synth", cls=SuiteCommand)
@dry_run_option
@with_settings(ModelSettings, "tests", "focus", "probe_issues", MeasureSettings, SandboxSettings)
def synth_command(root: Path, settings: Settings, dry_run: bool) -> None:
    """Make practice issues from a model's blind rewrites."""
    from pytest_skillforge.stages.issues.records import issues_of

    model = _require_model(settings)
    _run(root, settings, ("measure", "synth"), dry_run=dry_run)
    if not dry_run and issues_of(Store.of(root), model):
        click.echo(
            "\nRead them with `skillforge-synth issues`, then run `skillforge-synth repair`."
        )


@click.command("repair", cls=SuiteCommand)
@with_settings(ModelSettings, RepairSettings, SandboxSettings)
def repair_command(root: Path, settings: Settings) -> None:
    """Let an agent work on each practice issue."""
    _require_issues(root, _require_model(settings))
    _run(root, settings, ["repair"])


@click.command("distill", cls=SuiteCommand)
@with_settings(ModelSettings, "verify_pairs", SandboxSettings)
def distill_command(root: Path, settings: Settings) -> None:
    """Turn trajectories into skills, and verify the lessons."""
    _require_issues(root, _require_model(settings))
    _run(root, settings, ["distill"])


def _run(
    root: Path,
    settings: Settings,
    stages: "Collection[Stage] | None" = None,
    *,
    dry_run: bool = False,
    changed_only: bool = False,
) -> None:
    from pytest_skillforge.cli.summary import print_funnel
    from pytest_skillforge.models.factory import open_model
    from pytest_skillforge.pipeline import EVERY_STAGE, open_context, practise

    if root in Path.cwd().parents:
        say(f"The repository is {root}.")
    store, funnel, model = Store.of(root), Funnel(), None
    with store.writing(), contextlib.ExitStack() as stack:
        if settings.model and not dry_run:
            model = stack.enter_context(open_model(settings, store))
        context = stack.enter_context(open_context(root, settings, store, funnel))
        if dry_run or (changed_only and settings.model):
            from pytest_skillforge.cli.preview import preview

            (click.echo if dry_run else say)(preview(context, changed_only=changed_only))
        if dry_run:
            return
        try:
            practise(context, model, stages=stages or EVERY_STAGE, changed_only=changed_only)
        except (SkillForgeError, KeyboardInterrupt):
            # What was paid for is accounted for, however the run ends.
            if model and ((spent := model.spending()).total.new or spent.timed_out.tokens):
                print_funnel(funnel, spent)
            raise
        records = store.records(FUNNELS)
        records.put("latest", funnel.record().over(records.get("latest")))
        print_funnel(funnel, model.spending() if model else None)
        if model and funnel.requests_failed and not model.spending().stages:
            raise SkillForgeError(
                "The model answered no request.",
                "Fix the cause named above, then run the same command again.",
            )


def _require_model(settings: Settings) -> str:
    if not settings.model:
        raise SkillForgeError(
            "This stage needs a model, and none is named.",
            "Pass --model NAME. `skillforge-synth run` builds measured skills without one.",
        )
    return settings.model


def _require_issues(root: Path, model: str) -> None:
    from pytest_skillforge.stages.issues.records import ISSUES, issues_of

    store = Store.of(root)
    if not issues_of(store, model):
        others = sorted({issue.model for issue in store.records(ISSUES).all()})
        raise SkillForgeError(
            f"{model} has no practice issues."
            + (f" These have: {', '.join(others)}." * bool(others)),
            f"Run `skillforge-synth synth --model {model}` first.",
        )
