"""Writing a skill as a block of TOML."""

import json
import re
from typing import Any

from skillforge_runtime.skills.files import FORMAT, SkillBlock
from skillforge_runtime.skills.skill import Proof, Skill
from skillforge_runtime.skills.validation import checksum_of

HEAD = f"""\
# Edit a text, add `pinned = true` or `disabled = true`, or delete a block: no run undoes it.
format = {FORMAT}
"""

# Lines of a text that would be taken for a block's header or for a merge conflict.
_MISLEADING_LINE = re.compile(r"(?m)^(?:\s*\[\[|[<>]{7})")


def block_for(skill: Skill, before: SkillBlock | None = None) -> str:
    """`before` is the block that it replaces, whose comments and layout are kept."""
    if before is not None and before.skill == skill:
        return before.text
    if before is None or before.text.strip() == _written(before.skill).strip():
        return _written(skill)
    return _amended(before, skill)


def _written(skill: Skill) -> str:
    lines = (f"{key} = {_toml(key, value)}\n" for key, value in _values(skill).items())
    return "[[skill]]\n" + "".join(lines)


def _amended(before: SkillBlock, skill: Skill) -> str:
    import tomlkit  # slow, so only for blocks that a person has touched

    document = tomlkit.parse(before.text.rstrip() + "\n")
    table: Any = document["skill"][0]
    old, new = _values(before.skill), _values(skill)
    for key in [key for key in table if key not in new]:
        del table[key]
    for key, value in new.items():
        if key not in table or old.get(key) != value:
            table[key] = tomlkit.value(_toml(key, value))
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
        return f"{{ {', '.join(f'{name} = {count}' for name, count in value._asdict().items())} }}"
    if isinstance(value, tuple):
        return f"[{', '.join(_toml(key, item) for item in value)}]"
    if isinstance(value, str):
        if key == "text" and "'''" not in value and not _MISLEADING_LINE.search(value):
            return f"'''\n{value}\n'''"
        if "'" not in value and value.isprintable():
            return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)
