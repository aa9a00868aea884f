"""Writing a skill as a block of TOML."""

import re
from typing import Any

import tomlkit

from skillforge_runtime.skills import FORMAT, Proof, Skill, SkillBlock, checksum_of

HEAD = f"""\
# Edit a text, add `pinned = true` or `disabled = true`, or delete a block: no run undoes it.
format = {FORMAT}
"""

_EMPTY = "[[skill]]"
# Lines of a text that would be taken for a block's header or for a merge conflict.
_MISLEADING_LINE = re.compile(r"(?m)^(?:\s*\[\[|[<>]{7})")


def block_for(skill: Skill, before: SkillBlock | None = None) -> str:
    """`before` is the block that it replaces. A person's comments and layout are kept."""
    if before is not None and before.skill == skill:
        return before.text
    if before is None or before.text.strip() == _amended(_EMPTY, {}, before.skill).strip():
        return _amended(_EMPTY, {}, skill)
    return _amended(before.text, _values(before.skill), skill)


def _amended(block: str, old: dict[str, object], skill: Skill) -> str:
    document, new = tomlkit.parse(block.rstrip() + "\n"), _values(skill)
    table: Any = document["skill"][0]
    for key in [key for key in table if key not in new]:
        del table[key]
    for key, value in new.items():
        if key not in table or old.get(key) != value:
            table[key] = _item(value, multiline=key == "text")
    return tomlkit.dumps(document)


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
        "evidence": skill.evidence,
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


def _item(value: object, *, multiline: bool = False) -> object:
    """Literal strings where possible: backslashes stay as typed, and they are quick to read."""
    if isinstance(value, Proof):
        table = tomlkit.inline_table()
        table.update(value._asdict())
        return table
    if isinstance(value, tuple):
        return list(map(_item, value))
    if isinstance(value, str):
        if multiline and "'''" not in value and not _MISLEADING_LINE.search(value):
            return tomlkit.value(f"'''\n{value}\n'''")
        return tomlkit.string(value, literal="'" not in value and value.isprintable())
    return value
