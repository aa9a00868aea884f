"""Writing a skill as a block of TOML."""

import re
from typing import Any

import tomlkit

from pytest_skillforge.library.format_1_migration import OLD_HEAD_LINE
from skillforge_runtime.skills import FORMAT, Proof, Skill, SkillBlock, checksum_of

HEAD = f"format = {FORMAT}\n"

# Lines of a text that would be taken for a block's header or for a merge conflict.
_MISLEADING_LINE = re.compile(r"(?m)^(?:\s*\[\[|[<>]{7})")


def committed(skill: Skill) -> Skill:
    """The skill without what stays on this machine."""
    return skill._replace(commit=None, terms="")


def head_for(before: str) -> str:
    """The head of a file in the present format, with a person's comments."""
    head = before.replace(OLD_HEAD_LINE, "")
    head, found = re.subn(
        r"(?m)^([ \t]*[\"']?format[\"']?[ \t]*=[ \t]*)[^\s#]+", rf"\g<1>{FORMAT}", head
    )
    return head if found else HEAD + head


def block_for(skill: Skill, before: SkillBlock | None = None) -> str:
    """`before` is the block that it replaces. A person's comments and layout are kept."""
    if before is not None and before.skill == skill:
        return before.text
    if before is None or before.text.strip() == _plain(before.skill).strip():
        return _plain(skill)
    return _amended(before.text, _values(before.skill), skill)


def _plain(skill: Skill) -> str:
    lines = (f"{key} = {_toml(key, value)}\n" for key, value in _values(skill).items())
    return "[[skill]]\n" + "".join(lines)


def _amended(block: str, old: dict[str, object], skill: Skill) -> str:
    document, new = tomlkit.parse(block.rstrip() + "\n"), _values(skill)
    table: Any = document["skill"][0]
    comments = []
    for key in [key for key in table if key not in new]:
        comments.append(table.item(key).trivia.comment)
        del table[key]
    for key, value in new.items():
        if key not in table or old.get(key) != value:
            table[key] = tomlkit.value(_toml(key, value))
    return "".join(f"{it}\n" for it in comments if it) + tomlkit.dumps(document)


def _values(skill: Skill) -> dict[str, object]:
    """What a reviewer reads comes first."""
    values = {
        "id": skill.id,
        "entity": skill.entity,
        "kind": skill.kind,
        "origin": skill.origin,
        "model": skill.model,
        "pinned": skill.pinned,
        "disabled": skill.disabled,
        "edited": skill.edited,
        "text": skill.text,
        "related": skill.related,
        "shared": skill.shared,
        "members": skill.members,
        "evidence": skill.evidence,
        "reads": skill.reads,
        "test": skill.test,
        "issues": skill.issues,
        "proof": skill.proof if skill.proof.pairs else None,
        "commit": skill.commit,
        "terms": skill.terms,
        "fingerprint": skill.fingerprint,
        "lookalikes": skill.lookalikes,
        "checksum": None if skill.edited else checksum_of(skill),
    }
    return {key: value for key, value in values.items() if value}


def _toml(key: str, value: object) -> str:
    """Literal strings where possible: backslashes stay as typed, and they are quick to read."""
    if isinstance(value, Proof):
        return "{" + ", ".join(f"{name} = {n}" for name, n in value._asdict().items()) + "}"
    if isinstance(value, tuple) and key == "members":  # a line each, for a reviewer and for merges
        return "[\n" + "".join(f"    {_toml(key, it)},\n" for it in value) + "]"
    if isinstance(value, tuple):
        return f"[{', '.join(_toml(key, it) for it in value)}]"
    if not isinstance(value, str):
        return tomlkit.item(value).as_string()
    if key == "text" and "'''" not in value and not _MISLEADING_LINE.search(value):
        return f"'''\n{value}\n'''"
    if "'" not in value and value.isprintable():
        return f"'{value}'"
    return tomlkit.string(value).as_string()
