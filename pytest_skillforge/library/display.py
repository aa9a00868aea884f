"""A skill as text and as JSON."""

from textwrap import indent
from typing import Any

from pytest_skillforge.library.freshness import with_freshness
from pytest_skillforge.library.library import SkillLibrary
from skillforge_runtime.search import Match
from skillforge_runtime.skills import Skill

_FRESHNESS = {
    "fresh": "fresh",
    "drifted": "drifted: the code was edited but is mostly the same, so it is shown with a note",
    "stale": "stale: the code was rewritten or is gone, so it is withheld",
}


def json_of(match: Match) -> dict[str, Any]:
    skill = match.skill
    return {
        "id": skill.id,
        "kind": skill.kind,
        "entity": match.entity,
        "text": skill.text,
        "origin": skill.origin,
        "model": skill.model,
        "verified": skill.verified,
        "freshness": match.freshness,
        "commit": skill.commit,
        "issues": list(skill.issues),
        "related": list(skill.related),
        "members": list(skill.members),
        "proof": skill.proof._asdict(),
        "pinned": skill.pinned,
        "disabled": skill.disabled,
        "edited": skill.edited,
    }


def listing_of(match: Match) -> str:
    skill = match.skill
    labels = [skill.kind, origin_of(skill), *marks_of(skill)]
    labels += [f"for {len(skill.members)} more functions"] * bool(skill.members)
    labels += ["verified"] * skill.verified + [match.freshness] * (match.freshness != "fresh")
    return f"{skill.id}  {match.entity}  ({', '.join(labels)})\n{indent(skill.text, '    ')}\n"


def describe_skill(library: SkillLibrary, skill: Skill) -> str:
    """All that is known of one skill."""
    (match,) = with_freshness([skill], library.root)
    moved = f" (was {skill.entity})" if match.entity != skill.entity else ""
    facts = {
        "Entity": match.entity + moved,
        "Origin": origin_of(skill),
        "Freshness": _FRESHNESS[match.freshness],
        "Marked": ", ".join(marks_of(skill)),
        "Proof": proof_of(skill),
        "Practice": ", ".join(skill.issues),
        "Related": ", ".join(skill.related),
        "Also for": ", ".join(skill.members),
        "Commit": skill.commit,
        "File": library.read([skill.id]).file_of(skill),
    }
    lines = [f"{name + ':':<11}{value}" for name, value in facts.items() if value]
    title = f"{skill.kind.capitalize()} skill {skill.id}"
    return "\n".join([title, "", indent(skill.text, "    "), "", *lines])


def origin_of(skill: Skill) -> str:
    if skill.origin == "measured":
        return "measured"
    if skill.origin == "history":
        return f"learned by {skill.model} from a past fix"
    return f"learned by {skill.model}" if skill.origin == "learned" else "written by hand"


def marks_of(skill: Skill) -> list[str]:
    return [mark for mark in ("pinned", "disabled", "edited") if getattr(skill, mark)]


def proof_of(skill: Skill) -> str:
    pairs, passed_with, passed_without = skill.proof
    if not pairs:
        return ""
    controls = f", {passed_without} of {pairs} without" if skill.proof.passes_with else ""
    return (
        f"{'verified' if skill.verified else 'not verified'}: blind rewrites passed "
        f"{passed_with} of {pairs} times with it{controls}"
    )
