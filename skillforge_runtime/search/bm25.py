"""BM25 over skills, with tantivy, and the relevance floor. Queries are words, never parsed.

Light to import, so that a hook process can turn an unrelated task away early.
"""

import math
from _collections_abc import Sequence

import tantivy
from tantivy import Occur, Query

from skillforge_runtime.base.limits import TASK_LIMIT, cut
from skillforge_runtime.search.words import CHORE_WORDS, words_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Tests and symptoms have a field of their own: in one with the code they drown its words.
FIELD_WEIGHTS = {"code": 1.0, "name": 0.6, "behaviour": 0.5}

_QUERY_WORDS = 32
# Longer functions are changed more often, which BM25's correction for length overlooks.
_SIZE_POWER = 0.15
_SHARE_OF_BEST = 0.5
_FLOOR = 0.72
_MORE_THAN_CHANCE = 0.7
_MOST_OF_A_TASK = 0.6
_LONG_AS_A_NAME = 9  # letters: "keepalive" alone is a subject, and "stop" is not
_BRIEF = 3  # words, besides the generic ones
# Words that say that there is work to do, and not where.
_GENERIC_WORDS = """
    add ahead allow broken bug change continue correctly ensure error fix improve instead issue
    longer make new pr proceed properly regression support test update use
"""
_GENERIC_WEIGHT = 0.3

_STEMMER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
)


def stems(words: Sequence[str]) -> list[str]:
    return _STEMMER.analyze(" ".join(words))


_GENERIC_STEMS = frozenset(stems(_GENERIC_WORDS.split()))
CHORES = frozenset(stems(CHORE_WORDS.split()))
_NO_SUBJECT = CHORES - {"http"}  # a chore only in the links of a long report


class SearchResult:
    def __init__(self, hits: list[tuple[float, bytes]], relevant: bool, complete: bool) -> None:
        self.hits = hits  # scores and packed skills, the best first
        self.relevant = relevant  # whether they pass the floor
        self.complete = complete  # if not, whether one of them has every word of the text


class TextSearch:
    def __init__(self, index: tantivy.Index) -> None:
        index.config_reader("manual")
        self._schema = index.schema
        self._searcher = index.searcher()

    @classmethod
    def open(cls, folder: str) -> "TextSearch":
        return cls(tantivy.Index.open(folder))

    def find(
        self,
        text: str,
        kinds: Sequence[str],
        groups: Sequence[Sequence[str]],
        limit: int,
        near: frozenset[str] | None,
        /,
        *,
        everything: bool = False,
    ) -> SearchResult:
        """The best skills of these kinds, up to `limit` from each group of authors.

        `near` is the code that the map found for the text, or None where there is no map.
        """
        counts: dict[str, int] = {}
        words = words_of(cut(text, TASK_LIMIT))
        for word in stems(words):
            counts[word] = counts.get(word, 0) + 1
        frequency = self._searcher.doc_freq
        found_in = {it: frequency("code", it) or frequency("behaviour", it) for it in counts}
        worth = {word: self._worth(word, found) for word, found in found_in.items()}
        known = [word for word in counts if found_in[word]]
        if not self._searcher.num_docs or not (known or everything):
            return SearchResult([], relevant=False, complete=False)
        known.sort(key=lambda word: -worth[word] * (1 + math.log(counts[word])))
        query = self._query({word: counts[word] for word in known[:_QUERY_WORDS]})
        matching = (Occur.Should if everything else Occur.Must, query)
        hits = []
        for authors in groups:
            labels = [f"{kind} {author}" for kind in kinds for author in authors]
            hits += self._best(matching, labels, limit)
        hits.sort(key=lambda hit: -hit[0])
        if not everything:
            hits = [hit for hit in hits if hit[0] >= hits[0][0] * _SHARE_OF_BEST]
        relevant = everything or any(_relevance(it, worth, known) >= _FLOOR for _, it in hits)
        if relevant and near is not None and not everything:
            # Among few skills every word is rare, and a long text shares some with any of them.
            names = stems([it for it in words if len(it) >= _LONG_AS_A_NAME])
            backed = [
                it for it in hits if _is_about(it[1], near) or _says_most(it[1], worth, names)
            ]
            relevant, hits = bool(backed), backed or hits
        complete = not relevant and any(_words_in(it)[1].issuperset(counts) for _, it in hits)
        return SearchResult([(score, it["skill"][0]) for score, it in hits], relevant, complete)

    def with_id(self, id: str) -> list[bytes]:
        """The packed skill, if there is one."""
        hits = self._searcher.search(Query.term_query(self._schema, "id", id, "basic"), 1).hits
        return [self._searcher.doc(address)["skill"][0] for _, address in hits]

    def _worth(self, word: str, found_in: int) -> float:
        """From 1 for a word of one skill towards 0 for one of all.

        Counted as if there were more skills, since a few say little about what is common.
        """
        skills = self._searcher.num_docs + 50
        rarity = math.log(skills / max(found_in, 1)) / math.log(skills)
        return rarity * _GENERIC_WEIGHT if word in _GENERIC_STEMS else rarity

    def _query(self, counts: dict[str, int]) -> Query:
        clauses = []
        for word, count in counts.items():
            weight = (1 + math.log(count)) * (_GENERIC_WEIGHT if word in _GENERIC_STEMS else 1)
            for field, boost in FIELD_WEIGHTS.items():
                term = Query.term_query(self._schema, field, word, "freq")
                clauses.append((Occur.Should, Query.boost_query(term, boost * weight)))
        return Query.boolean_query(clauses)

    def _best(
        self, matching: tuple[Occur, Query], labels: list[str], limit: int
    ) -> list[tuple[float, tantivy.Document]]:
        allowed = Query.const_score_query(Query.term_set_query(self._schema, "shelf", labels), 0)
        query = Query.boolean_query([matching, (Occur.Must, allowed)])
        hits = self._searcher.search(query, min(limit, self._searcher.num_docs), count=False).hits
        documents = [(score, self._searcher.doc(address)) for score, address in hits]
        return [(score * (it["size"][0] + 10) ** _SIZE_POWER, it) for score, it in documents]


class PrecheckSearch(TextSearch):
    """Caches its last result: a hook process asks once to screen a task and again to answer."""

    _last: tuple[object, SearchResult] | None = None

    def find(self, *question: "Any", everything: bool = False) -> SearchResult:
        if self._last is None or self._last[0] != (question, everything):
            self._last = (question, everything), super().find(*question, everything=everything)
        return self._last[1]


def _words_in(document: tantivy.Document) -> tuple[set[str], set[str]]:
    """Those of its name, and all of them."""
    name, words = document["words"][0].decode().split("\n")
    return set(name.split()), set(words.split())


def _is_about(document: tantivy.Document, near: frozenset[str]) -> bool:
    return not near.isdisjoint(document["entities"][0].decode().split("\n"))


def _says_most(document: tantivy.Document, worth: dict[str, float], names: list[str]) -> bool:
    """Whether the skill has most of the text, or a phrase in a script that code seldom has."""
    words = _words_in(document)[1]
    subject = {word: it for word, it in worth.items() if word not in _NO_SUBJECT}
    shared = [word for word in subject if word in words]
    if sum(not word.isascii() for word in shared) >= _BRIEF:
        return True
    if len(shared) < 2 and not {*shared} & {*names}:
        return False
    return sum(map(subject.__getitem__, shared)) >= _MOST_OF_A_TASK * sum(subject.values())


def _relevance(document: tantivy.Document, worth: dict[str, float], known: list[str]) -> float:
    """Unlike a BM25 score, this means the same in a store of five skills as in one of 10,000."""
    name, words = _words_in(document)
    shared = [word for word in known if word in words]
    evidence = sum(worth[word] * (2 if word in name else 1) for word in shared)
    # A task about something else is full of words that no skill has, and shares the odd one.
    subject = worth.keys() - _GENERIC_STEMS
    familiar = len(subject.intersection(known)) / max(len(subject), 1)
    in_common = subject.intersection(shared)
    # "Fix: total going negative" has too few words for that, but says what to work on.
    is_brief_order = len(subject) <= _BRIEF and len(subject) < len(worth)
    names_it = is_brief_order and not in_common.isdisjoint(name)
    if len(in_common) * familiar < _MORE_THAN_CHANCE and not names_it:
        return 0.0
    return float(evidence * familiar**0.5 / max(sum(worth.values()), 1) ** 0.15)
