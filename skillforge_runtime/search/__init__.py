"""The BM25 index."""

from skillforge_runtime import _lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.search.index import SkillIndex, refresh_index, search_skills
    from skillforge_runtime.search.ranking import Audience, Match, author_of
    from skillforge_runtime.search.terms import read_terms, write_terms
    from skillforge_runtime.search.words import words_of
else:
    __getattr__ = _lazy_exports(
        __name__,
        index="SkillIndex refresh_index search_skills",
        ranking="Audience Match author_of",
        terms="read_terms write_terms",
        words="words_of",
    )
