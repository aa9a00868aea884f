"""`run`, `refresh`, and the commands for one stage each.

The stages are imported where they run, so that `--help` does not wait for them.
"""

import contextlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pytest_skillforge.base import FUNNELS, Funnel, SkillForgeError, Store, say
from pytest_skillforge.cli.options import (
    EVERY_SECTION,
    SuiteCommand,
    flags_given,
    print_json,
    with_settings,
)
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.model import ModelSettings
from pytest_skillforge.settings.practice import MeasureSettings, PracticeSettings
from pytest_skillforge.settings.repair import RepairSettings
from pytest_skillforge.settings.sandbox import SandboxSettings
from skillforge_runtime.base import same_model

if TYPE_CHECKING:
    from pytest_skillforge.pipeline import Stage

dry_run_option = click.option(
    "--dry-run",
    is_flag=True,
    help="Show what would be sent, where, and at what cost. Send nothing.",
)
_json_option = click.option(
    "--json", "as_json", is_flag=True, help="With --dry-run: print one JSON object."
)


@click.command("run", cls=SuiteCommand)
@dry_run_option
@_json_option
@with_settings(*EVERY_SECTION)
def run_command(root: Path, settings: Settings, dry_run: bool, as_json: bool) -> None:
    """Build skills: every stage, resuming what is done.

    With no model, it builds measured skills, which cost nothing. With --model, that model also
    practises on blind rewrites and on past fixes, and writes skills from the mistakes in them.
    """
    from pytest_skillforge.cli.next_steps import print_next_steps
    from pytest_skillforge.pipeline import EVERY_STAGE

    # Without a model a past fix gives no skill, so it is replayed only on request.
    stages: tuple[Stage, ...] = (*EVERY_STAGE, "replay") if _typed("--replay") else EVERY_STAGE
    if settings.model:
        _require_a_method(settings)
    _run(root, settings, stages, dry_run=dry_run, as_json=as_json)
    if not dry_run:
        print_next_steps(root, settings)


@click.command("refresh", cls=SuiteCommand)
@dry_run_option
@_json_option
@with_settings(*EVERY_SECTION)
def refresh_command(root: Path, settings: Settings, dry_run: bool, as_json: bool) -> None:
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
    _run(root, settings, dry_run=dry_run, as_json=as_json, changed_only=True)


@click.command("synth", cls=SuiteCommand)
@dry_run_option
@_json_option
@with_settings(
    ModelSettings,
    *("tests", "focus", "task", "rewrite", "replay", "fixes", "probe_issues"),
    MeasureSettings,
    SandboxSettings,
    replay="Undo past fixes, in place of blind rewrites. Add --rewrite for both.",
)
def synth_command(root: Path, settings: Settings, dry_run: bool, as_json: bool) -> None:
    """Make practice issues, from blind rewrites or past fixes.

    A blind rewrite needs a model. --replay needs none, and any model can repair its issues later.
    """
    rewrites = _typed("--rewrite") or (settings.rewrite and not _typed("--replay"))
    replays = _typed("--replay") or (settings.replay and not rewrites)
    settings = replace(settings, rewrite=rewrites, replay=replays)
    if rewrites or not replays:
        _require_a_method(settings)
        _require_model(settings, "Or pass --replay, to make issues from past fixes without one.")
    else:
        _require_history(root, settings)
    stages: list[Stage] = ["measure", "synth"] if rewrites else ["replay"]
    _run(root, settings, stages, dry_run=dry_run, as_json=as_json)
    if not dry_run and _has_issues(root, settings):
        repair = "skillforge-synth repair" + " --model NAME" * (not settings.model)
        click.echo(f"\nRead them with `skillforge-synth issues`, then run `{repair}`.")


@click.command("repair", cls=SuiteCommand)
@with_settings(ModelSettings, "rewrite", "replay", "fixes", RepairSettings, SandboxSettings)
def repair_command(root: Path, settings: Settings) -> None:
    """Let an agent work on each practice issue."""
    _require_issues(root, settings)
    _run(root, settings, ["repair"])


@click.command("distill", cls=SuiteCommand)
@with_settings(ModelSettings, "rewrite", "replay", "verify_pairs", SandboxSettings)
def distill_command(root: Path, settings: Settings) -> None:
    """Turn trajectories into skills, and verify the lessons."""
    _require_issues(root, settings)
    _run(root, settings, ["distill"])


def _run(
    root: Path,
    settings: Settings,
    stages: "Collection[Stage] | None" = None,
    *,
    dry_run: bool = False,
    as_json: bool = False,
    changed_only: bool = False,
) -> None:
    from pytest_skillforge.cli.summary import print_funnel
    from pytest_skillforge.models.factory import open_model
    from pytest_skillforge.pipeline import EVERY_STAGE, open_context, practise

    if as_json and not dry_run:
        raise click.UsageError("--json needs --dry-run. After a run, use `status --json`.")
    if root in Path.cwd().parents:
        say(f"The repository is {root}.")
    store, funnel, model = Store.of(root), Funnel(), None
    with store.writing(), contextlib.ExitStack() as stack:
        if settings.model and not dry_run:
            model = stack.enter_context(open_model(settings, store))
        timed = not stages or "measure" in stages
        context = stack.enter_context(open_context(root, settings, store, funnel, timed=timed))
        if dry_run or (changed_only and settings.model):
            from pytest_skillforge.cli.preview import preview, preview_record

            if as_json:
                print_json(preview_record(context, changed_only=changed_only))
            else:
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


def _typed(flag: str) -> bool:
    return flag in flags_given(PracticeSettings)


def _require_model(settings: Settings, otherwise: str) -> str:
    if not settings.model:
        raise SkillForgeError(
            "This stage needs a model, and none is named.", f"Pass --model NAME. {otherwise}"
        )
    return settings.model


def _require_a_method(settings: Settings) -> None:
    if not (settings.rewrite or settings.replay):
        raise SkillForgeError(
            "Both ways to practise are switched off.", "Pass --rewrite or --replay."
        )


def _require_history(root: Path, settings: Settings) -> None:
    """Asked before the suite is traced. A shallow clone that holds some fixes gives those."""
    from pytest_skillforge.repo import Checkout, commit_of
    from pytest_skillforge.stages.replay.fixes import candidates_before, history_problem
    from pytest_skillforge.trace.file_roles import FileRoles

    if problem := history_problem(root):
        roles = FileRoles(Checkout(root), settings.exclude)
        if not any(it.is_a_fix() for it in candidates_before(root, commit_of(root, "HEAD"), roles)):
            raise problem


def _has_issues(root: Path, settings: Settings) -> bool:
    from pytest_skillforge.stages.issues.records import ISSUES

    return any(
        issue.is_wanted(settings)
        and (issue.past_fix or same_model(issue.model, settings.model or ""))
        for issue in Store.of(root).records(ISSUES).all()
    )


def _require_issues(root: Path, settings: Settings) -> None:
    from pytest_skillforge.stages.issues.records import ISSUES

    model = _require_model(settings, "`skillforge-synth run` builds measured skills without one.")
    _require_a_method(settings)
    if not _has_issues(root, settings):
        others = sorted(
            {issue.model for issue in Store.of(root).records(ISSUES).all()} - {"", model}
        )
        raise SkillForgeError(
            f"{model} has no practice issues."
            + (f" These have: {', '.join(others)}." * bool(others)),
            f"Run `skillforge-synth synth --model {model}` first, or `synth --replay`.",
        )
