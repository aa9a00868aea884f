"""`run`, `refresh`, and the commands for one stage each."""

import contextlib
import shlex
import textwrap
from collections.abc import Collection
from pathlib import Path

import click

from pytest_skillforge.base import FUNNELS, Funnel, SkillForgeError, Store, say
from pytest_skillforge.cli.options import EVERY_SECTION, SuiteCommand, flags_given, with_settings
from pytest_skillforge.cli.summary import print_funnel
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.pipeline import EVERY_STAGE, Stage, open_context, practise
from pytest_skillforge.repo import Checkout, source_in
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.model import ModelSettings
from pytest_skillforge.settings.practice import MeasureSettings
from pytest_skillforge.settings.repair import RepairSettings
from pytest_skillforge.settings.sandbox import SandboxSettings
from pytest_skillforge.stages.issues.records import ISSUES, issues_of
from skillforge_runtime.base import find_root
from skillforge_runtime.hook import InMemoryHook
from skillforge_runtime.search import SkillIndex
from skillforge_runtime.skills import Skill

_SAMPLES_TRIED = 10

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
    _run(root, settings, EVERY_STAGE, dry_run=dry_run)
    if not dry_run:
        _print_next_steps(root, settings)


@click.command("refresh", cls=SuiteCommand)
@dry_run_option
@with_settings(*EVERY_SECTION)
def refresh_command(root: Path, settings: Settings, dry_run: bool) -> None:
    """Renew only the skills whose code has changed.

    Follows moves, traces and probes what changed, and retires skills whose code is gone. With
    --model, it prints the estimated cost and practises the changed features again.
    """
    if not (Store.of(root).folder / "skills").is_dir():
        raise SkillForgeError("There are no skills to refresh.", "Run `skillforge-synth run`.")
    _run(root, settings, EVERY_STAGE, dry_run=dry_run, changed_only=True)


@click.command("synth", cls=SuiteCommand)
@dry_run_option
@with_settings(ModelSettings, "tests", "focus", "probe_issues", MeasureSettings, SandboxSettings)
def synth_command(root: Path, settings: Settings, dry_run: bool) -> None:
    """Make practice issues from a model's blind rewrites."""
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
    stages: Collection[Stage],
    *,
    dry_run: bool = False,
    changed_only: bool = False,
) -> None:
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
            practise(context, model, stages=stages, changed_only=changed_only)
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
    store = Store.of(root)
    if not issues_of(store, model):
        others = sorted({issue.model for issue in store.records(ISSUES).all()})
        raise SkillForgeError(
            f"{model} has no practice issues."
            + (f" These have: {', '.join(others)}." * bool(others)),
            f"Run `skillforge-synth synth --model {model}` first.",
        )


def _print_next_steps(root: Path, settings: Settings) -> None:
    skills = [skill for skill in SkillLibrary(Store.of(root), root).skills() if not skill.disabled]
    where = "" if Path(find_root(".")) == root else f" --repo {shlex.quote(_short(root))}"
    if not settings.model:
        built = "built measured skills only" if settings.measured else "built nothing"
        tests = ["--", *settings.pytest_args] if settings.pytest_args else []
        rest = shlex.join([*flags_given(SandboxSettings), "--model", "NAME", "--dry-run", *tests])
        click.echo(
            f"\nNo model was named, so this run {built}, and spent nothing. A model would add\n"
            "learned skills, written from its own mistakes on this code. To see what that costs:\n"
            f"    skillforge-synth run{where} {rest}"
        )
    if not skills:
        return
    click.echo(_sample_injection(root, settings, skills))
    model = f" --model {shlex.quote(settings.model)}" if settings.model else ""
    click.echo(
        f"\n{len(skills):,} skills are in .skillforge/skills/, to review and commit. "
        "Next, hand them to your agent:\n"
        f"    skillforge-synth install claude-code{where}{model}    # or codex, gemini, cursor"
    )


def _sample_injection(root: Path, settings: Settings, skills: list[Skill]) -> str:
    """An example of what an agent is now told, from the hook itself, which does not log it."""
    hook = InMemoryHook(root, SkillIndex.at(str(Store.of(root).folder)), model=settings.model)

    def interest(skill: Skill) -> tuple[bool, ...]:
        is_learned = skill.origin == "learned" and skill.model == settings.model
        return skill.kind == "local", is_learned, skill.verified, bool(skill.related)

    for skill in sorted(skills, key=interest, reverse=True)[:_SAMPLES_TRIED]:
        path, dotted = skill.entity.path, skill.entity.name
        if skill.kind == "global":
            moment = f"is asked to change {dotted or path}"
            text = hook.on_task(f"Change {dotted or path}")
        else:
            found = source_in(Checkout(root), path).definitions(dotted)
            first, last = (found[-1].first, found[-1].last) if found else (1, 1)
            moment = f"reads lines {first}-{last} of {path}"
            text = hook.on_file(path, lines=(first, last))
        if text:
            told = textwrap.indent(text.strip(), "    ")
            return f"\nAn agent that {moment} is now told:\n\n{told}"
    return ""


def _short(root: Path) -> str:
    here = Path.cwd()
    return str(root.relative_to(here) if root.is_relative_to(here) else root)
