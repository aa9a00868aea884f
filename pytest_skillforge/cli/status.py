"""`status` and `report`: what the store holds, as a few lines of text or as one HTML file."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import click

from pytest_skillforge.base import SkillForgeError, Store, progress, write_atomically
from pytest_skillforge.cli.options import json_option, print_json, with_settings
from pytest_skillforge.cli.summary import spending_lines
from pytest_skillforge.evaluate.plan import Folders
from pytest_skillforge.library.freshness import FreshnessCounts, count_freshness, with_freshness
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.redaction import Redactor
from pytest_skillforge.models.spending import Spending, spending_in
from pytest_skillforge.repo import Checkout, source_in
from pytest_skillforge.serve.diagnosis import hook_stores
from pytest_skillforge.serve.install import files_with_hook
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.issues.records import ISSUES
from pytest_skillforge.stages.repair.stage import trajectories_of
from pytest_skillforge.trace.stage import stored_trace
from skillforge_runtime.base import printable
from skillforge_runtime.hook import LogSummary, summarise_log
from skillforge_runtime.hosts import host_module
from skillforge_runtime.skills import Kind, Origin, Skill

_MOST_NAMED = 5


@click.command("status")
@click.option("--check", is_flag=True, help="Fail when too many skills are stale, as in CI.")
@json_option
@with_settings("max_stale")
def status_command(root: Path, settings: Settings, check: bool, as_json: bool) -> None:
    """Summarise the trace, the skills, the cost and the hook's log."""
    store = Store.of(root)
    library = SkillLibrary(store, root)
    skills = library.skills()
    freshness = count_freshness(skills, root)
    spending = spending_in(store, settings)
    eval_spending = sum((spending_in(it, settings) for it in Folders(root).stores()), Spending())
    log = summarise_log(*hook_stores(root))
    facts = {
        "trace": _trace_facts(root, settings, store),
        "issues": _issue_facts(store),
        "skills": _skill_facts(skills),
        "freshness": dataclasses.asdict(freshness),
    }
    if as_json:
        spent = {"spending": _by_stage(spending), "eval_spending": _by_stage(eval_spending)}
        unanswered = dataclasses.asdict((spending + eval_spending).timed_out)
        print_json({**facts, **spent, "timed_out": unanswered, "hook": log.as_json()})
    elif not store.folder.is_dir() and log.first is None:
        click.echo("Nothing is stored here yet. Start with `skillforge-synth run`.")
    else:
        lines = [line for title, values in facts.items() for line in _lines(title, values)]
        lines += [*spending_lines(spending), *spending_lines(eval_spending, "eval")]
        click.echo(printable("\n".join([*lines, "", *log.lines(), *_silent_hosts(root, log)])))
    if check:
        _check(library, skills, freshness, settings.max_stale)


def _silent_hosts(root: Path, log: LogSummary) -> list[str]:
    return [
        f"{host}: installed, but has not called. {host_module(host).NEXT_STEP}"
        for host in dict.fromkeys(host for host, _ in files_with_hook(root))
        if host not in log.hosts
    ]


def _by_stage(spending: Spending) -> dict[str, Any]:
    return {stage: dataclasses.asdict(cost) for stage, cost in spending.stages.items()}


def _trace_facts(root: Path, settings: Settings, store: Store) -> dict[str, Any]:
    trace = stored_trace(root, settings, store)
    reached = {entity.path for entity in trace.reach}
    unreached = [
        path
        for path in (trace.source_paths if trace.tests and not trace.outdated else ())
        if path not in reached and source_in(Checkout(root), path).functions
    ]
    return {
        "tests": len(trace.tests),
        "passing": len(trace.passing),
        "outdated": len(trace.outdated),
        "functions_reached": len(trace.reach),
        "files_that_no_test_reaches": unreached,
    }


def _issue_facts(store: Store) -> dict[str, Any]:
    issues = list(store.records(ISSUES).all())
    trajectories = [it for issue in issues for it in trajectories_of(store, issue)]
    return {
        "total": len(issues),
        "from_probes": sum(issue.origin == "probe" for issue in issues),
        "from_past_fixes": sum(issue.origin == "history" for issue in issues),
        "rejected": sum(issue.rejected for issue in issues),
        "attempted": len(trajectories),
        "resolved": sum(trajectory.resolved for trajectory in trajectories),
    }


def _skill_facts(skills: list[Skill]) -> dict[str, Any]:
    counts = Counter(label for skill in skills for label in (skill.kind, skill.origin))
    return {
        "total": len(skills),
        **{label: counts[label] for label in (*get_args(Kind), *get_args(Origin))},
        "verified": sum(skill.verified for skill in skills),
        "models": sorted({skill.model for skill in skills if skill.model}),
    }


def _lines(title: str, values: dict[str, Any]) -> list[str]:
    named = {name.replace("_", " "): value for name, value in values.items()}
    counts = [f"{value:,} {name}" for name, value in named.items() if isinstance(value, int)]
    lines = [f"{title.capitalize() + ':':<11}{', '.join(counts)}"]
    for name, value in named.items():
        if isinstance(value, list) and value:
            lines.append(f"{'':<11}{name}: {_some_of(value)}")
    return lines


def _some_of(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _check(
    library: SkillLibrary, skills: list[Skill], freshness: FreshnessCounts, most_stale: float
) -> None:
    if problems := library.problems():
        raise SkillForgeError(f"A skill file has a mistake: {problems[0]}.", "Fix that line.")
    redact = Redactor()
    if exposed := [skill.id for skill in skills if redact(skill.text) != skill.text]:
        raise SkillForgeError(
            f"These skills seem to hold a secret: {', '.join(exposed)}.", "Take it out of the text."
        )
    if freshness.stale_share > most_stale:
        remedy = "Run `skillforge-synth refresh`, and commit .skillforge/skills/."
        enabled = with_freshness((it for it in skills if not it.disabled), library.root)
        stale = [it for it in enabled if it.freshness == "stale"]
        if left := [it.skill.id for it in stale if it.skill.curated]:
            remedy += (
                " It leaves edited and pinned skills alone, so confirm each of these with "
                f"`skills --pin ID`, or use --delete: {', '.join(left)}."
            )
        raise SkillForgeError(
            f"Stale skills: {len(stale):,} of {len(enabled):,}, and --max-stale allows "
            f"{most_stale:.0%}. Their code: {_some_of(sorted({it.entity for it in stale}))}.",
            remedy,
        )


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
