"""Merging a new skill into one that already says the same."""

from collections.abc import Iterable

from skillforge_runtime.base import same_model
from skillforge_runtime.search import read_terms, words_of, write_terms
from skillforge_runtime.skills import Skill

# The share of the new skill's words that the old one already has.
_SAYS_THE_SAME = 0.7


def merged(new: Skill, known: Iterable[Skill]) -> Skill:
    """The skill to save: `new`, or its near-duplicate with the evidence of both."""
    words = set(words_of(new.text))

    def overlap(old: Skill) -> float:
        return len(words & set(words_of(old.text))) / max(len(words), 1)

    alike = [
        old
        for old in known
        if (old.kind, old.entity, old.origin) == (new.kind, new.entity, "learned")
        and same_model(old.model or "", new.model or "")
        and overlap(old) >= _SAYS_THE_SAME
    ]
    if not alike:
        return new
    old = max(alike, key=lambda old: (old.id == new.id, overlap(old), old.id))
    if set(new.issues) <= set(old.issues):  # the same issue, distilled again after a kill
        return old
    if old.fingerprint != new.fingerprint:
        # Learned again from the present code: the new wording is the one known to hold.
        old, new = new._replace(id=old.id), old
    (code, symptoms), (_, more) = read_terms(old.terms), read_terms(new.terms)
    return old._replace(
        issues=tuple(sorted({*old.issues, *new.issues})),
        terms=write_terms(code, [*symptoms, *(word for word in more if word not in symptoms)]),
    )
