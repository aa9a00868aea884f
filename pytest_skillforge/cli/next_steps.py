"""The closing words of `run`: what an agent is now told, and the commands to try next."""

import shlex
import textwrap
from pathlib import Path

import click

from pytest_skillforge.base import Store
from pytest_skillforge.cli.options import flags_given
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.repo import Checkout, source_in
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.sandbox import SandboxSettings
from skillforge_runtime.base import find_root
from skillforge_runtime.hook import InMemoryHook
from skillforge_runtime.search import SkillIndex
from skillforge_runtime.skills import Skill

_SAMPLES_TRIED = 10


def print_next_steps(root: Path, settings: Settings) -> None:
    skills = [skill for skill in SkillLibrary(Store.of(root), root).skills() if not skill.disabled]
    where = "" if Path(find_root(".")) == root else f" --repo {shlex.quote(_short(root))}"
    if not settings.model:
        tests = ["--", *settings.pytest_args] if settings.pytest_args else []
        rest = shlex.join([*flags_given(SandboxSettings), "--model", "NAME", "--dry-run", *tests])
        click.echo(
            "\nNo model was named, so this run spent nothing. A model would add learned skills,\n"
            "written from its own mistakes on this code. To see what that costs:\n"
            f"    skillforge-synth run{where} {rest}"
        )
    click.echo(_sample_injection(root, settings, skills), nl=False)
    if len(skills) == 1:
        found = "1 skill is in .skillforge/skills/, to review and commit."
    elif skills:
        found = f"{len(skills):,} skills are in .skillforge/skills/, to review and commit."
    else:
        found = "There are no skills: one is kept only for what reading the code would not show."
    model = f" --model {shlex.quote(settings.model)}" if settings.model else ""
    click.echo(
        f"\n{found}\n"
        "The local code map serves pointers: where a task's code is, and how to test it.\n"
        "Next, connect your agent:\n"
        f"    skillforge-synth install claude-code{where}{model}"
        "    # or codex, gemini, copilot, opencode, cursor"
    )


def _sample_injection(root: Path, settings: Settings, skills: list[Skill]) -> str:
    """An example of what an agent is now told, from the hook itself, which does not log it."""
    hook = InMemoryHook(root, SkillIndex.at(str(Store.of(root).folder)), model=settings.model)

    def interest(skill: Skill) -> tuple[bool, ...]:
        is_learned = skill.practised and skill.model == settings.model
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
            return f"\nAn agent that {moment} is now told:\n\n{told}\n"
    return ""


def _short(root: Path) -> str:
    here = Path.cwd()
    return str(root.relative_to(here) if root.is_relative_to(here) else root)
