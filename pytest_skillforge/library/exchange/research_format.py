"""The JSON Lines of the SkillForge paper's research code."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ValidationError

from pytest_skillforge.base import json_values
from skillforge_runtime.base import EntityId
from skillforge_runtime.search import Match
from skillforge_runtime.skills import Kind

_PLAYBOOK = "Playbook: "
_RELATED = "Related: "


def _as_text(value: object) -> object:
    """Accept null or a list of steps as text, since a model wrote these fields."""
    if isinstance(value, list) and all(isinstance(step, str) for step in value):
        return "\n".join(value)
    return "" if value is None else value


Text = Annotated[str, BeforeValidator(_as_text)]


class _Relation(BaseModel):
    api_path: str
    reason: Text = ""


class _Knowledge(BaseModel):
    api_path: str
    purpose: Text = ""
    playbook: Text = ""
    related_apis: list[_Relation] | None = None


class _Keypoint(BaseModel):
    api_path: str
    experience_or_reflection: Text
    issue: Text = ""


class _Line(BaseModel):
    kind: Literal["env_knowledge", "keypoints"]
    items: list[Any]


@dataclass(frozen=True)
class Item:
    place: str  # file and line
    kind: Kind
    api_path: str
    text: str  # the purpose, or the lesson
    playbook: str = ""
    related: tuple[tuple[str, str], ...] = ()  # api_path, reason
    issue: str = ""


def global_text(purpose: str, playbook: str, related: Iterable[tuple[str, str]]) -> str:
    """The parts of a global skill as one text, from which `research_lines` can take them again."""
    lines = [purpose.strip(), _PLAYBOOK + playbook.strip() if playbook.strip() else ""]
    for entity, reason in related:
        lines.append(f"{_RELATED}{entity} - {' '.join(reason.split())}".removesuffix(" - "))
    return "\n".join(filter(None, lines))


def without_related(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not line.startswith(_RELATED))


def read_items(name: str, text: str) -> tuple[list[Item], list[str]]:
    """The readable items of a file, and what is wrong with the rest."""
    items: list[Item] = []
    mistakes: list[str] = []
    for number, value in json_values(text):
        place = f"{name}, line {number}"
        if isinstance(value, Exception):
            mistakes.append(f"{place}: not valid JSON ({getattr(value, 'msg', 'too large')})")
            continue
        try:
            line = _Line.model_validate(value)
        except ValidationError as error:
            mistakes.append(f"{place}: {_first_fault(error)}")
            continue
        for position, fields in enumerate(line.items, 1):
            try:
                items.append(_item(place, line.kind, fields))
            except ValidationError as error:
                mistakes.append(f"{place}, item {position}: {_first_fault(error)}")
    return items, mistakes


def research_lines(
    repo_id: str, matches: Iterable[Match], statements: Mapping[str, str]
) -> Iterator[str]:
    """Yield the skills as JSON Lines. `statements` has each stored practice issue's text."""
    items: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for skill, _, entity, _ in matches:
        item: dict[str, Any] = {"api_path": _api_path(entity)}
        if skill.kind == "global":
            items["env_knowledge"].append(item | _parts(skill.text, skill.related))
        else:
            issue = statements.get(skill.issues[0], skill.issues[0]) if skill.issues else ""
            item |= {"experience_or_reflection": skill.text, "issue": issue}
            items["keypoints"].append(item)
    for kind in sorted(items):
        yield json.dumps({"repo_id": repo_id, "kind": kind, "items": items[kind]})


def _item(place: str, kind: str, fields: object) -> Item:
    if kind == "keypoints":
        point = _Keypoint.model_validate(fields)
        lesson = point.experience_or_reflection
        return Item(place, "local", point.api_path, lesson, issue=point.issue)
    known = _Knowledge.model_validate(fields)
    related = tuple((it.api_path, it.reason) for it in known.related_apis or ())
    return Item(place, "global", known.api_path, known.purpose, known.playbook, related)


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"]))
    message = "should be a JSON object" if fault["type"] == "model_type" else fault["msg"]
    return f"{field}: {message}" if field else message


def _api_path(entity: EntityId) -> str:
    return EntityId.of(entity.path, entity.name.replace(".", "::"))


def _parts(text: str, related: Sequence[EntityId]) -> dict[str, object]:
    reasons = dict.fromkeys(related, "")
    kept = []
    for line in text.split("\n"):
        entity, _, reason = line.removeprefix(_RELATED).partition(" - ")
        if line.startswith(_RELATED) and entity in reasons:
            reasons[EntityId(entity)] = reason
        else:
            kept.append(line)
    purpose, _, playbook = "\n".join(["", *kept]).partition(f"\n{_PLAYBOOK}")
    return {
        "purpose": purpose.strip(),
        "playbook": playbook,
        "related_apis": [{"api_path": _api_path(it), "reason": why} for it, why in reasons.items()],
    }
