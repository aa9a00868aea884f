"""BM25 over skills, with tantivy. Queries are built from words, never parsed."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import tantivy
from tantivy import Occur, Query

from skillforge_runtime._entities import split_name
from skillforge_runtime._packing import author_of, pack, unpack
from skillforge_runtime._skill import Kind, Skill
from skillforge_runtime._words import words_of

_QUERY_WORDS = 48
_FIELD_WEIGHTS = {"words": 1.0, "name": 0.3}
_ANALYZER = "stemmed"


class Hit(NamedTuple):
    skill: Skill
    score: float
    relevance: float


class TextSearch:
    def __init__(self, index: tantivy.Index) -> None:
        index.config_reader("manual")
        self._schema = index.schema
        self._searcher = index.searcher()

    @classmethod
    def open(cls, folder: str) -> "TextSearch":
        return cls(tantivy.Index.open(folder))

    @classmethod
    def build(cls, skills: Iterable[Skill], folder: str | None = None) -> "TextSearch":
        """In that empty folder, or in memory."""
        index = tantivy.Index(_schema(), path=folder)
        index.register_tokenizer(_ANALYZER, _stemmer())
        writer = index.writer(num_threads=1)
        for skill in skills:
            writer.add_document(_document(skill))
        writer.commit()
        writer.wait_merging_threads()
        return cls(index)

    def find(
        self,
        text: str,
        kinds: Sequence[Kind],
        groups: Sequence[Sequence[str]],
        limit: int,
        *,
        unmatched: bool = False,
    ) -> list[Hit]:
        """The best skills of these kinds from each group of authors."""
        counts = Counter(_stemmer().analyze(" ".join(words_of(text))))
        total = self._searcher.num_docs
        rarity = {
            word: math.log(1 + (total - found + 0.5) / (found + 0.5))
            for word in counts
            if (found := self._searcher.doc_freq("words", word))
        }
        weights = {word: 1 + math.log(counts[word]) for word in rarity}
        chosen = sorted(rarity, key=lambda word: -rarity[word] * weights[word])[:_QUERY_WORDS]
        if not total or not (chosen or unmatched):
            return []
        clauses = [
            (Occur.Should, Query.boost_query(self._term(field, word), boost * weights[word]))
            for word in chosen
            for field, boost in _FIELD_WEIGHTS.items()
        ]
        matching = (Occur.Should if unmatched else Occur.Must, Query.boolean_query(clauses))
        hits = []
        for authors in groups:
            shelves = [f"{kind} {author}" for kind in kinds for author in authors]
            allowed = Query.const_score_query(
                Query.term_set_query(self._schema, "shelf", shelves), 0
            )
            query = Query.boolean_query([matching, (Occur.Must, allowed)])
            hits += self._searcher.search(query, min(limit, total), count=False).hits
        unit = math.log(1 + (total - 0.5) / 1.5)
        return [
            Hit(unpack(self._searcher.doc(address)["skill"][0])[0], score, score / unit)
            for score, address in hits
        ]

    def _term(self, field: str, word: str) -> Query:
        return Query.term_query(self._schema, field, word, "freq")


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field in _FIELD_WEIGHTS:
        builder.add_text_field(field, tokenizer_name=_ANALYZER, index_option="freq")
    builder.add_text_field("shelf", tokenizer_name="raw", index_option="basic")
    builder.add_bytes_field("skill", stored=True)
    return builder.build()


def _stemmer() -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    return builder.filter(tantivy.Filter.stemmer("english")).build()


def _document(skill: Skill) -> tantivy.Document:
    path, dotted = split_name(skill.entity)
    name = words_of(f"{path.rpartition('/')[2].partition('.')[0]} {dotted}")
    document = tantivy.Document()
    document.add_text("name", " ".join(name))
    document.add_text("words", " ".join(name + words_of(f"{skill.text} {skill.terms}")))
    document.add_text("shelf", f"{skill.kind} {author_of(skill)}")
    document.add_bytes("skill", pack([skill]))
    return document
