"""Asking the code map: which definitions a task is about, and whether it is about any.

Light to import. Queries are built from words and never parsed.
"""

import math

import tantivy
from tantivy import Occur, Query

from skillforge_runtime.codemap.pointer import Pointer
from skillforge_runtime.codemap.task_query import ORDERS, TaskText, module_of
from skillforge_runtime.search.bm25 import CHORES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    # What gets an answer. "task": a text that is about this code. "keywords": also words that one
    # definition has all of, as a person types them. "none": any text.
    Floor = Literal["task", "keywords", "none"]

# Each signal runs from 0 to about 1. From a fit on real issues, rounded.
WEIGHTS = {
    "text": 6.0,  # the task's words in the definition,
    "name": 2.5,  # in its dotted name and path,
    "place": 1.0,  # and in its path alone
    "spelling": 1.0,  # it uses the very names that the task quotes
    "named": 2.0,  # the title names it
    "dotted": 3.0,  # `Owner.name` or `module.name` is anywhere in the task
    "module": 3.0,  # so is the path of its file
    "frame": 3.0,  # it is in a trace, the deeper the better
    "callee": 1.2,  # a leader calls it: reports name the door, and the fault is further in
    "neighbour": 0.4,  # its file holds other good matches
}
# That a task is about this code. From a logistic fit, rounded.
CLUES = {
    "shared": 5.0,  # one definition has much of what the task says,
    "in_name": 7.5,  # and one has several of its words in its name or path
    "named": 2.0,  # the title quotes a name of ours
    "known": 3.0,  # dotted names, paths and frames that are ours
    "strange": -2.0,  # and names that are not
    "size": -0.9,  # in a large map, anything matches something
}
_FLOOR = 3.8
_IMAGINED = 50  # definitions added to the count, since a few say little about what is common
_QUERY_WORDS = 40
_CANDIDATES = 100
_LEADERS = 5
_VOTERS = 30
_NAMESAKES = 20  # a name with more definitions than this says nothing about any of them


class MapSearch:
    def __init__(self, index: tantivy.Index) -> None:
        self._schema = index.schema
        self._searcher = index.searcher()
        self._count = self._searcher.num_docs
        self._read: dict[tuple[int, int], str] = {}

    @classmethod
    def open(cls, folder: str) -> "MapSearch":
        index = tantivy.Index.open(folder)
        index.config_reader("manual")
        return cls(index)

    def find(self, text: str, limit: int, floor: "Floor") -> list[Pointer]:
        task = TaskText(text)
        best = self._ranked(task, max(limit, _LEADERS))
        if not best or floor == "none" or _is_in_trace(task, best[0]):
            return best[:limit]
        if self._evidence(task, best[:_LEADERS]) >= _FLOOR:
            return best[:limit]
        return [it for it in best if floor == "keywords" and task.words.keys() <= {*it.words}][
            :limit
        ]

    def _evidence(self, task: TaskText, best: list[Pointer]) -> float:
        """Unlike a score, this means the same for any length of task and any size of map."""
        found_in = self._searcher.doc_freq
        subject = [it for it in task.words if it not in CHORES and not it.isdigit()]
        worth = {it: task.words[it] * self._rarity(found_in("text", it)) for it in subject}
        shared = max(sum(worth[word] for word in worth.keys() & it.words) for it in best)
        in_name = max(len(worth.keys() & it.name_words) for it in best)
        known_pairs = sum(bool(found_in("key", it) or found_in("module", it)) for it in task.pairs)
        known_frames = sum(bool(found_in("key", it)) for it in task.frames)
        strange = {it for it in task.named + task.quoted if not found_in("spelling", it)}
        is_named = any(it not in strange for it in task.named)
        # In a small map any word is rare. "A total eclipse of the moon" orders no work, shares one
        # word with `Cart.total`, and has others that the code never uses.
        unknown = sum(not found_in("text", it) for it in subject)
        is_order = not ORDERS.isdisjoint(task.words)
        if len(subject) - unknown == 1 < unknown and not (is_order or is_named or known_pairs):
            return 0.0
        clues = {
            "shared": shared / (math.hypot(*worth.values()) or 1),
            "in_name": math.log1p(in_name),
            "named": is_named,
            "known": math.log1p(known_pairs + known_frames),
            "strange": math.log1p(len(strange) + len(task.pairs) - known_pairs),
            "size": math.log(self._count + _IMAGINED),
        }
        return sum(CLUES[name] * value for name, value in clues.items())

    def _ranked(self, task: TaskText, limit: int) -> list[Pointer]:
        signals = self._signals(task).items()
        query = _any([Query.boost_query(it, WEIGHTS[name]) for name, it in signals])
        hits = self._best(query, max(limit, _CANDIDATES))
        addresses = [address for _, address in hits]
        priors = self._searcher.fast_field_values("prior", addresses)
        scores = [score + (prior or 0) for (score, _), prior in zip(hits, priors, strict=True)]
        order = sorted(range(len(hits)), key=lambda at: -scores[at])
        for name, values in self._structure([addresses[at] for at in order]).items():
            for at, value in zip(order, values, strict=True):
                scores[at] += WEIGHTS[name] * value
        order.sort(key=lambda at: -scores[at])
        return [self._pointer(addresses[at], scores[at]) for at in order[:limit]]

    def _signals(self, task: TaskText) -> dict[str, Query]:
        frequency = self._searcher.doc_freq
        found_in = {it: frequency("text", it) for it in task.words}
        worth = {it: task.words[it] * self._rarity(n) for it, n in found_in.items() if n}
        words = {it: worth[it] for it in sorted(worth, key=lambda it: -worth[it])[:_QUERY_WORDS]}
        frames = [it for it in task.frames if frequency("key", it)]
        # "get" is common in code, so it says little even where few names have it.
        as_in_text = {it: words[it] / self._rarity(frequency("name", it)) for it in words}
        plain = {it: task.words[it] for it in words}
        return {
            "text": self._bm25("text", plain),
            "name": self._bm25("name", as_in_text),
            "place": self._bm25("place", plain),
            "spelling": self._bm25("spelling", dict.fromkeys(task.quoted[:_QUERY_WORDS], 1)),
            "named": self._exact("key", dict.fromkeys(task.named, 1)),
            "dotted": self._exact("key", dict.fromkeys(task.pairs, 1)),
            "module": self._exact("module", dict.fromkeys(task.pairs, 1)),
            "frame": self._exact("key", {it: at**-0.5 for at, it in enumerate(frames, 1)}),
        }

    def _structure(self, ranked: list[tantivy.DocAddress]) -> dict[str, list[float]]:
        """What only the other matches can tell, since no document knows of another file."""
        calls = {name: None for it in ranked[:_LEADERS] for name in self._pointer(it).calls}
        namesakes = {name: self._searcher.doc_freq("key", name) for name in calls}
        clear = {name: n for name, n in namesakes.items() if 0 < n <= _NAMESAKES}
        query = self._flat("key", {name: n**-0.5 for name, n in clear.items()})
        hits = self._best(query, sum(clear.values()))
        called = {(it.segment_ord, it.doc): score for score, it in hits}
        files = self._searcher.fast_field_values("file", ranked)
        votes = dict.fromkeys(files, 0.0)
        for place, file in enumerate(files[:_VOTERS], 2):
            votes[file] += 1 / place
        return {
            "callee": [called.get((it.segment_ord, it.doc), 0) for it in ranked],
            "neighbour": [votes[file] for file in files],
        }

    def _bm25(self, field: str, weights: dict[str, float]) -> Query:
        """Scaled so that the best match scores 1, for a long task as for a short one."""
        query = _any([Query.boost_query(self._term(field, it), by) for it, by in weights.items()])
        best = self._best(query, 1)
        return Query.boost_query(query, 1 / best[0][0]) if best else Query.empty_query()

    def _exact(self, field: str, weights: dict[str, float]) -> Query:
        found_in = {it: self._searcher.doc_freq(field, it) for it in weights}
        scores = {it: weights[it] * self._rarity(n) for it, n in found_in.items() if n}
        return self._flat(field, scores)

    def _flat(self, field: str, scores: dict[str, float]) -> Query:
        return _any([Query.const_score_query(self._term(field, it), scores[it]) for it in scores])

    def _rarity(self, found_in: int) -> float:
        """From 1 for a word of one definition towards 0 for one of all."""
        total = max(self._count, found_in) + _IMAGINED  # deleted ones are found
        return math.log(total / max(found_in, 1)) / math.log(total)

    def _term(self, field: str, word: str) -> Query:
        return Query.term_query(self._schema, field, word, "freq")

    def _best(self, query: Query, limit: int) -> list[tuple[float, tantivy.DocAddress]]:
        return self._searcher.search(query, limit, count=False).hits if limit > 0 else []

    def _pointer(self, address: tantivy.DocAddress, score: float = 0.0) -> Pointer:
        key = address.segment_ord, address.doc
        if key not in self._read:
            self._read[key] = self._searcher.doc(address)["stored"][0].decode()
        pointer = Pointer(self._read[key])
        pointer.score = score
        return pointer


def _is_in_trace(task: TaskText, pointer: Pointer) -> bool:
    """Enough by itself: a pasted trace has hardly any other words."""
    return f"{module_of(pointer.path)[-1]}.{pointer.name.rpartition('.')[2]}" in task.frames


def _any(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])
