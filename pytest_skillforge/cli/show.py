"""`show`: one skill or practice issue, whole."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.store import Store
from pytest_skillforge.cli.issues import find_issue, issue_listing
from pytest_skillforge.cli.options import repo_option
from pytest_skillforge.library.curation import find_skill
from pytest_skillforge.library.display import describe_skill
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.stages.issues.records import ISSUES, PracticeIssue
from pytest_skillforge.stages.repair.records import Trajectory
from pytest_skillforge.stages.repair.stage import trajectory_of
from skillforge_runtime.base import printable


@click.command("show")
@click.argument("id")
@repo_option
def show_command(root: Path, id: str) -> None:
    """Show one skill, or one practice issue with its repair."""
    store = Store.of(root)
    library = SkillLibrary(store, root)
    if issue := find_issue(list(store.records(ISSUES).all()), id):
        click.echo(printable("\n".join(_issue_lines(store, library, issue))))
    elif id.startswith("practice-"):
        raise SkillForgeError(
            f"No practice issue has the id {id!r}.", "`skillforge-synth issues --all` lists them."
        )
    else:
        click.echo(describe_skill(library, find_skill(library.read(), id)))


def _issue_lines(store: Store, library: SkillLibrary, issue: PracticeIssue) -> Iterator[str]:
    yield issue_listing(issue)
    yield _section("Failing tests", "\n".join(issue.fail_to_pass))
    yield _section("The mistake", issue.bug_patch)
    if trajectory := trajectory_of(store, issue):
        yield from _trajectory_lines(trajectory)
    for skill in library.skills():
        if issue.instance_id in skill.issues:
            yield _section(f"It gave {skill.kind} skill {skill.id} for {skill.entity}", skill.text)


def _trajectory_lines(trajectory: Trajectory) -> Iterator[str]:
    for number, step in enumerate(trajectory.steps, start=1):
        said = [step.thought, f"$ {step.command}", step.observation]
        yield _section(f"Step {number}", "\n".join(filter(None, said)))
    verdict = "resolved" if trajectory.resolved else f"unresolved: {trajectory.why_unresolved}"
    yield _section(f"The repair ({trajectory.ended}, {verdict})", trajectory.patch or "No change.")


def _section(title: str, text: str) -> str:
    return f"{title}:\n{textwrap.indent(text.rstrip(), '    ')}\n"
