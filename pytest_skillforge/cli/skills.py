"""`skills` and `search`: list and find skills, and edit, pin, disable or delete one."""

import re
import sys
import typing
from collections.abc import Callable
from pathlib import Path

import click

from pytest_skillforge.base import SkillForgeError, Store, say
from pytest_skillforge.cli.options import (
    Command,
    json_option,
    number_option,
    print_json,
    repo_option,
)
from pytest_skillforge.codemap.search import json_of_pointer, search
from pytest_skillforge.library.curation import Action, curate, find_skill, rewrite
from pytest_skillforge.library.display import json_of, listing_of
from pytest_skillforge.library.freshness import with_freshness
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.targets import target_in
from skillforge_runtime.base import decode_text
from skillforge_runtime.search import Audience
from skillforge_runtime.skills import Kind

_NO_SKILLS = "No skills yet. `skillforge-synth run` makes some, with no model."
_NO_POINTER = {"line": None, "test": None}
_DONE = {
    "pin": "Pinned",
    "unpin": "Unpinned",
    "disable": "Disabled",
    "enable": "Enabled",
    "delete": "Deleted",
}


def _action_option(action: Action, help: str) -> Callable[[Command], Command]:
    return click.option(f"--{action}", metavar="ID", multiple=True, help=help)


@click.command("skills")
@click.argument("targets", nargs=-1, metavar="[PATH_OR_ENTITY]...")
@repo_option
@json_option
@click.option("--model", metavar="NAME", help="Only the skills that serve this model.")
@_action_option("pin", "Keep a skill as it is, rank it first, and tie it to today's code.")
@_action_option("unpin", "Let runs replace it again.")
@_action_option("disable", "Keep a skill, but show it to no agent.")
@_action_option("enable", "Show it again.")
@_action_option("delete", "Remove a skill. No run makes it again.")
@click.option("--edit", metavar="ID", help="Change a skill's text in your editor.")
@click.option("--text", metavar="TEXT", help="With --edit: the new text, instead of an editor.")
def skills_command(
    targets: tuple[str, ...],
    root: Path,
    as_json: bool,
    model: str | None,
    edit: str | None,
    text: str | None,
    **ids: tuple[str, ...],
) -> None:
    """List the skills, or edit, pin, disable or delete one.

    A beginning of an ID is enough, where no other has it.
    """
    library = SkillLibrary(Store.of(root), root)
    actions = [(action, id) for action in typing.get_args(Action) for id in ids[action]]
    if text is not None and edit is None:
        raise click.UsageError("--text needs --edit ID.")
    if not actions and edit is None:
        _list(library, targets, model, as_json)
        return
    if targets:
        raise click.UsageError(f"Unexpected {targets[0]!r}. Repeat the flag for each ID.")
    done = [] if edit is None else _edit(library, edit, text)
    if actions:
        named = zip(actions, curate(library, actions), strict=True)
        done += [(_DONE[action], skill.id) for (action, _), skill in named]
    for what, id in done:
        if as_json:
            print_json({"id": id, "action": what.lower()})
        else:
            click.echo(f"{what} {id}.")


def _list(
    library: SkillLibrary, targets: tuple[str, ...], model: str | None, as_json: bool
) -> None:
    audience = Audience(model, every_model=model is None)
    skills = library.skills()
    matches = with_freshness(filter(audience.is_served_by, skills), library.root)
    if wanted := [target_in(library.root, target) for target in targets]:
        matches = [it for it in matches if any(it.entity.is_within(name) for name in wanted)]
    for match in matches:
        if as_json:
            print_json(json_of(match))
        else:
            click.echo(listing_of(match))
    if not skills:
        say(_NO_SKILLS)
    elif not as_json:
        hint = " The arguments are paths or entities; actions are flags, such as --delete ID."
        say(f"{len(matches)} of {len(skills)} skills.{hint * (bool(targets) and not matches)}")


def _edit(library: SkillLibrary, id: str, text: str | None) -> list[tuple[str, str]]:
    if text is not None:
        return [("Edited", rewrite(library, id, text).id)]
    before = find_skill(library.read([id]), id).text
    typed = click.edit(before + "\n", require_save=False)
    if typed is None or typed.strip() == before:
        say("The text is unchanged.")
        return []
    try:
        return _edit(library, id, typed)
    except SkillForgeError:
        say(f"You wrote:\n{typed}")  # the editor's file is gone by now
        raise


class _TakesAnyText(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A sentence that starts with a dash, as a line of a diff does, is not an option."""
        words = [f" {it}" if re.match(r"-[^\s=]*\s", it) else it for it in args]
        return super().parse_args(ctx, words)


@click.command("search", cls=_TakesAnyText)
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@repo_option
@json_option
@click.option("--model", metavar="NAME", help="Only the skills that serve this model.")
@click.option("--kind", type=click.Choice(["global", "local"]), help="Only this kind.")
@number_option("--limit", "At most this many.", default=5, most=1000)
def search_command(
    words: tuple[str, ...],
    root: Path,
    as_json: bool,
    model: str | None,
    kind: Kind | None,
    limit: int,
) -> None:
    """Find skills, then code, for a task, an error or a name.

    It works before anything has been run. With - as TEXT, read it from standard input.
    """
    text = decode_text(sys.stdin.buffer.read()) if words == ("-",) else " ".join(words)
    matches, pointers = search(root, text, Audience(model, model is None), limit, kind)
    for match in matches:
        if as_json:
            print_json(_NO_POINTER | json_of(match) | {"score": round(match.score, 3)})
        else:
            click.echo(listing_of(match))
    for pointer in pointers:
        if as_json:
            print_json(json_of_pointer(pointer))
        else:
            click.echo(pointer.describe())
    # Only now are the files worth reading: a mistake in one may be why no skill was found.
    has_skills = matches or SkillLibrary(Store.of(root), root).skills()
    if not (matches or pointers):
        none_relevant = "No skill is relevant enough. `skillforge-synth skills` lists them all."
        say(f"No definition matches. {none_relevant if has_skills else _NO_SKILLS}")
