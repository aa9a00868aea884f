"""Removing skills whose code is gone, and restoring the learned ones when it returns."""

from collections.abc import Iterable
from dataclasses import dataclass

from pytest_skillforge.base import Format, Funnel, Store
from pytest_skillforge.library.freshness import with_freshness
from pytest_skillforge.library.library import SkillLibrary
from skillforge_runtime.skills import Skill


@dataclass(frozen=True)
class SkillBackup:
    skill: Skill


BACKUPS = Format("learned", SkillBackup)  # under the skill's id


def back_up_learned(store: Store, skills: Iterable[Skill]) -> None:
    """Back up learned skills as a run made them. A person's changes stay in `skills/` alone."""
    records = store.records(BACKUPS)
    for skill in skills:
        backup = SkillBackup(skill)
        if skill.practised and not skill.curated and records.get(skill.id) != backup:
            records.put(skill.id, backup)


def retire_stale(library: SkillLibrary, funnel: Funnel) -> None:
    uncurated = (skill for skill in library.skills() if not skill.curated)
    stale = [it.skill for it in with_freshness(uncurated, library.root) if it.freshness == "stale"]
    back_up_learned(library.store, stale)
    for skill in stale:
        funnel.drop("refresh", "skills retired: the code is rewritten or gone", skill.entity)
    library.save([], retire=[skill.id for skill in stale])


def restore_learned(library: SkillLibrary, funnel: Funnel) -> None:
    """Restore backed-up skills that are missing, fit the code, and were not deleted by hand."""
    copies = [copy.skill for copy in library.store.records(BACKUPS).all()]
    if not copies:
        return
    draft = library.read()
    missing = (it for it in copies if it.id not in draft.skills and it.id not in draft.deleted)
    fitting = [
        match.skill._replace(entity=match.entity)
        for match in with_freshness(missing, library.root)
        if match.freshness != "stale"
    ]
    if fitting and (restored := library.save(fitting)):
        funnel.count("skills", "learned skills restored", len(restored))
