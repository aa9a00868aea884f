"""The BM25 index."""

from skillforge_runtime import _lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.search.index import SkillIndex, refresh_index, search_skills
    from skillforge_runtime.search.ranking import Audience, Match
    from skillforge_runtime.search.terms import read_terms, write_terms
    from skillforge_runtime.search.words import words_of
    from skillforge_runtime.skills.skill import author_of
else:
    __getattr__ = _lazy_exports(__name__, "words", "terms", "ranking", "index")
