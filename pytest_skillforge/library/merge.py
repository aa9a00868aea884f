"""What a run may change in the library, given what people have decided."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from pytest_skillforge.base import Format
from pytest_skillforge.library.draft import LibraryDraft
from pytest_skillforge.library.ids import id_at
from pytest_skillforge.library.redaction import Redactor
from pytest_skillforge.library.written_list import WrittenSkill
from skillforge_runtime.base import printable
from skillforge_runtime.skills import Proof, Skill, checksum, clean_text, is_entity_name

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    skills: tuple[Skill, ...] = ()
    retire: tuple[str, ...] = ()

    def then(self, later: "Batch") -> "Batch":
        dropped = {*later.retire, *(skill.id for skill in later.skills)}
        kept = (skill for skill in self.skills if skill.id not in dropped)
        return Batch((*kept, *later.skills), tuple(sorted({*self.retire, *later.retire})))


# One record, under the key "batch": changes that wait for a skill file to be fixed.
WAITING = Format("waiting-skills", Batch)


def merge(draft: LibraryDraft, batch: Batch) -> tuple[list[Skill], Batch]:
    """The skills that were added or changed, and what has to wait."""
    identified = _identifier(draft)
    refused = _refused_texts(draft)
    changed: dict[str, Skill] = {}
    offered: set[str] = set()
    waiting = []
    for skill in map(identified, _cleaned(batch.skills, draft.skills)):
        offered.add(id := skill.id)
        old = draft.skills.get(id)
        if not draft.can_change(skill):
            waiting.append(skill)
        elif old is None:
            if id not in draft.deleted and (skill.entity, checksum(skill.text)) not in refused:
                draft.skills[id] = changed[id] = skill
        elif (new := _updated(old, skill)) != old:
            draft.skills[id] = changed[id] = new
    postponed = _retire(draft, {id for id in batch.retire if id not in offered})
    return list(changed.values()), Batch(tuple(waiting), postponed)


def _identifier(draft: LibraryDraft) -> Callable[[Skill], Skill]:
    """Gives a skill the id that it is stored under, which differs once its code has moved."""
    stored = draft.deleted | {id: WrittenSkill.of(skill) for id, skill in draft.skills.items()}
    by_place = {id_at(entry.entity, id): id for id, entry in stored.items()}

    def identified(skill: Skill) -> Skill:
        holder = stored.get(skill.id)
        if holder and holder.entity == skill.entity:
            return skill
        if skill.id in by_place:
            return skill._replace(id=by_place[skill.id])
        if holder is None or skill.id != id_at(skill.entity, skill.id):
            return skill
        if holder.fingerprint == skill.fingerprint:  # made before the move
            return skill._replace(entity=holder.entity)
        # Other code has taken the name that the holder of this id moved away from.
        return skill._replace(id=id_at(f"{skill.entity} after {holder.entity}", skill.id))

    return identified


def _updated(old: Skill, new: Skill) -> Skill:
    if old.edited or (old.curated and new.text != old.text):
        return old
    new = new._replace(pinned=old.pinned, disabled=old.disabled)
    # A later commit, or a change to the code around it, is no news.
    same = new._replace(commit=old.commit, terms=old.terms, lookalikes=old.lookalikes)
    return old if same == old else new


def _retire(draft: LibraryDraft, ids: Collection[str]) -> tuple[str, ...]:
    postponed = []
    for id in sorted(ids):
        if (skill := draft.skills.get(id)) and not skill.curated:
            if draft.can_change(skill):
                del draft.skills[id]
            else:
                postponed.append(id)
    return tuple(postponed)


def _refused_texts(draft: LibraryDraft) -> set[tuple[str, str]]:
    """What a person removed or replaced does not come back under another id."""
    overruled = (draft.entry_of(it) for it in draft.skills.values() if it.disabled or it.edited)
    return {(it.entity, it.text_checksum) for it in (*draft.deleted.values(), *overruled)}


def _cleaned(skills: Iterable[Skill], stored: dict[str, Skill]) -> Iterator[Skill]:
    redact = Redactor()
    for skill in skills:
        old = stored.get(skill.id)
        if old is None or (old.text, old.terms) != (skill.text, skill.terms):
            text = printable(skill.text)
            if (safe := redact(text)) != text:
                log.warning("What looks like a secret was cut from a skill for %s.", skill.entity)
            terms = " ".join(redact(printable(skill.terms)).split())
            skill = skill._replace(text=clean_text(safe), terms=terms)
        if not skill.text or not is_entity_name(skill.entity):
            log.warning("A skill for %r has no text or no proper entity.", skill.entity)
            continue
        proof = skill.proof if skill.proof.pairs and not skill.edited else Proof()
        yield skill._replace(issues=tuple(skill.issues), related=tuple(skill.related), proof=proof)
