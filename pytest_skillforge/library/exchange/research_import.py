"""Turning items of the research format into skills for this repository's code."""

from collections.abc import Iterable
from functools import cache

from pytest_skillforge.base import Funnel
from pytest_skillforge.library.exchange.research_format import Item, global_text, without_related
from pytest_skillforge.library.ids import skill_id
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.moves import tied_to
from pytest_skillforge.library.new_skill import symptom_terms
from pytest_skillforge.library.redaction import Redactor
from skillforge_runtime.base import EntityId
from skillforge_runtime.search import Audience
from skillforge_runtime.skills import MAX_TEXT, Skill, checksum, clean_text, is_entity_name
from skillforge_runtime.syntax import SourceFiles
from skillforge_runtime.touches import resolve_path

STAGE = "import"


def import_items(
    items: Iterable[Item], model: str, library: SkillLibrary, funnel: Funnel
) -> list[Item]:
    """Save the items as skills. Returns those whose entity does not exist."""
    redact, file_at = Redactor(), cache(SourceFiles(library.root).file)

    @cache
    def entity_of(api_path: str) -> EntityId | None:
        named = EntityId(api_path.strip())
        path = resolve_path(str(library.root), named.path) or ""
        entity = EntityId.of(path, named.name.replace("::", ".").removesuffix("()"))
        file = file_at(path) if is_entity_name(entity) else None
        return entity if file and file.fingerprint(entity.name) else None

    held = {_content(it) for it in library.skills() if Audience(model).is_served_by(it)}
    skills, missing = [], []
    for item in items:
        funnel.count(STAGE, "items")
        if (entity := entity_of(item.api_path)) is None:
            missing.append(item)
            funnel.drop(STAGE, "items whose entity does not exist")
            continue
        related = {it: reason for name, reason in item.related if (it := entity_of(name))}
        text = global_text(item.text, item.playbook, related.items())
        skill = Skill("", item.kind, entity, clean_text(redact(text)), "learned", model)
        if not skill.text or _content(skill) in held:
            funnel.drop(STAGE, "items already there" if skill.text else "items with no text")
            continue
        held.add(_content(skill))
        if len(text) > MAX_TEXT:
            funnel.count(STAGE, f"texts cut to {MAX_TEXT:,} characters")
        if redact(text) != text:
            funnel.count(STAGE, "texts with a secret taken out")
        if not all(entity_of(name) for name, _ in item.related):
            funnel.count(STAGE, "texts with an unknown related entity taken out")
        # It gets no commit: nothing says which code its author saw.
        skill = skill._replace(
            id=skill_id(item.kind, entity, "learned", model, skill.text),
            related=tuple(related),
            issues=tuple(filter(None, [clean_text(redact(item.issue))])),
            terms=symptom_terms(item.issue, redact),
        )
        skills.append(tied_to(file_at(entity.path), skill))
    written = len(library.save(skills)) if skills else 0
    unwritten = max(len(skills) - written, 0)
    funnel.drop(STAGE, "items that a person deleted, edited or must fix", count=unwritten)
    funnel.count(STAGE, "skills imported", written)
    return missing


def _content(skill: Skill) -> tuple[str, str, str]:
    text = without_related(skill.text) if skill.kind == "global" else skill.text
    return skill.kind, skill.entity, checksum(text)
