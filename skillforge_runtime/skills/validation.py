"""One `[[skill]]` table as a `Skill`. People write these, so every value is checked."""

import zlib
from collections.abc import Mapping
from typing import Any

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.base.text import printable, shortened
from skillforge_runtime.skills.skill import Proof, Skill
from skillforge_runtime.syntax import syntax_of

MAX_TEXT = 4000

_TYPES: dict[str, type] = {
    **dict.fromkeys(("id", "entity", "kind", "origin", "model", "text"), str),
    **dict.fromkeys(
        ("commit", "fingerprint", "lookalikes", "terms", "checksum", "evidence", "test", "reads"),
        str,
    ),
    **dict.fromkeys(("pinned", "disabled", "edited"), bool),
    "issues": list,
    "related": list,
    "members": list,
    "shared": str,
    "proof": dict,
}
_EXPECTED = {
    str: "text in quotes",
    bool: "true or false, without quotes",
    list: "a list of texts in quotes",
    dict: "like { pairs = 1, passed_with = 1, passed_without = 0 }",
}
_TAKEN_AS_GIVEN = (
    "fingerprint",
    "terms",
    "pinned",
    "disabled",
    "lookalikes",
    "evidence",
    "test",
    "reads",
    "shared",
)
_CHOICES = {"kind": ("local", "global"), "origin": ("learned", "history", "measured", "person")}


class InvalidSkill(Exception):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def skill_from(table: Mapping[str, Any]) -> Skill:
    """Build a skill. It needs `entity` and `text`, and counts as edited if its checksum differs."""
    for key, value in table.items():
        _check(key, value)
    for key in ("entity", "text"):
        if not printable(table.get(key, "")).strip():
            raise InvalidSkill(key, f"this skill has no {key}")
    entity, text = EntityId(table["entity"].strip()), clean_text(table["text"])
    members = tuple(EntityId(it) for it in table.get("members", ()) if it != entity)
    for key, names in (("entity", (entity,)), ("members", members)):
        if not all(map(is_entity_name, names)):
            raise InvalidSkill(key, f"{key} should be like 'path/from/root.py::Class.method'")
    skill = Skill(
        id=table.get("id") or f"own-{checksum(entity)}{checksum(text)}",
        kind=table.get("kind", "local"),
        entity=entity,
        text=text,
        origin=table.get("origin", "person"),
        model=table.get("model") or None,
        commit=table.get("commit") or None,
        issues=tuple(table.get("issues", ())),
        related=tuple(map(EntityId, table.get("related", ()))),
        members=members,
        proof=Proof(**table.get("proof", {})),
        **{key: table[key] for key in _TAKEN_AS_GIVEN if key in table},
    )
    if table.get("edited") or table.get("checksum") != checksum_of(skill):
        if skill.origin == "learned" and not skill.model:  # how format 1 wrote a person's block
            skill = skill._replace(origin="person")
        return skill._replace(edited=True, proof=Proof())  # what was proven is another text
    return skill


def clean_text(text: str) -> str:
    lines = printable(text[: 4 * MAX_TEXT]).strip().split("\n")
    return shortened("\n".join(line.rstrip() for line in lines), MAX_TEXT)


def is_entity_name(text: str) -> bool:
    """Whether it is a valid id. Its path is read and written under, so must stay in the repo."""
    path, separator, dotted = text.partition("::")
    return (
        text.isprintable()
        and "\\" not in path
        and path[1:2] != ":"
        and not {"", ".", ".."}.intersection(path.split("/"))
        and (not separator or all(map(syntax_of(path).is_name, dotted.split("."))))
    )


def checksum_of(skill: Skill) -> str:
    """Only a block of format 1 has `terms`, so this fits either format, in any file."""
    return checksum(
        skill.entity, skill.kind, skill.model or "", skill.text, skill.terms, *skill.related
    )


def checksum(*parts: str) -> str:
    """A checksum that ignores white space, which editors and formatters change unasked."""
    words = "\0".join(" ".join(part.split()) for part in parts)
    return f"{zlib.crc32(words.encode(errors='replace')):08x}"


def _check(key: str, value: Any) -> None:
    if key not in _TYPES:
        import difflib

        close = difflib.get_close_matches(key.lower(), _TYPES, n=1)
        raise InvalidSkill(
            key, f"unknown key {key!r}" + (f" (is it {close[0]!r}?)" if close else "")
        )
    if not isinstance(value, _TYPES[key]) or not _has_sound_items(value):
        raise InvalidSkill(key, f"{key} should be {_EXPECTED[_TYPES[key]]}")
    if key in _CHOICES and value not in _CHOICES[key]:
        raise InvalidSkill(key, f"{key} should be {' or '.join(map(repr, _CHOICES[key]))}")
    if key in ("id", "model", "commit") and printable(str(value)).replace("\n", "") != value:
        raise InvalidSkill(key, f"{key} holds a control character")
    if key == "id" and len(str(value).split()) > 1:
        raise InvalidSkill(key, "id should be one word")


def _has_sound_items(value: object) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, str) and printable(item) == item for item in value)
    if isinstance(value, dict):
        return all(name in Proof._fields and type(count) is int for name, count in value.items())
    return True
