"""`issues` and `show`: read the practice issues, and reject those not worth a repair."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from pytest_skillforge.base import SkillForgeError, Store, say
from pytest_skillforge.cli.options import json_option, print_json, repo_option
from pytest_skillforge.cli.show_entity import describe_definition
from pytest_skillforge.library.curation import find_skill
from pytest_skillforge.library.display import describe_skill
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.repo import moved_under, prefix_of
from pytest_skillforge.settings.loading import load_settings
from pytest_skillforge.stages.issues.records import ISSUES, PracticeIssue
from pytest_skillforge.stages.repair.records import Trajectory
from pytest_skillforge.stages.repair.stage import trajectories_of
from skillforge_runtime.base import printable

_SHORTEST_PREFIX = 4


@click.command("issues")
@click.option("--reject", multiple=True, metavar="ID", help="Never repair or distil this issue.")
@click.option("--restore", multiple=True, metavar="ID", help="Take a rejection back.")
@click.option("--all", "with_rejected", is_flag=True, help="List rejected issues too.")
@json_option
@repo_option
def issues_command(
    root: Path,
    reject: tuple[str, ...],
    restore: tuple[str, ...],
    with_rejected: bool,
    as_json: bool,
) -> None:
    """List the practice issues, or reject one.

    `skillforge-synth show ID` adds an issue's patch and its repair.
    """
    store = Store.of(root)
    issues = list(store.records(ISSUES).all())
    if reject or restore:
        decided = [replace(_named(issues, name), rejected=True) for name in reject]
        decided += [replace(_named(issues, name), rejected=False) for name in restore]
        for issue in decided:
            store.records(ISSUES).put(issue.instance_id, issue)
            say(f"{'Rejected' if issue.rejected else 'Restored'} {issue.instance_id}.")
        skills = SkillLibrary(store, root).skills()
        rejected = {issue.instance_id for issue in decided if issue.rejected}
        if taught := [skill.id for skill in skills if rejected.intersection(skill.issues)]:
            say(f"Skills made from it stay until you use `skills --delete`: {', '.join(taught)}.")
        return
    if not issues:
        say(
            "There are no practice issues. `skillforge-synth synth --model NAME` makes them, "
            "and so does `synth --replay`, with no model."
        )
    prefix = prefix_of(root) if as_json else ""
    for issue in issues:
        if issue.rejected and not with_rejected:
            continue
        if as_json:
            print_json(_as_json(issue, prefix))
        else:
            click.echo(_listing(issue))


def _find_issue(issues: list[PracticeIssue], name: str) -> PracticeIssue | None:
    """Find an issue by its id, or by a prefix of its hash that no other issue has."""
    wanted = name.removeprefix("practice-")
    found = [it for it in issues if it.instance_id.removeprefix("practice-").startswith(wanted)]
    return found[0] if len(found) == 1 and len(wanted) >= _SHORTEST_PREFIX else None


def _listing(issue: PracticeIssue) -> str:
    origin = f"a rewrite at context level {issue.level}" if issue.level else "a probe"
    if fix := issue.past_fix:
        origin = f"undoing {fix.commit[:12]}" + f" with {fix.undone_by}'s help" * bool(
            fix.undone_by
        )
    facts = [f"from {origin}", *(it.model for it in issue.for_each_model())]
    facts += [f"failing tests: {len(issue.fail_to_pass)}"]
    facts += ["rejected"] * issue.rejected
    return printable(
        f"{issue.instance_id}  ({', '.join(facts)})\n"
        + (f"  the fix: {fix.subject}\n" if fix else "")
        + "".join(f"  in {entity}\n" for entity in issue.entities)
        + f"\n{textwrap.indent(issue.problem_statement, '    ')}\n"
    )


def _named(issues: list[PracticeIssue], name: str) -> PracticeIssue:
    if issue := _find_issue(issues, name):
        return issue
    raise SkillForgeError(
        f"No practice issue has the id {name!r}.", "`skillforge-synth issues --all` lists them."
    )


def _as_json(issue: PracticeIssue, prefix: str) -> dict[str, object]:
    return {
        "instance_id": issue.instance_id,
        "base_commit": issue.base_commit,
        "problem_statement": issue.problem_statement,
        "patch": moved_under(prefix, issue.exact_patch or issue.patch),
        "FAIL_TO_PASS": issue.fail_to_pass,
        "PASS_TO_PASS": issue.pass_to_pass,
        "bug_patch": moved_under(prefix, issue.exact_bug_patch or issue.bug_patch),
        "entities": issue.entities,
        "origin": issue.origin,
        "model": issue.model or None,
        "fix_commit": issue.past_fix and issue.past_fix.commit,
        "rung": issue.level,
        "rejected": issue.rejected,
    }


@click.command("show")
@click.argument("id", metavar="PATH::NAME|ID")
@repo_option
def show_command(root: Path, id: str) -> None:
    """Show a function, a class, a skill or a practice issue.

    For path/to/file.py::name: its place, the tests that reach it, its callers and its skills.
    For an ID: that skill, or that practice issue with its repair.
    """
    store = Store.of(root)
    library = SkillLibrary(store, root)
    if "::" in id and all(skill.id != id for skill in library.skills()):
        click.echo(printable(describe_definition(root, load_settings(root, {}), id)))
        return
    issues = list(store.records(ISSUES).all())
    if id.startswith("practice-") or _find_issue(issues, id):
        click.echo(printable("\n".join(_issue_lines(store, library, _named(issues, id)))))
    else:
        click.echo(describe_skill(library, find_skill(library.read(), id)))


def _issue_lines(store: Store, library: SkillLibrary, issue: PracticeIssue) -> Iterator[str]:
    yield _listing(issue)
    yield _section("Failing tests", "\n".join(issue.fail_to_pass))
    yield _section("The mistake", issue.bug_patch)
    for trajectory in trajectories_of(store, issue):
        yield from _trajectory_lines(trajectory)
    for skill in library.skills():
        if issue.instance_id in skill.issues:
            yield _section(f"It gave {skill.kind} skill {skill.id} for {skill.entity}", skill.text)


def _trajectory_lines(trajectory: Trajectory) -> Iterator[str]:
    for number, step in enumerate(trajectory.steps, start=1):
        said = [step.thought, f"$ {step.command}", step.observation]
        yield _section(f"Step {number}", "\n".join(filter(None, said)))
    verdict = "resolved" if trajectory.resolved else f"unresolved: {trajectory.why_unresolved}"
    title = f"The repair ({trajectory.ended}, {verdict}) by {trajectory.model}"
    yield _section(title, trajectory.patch or "No change.")


def _section(title: str, text: str) -> str:
    return f"{title}:\n{textwrap.indent(text.rstrip(), '    ')}\n"
