"""Do the pointers shown for a later fix lead to the functions that it changed?"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_skillforge.evaluate.later_fixes import LaterFix
from pytest_skillforge.repo import Snapshot, source_in
from skillforge_runtime.codemap import CodeMap
from skillforge_runtime.hook import InMemoryHook
from skillforge_runtime.search import SkillIndex

_TOP = 5


@dataclass(frozen=True)
class RetrievalResult:
    """How often retrieval hit, as shares of the tasks; None when there are no tasks."""

    tasks: int
    hit_at_5: float | None
    baseline_hit_at_5: float | None
    reachable: float | None  # a changed function is in the source: the most that could be hit
    silent: float | None  # the task got nothing


def evaluate_retrieval(
    snapshot: Snapshot,
    source_paths: Sequence[str],
    fixes: Sequence[LaterFix],
) -> RetrievalResult:
    """Score the hook itself, limits included, against BM25 over every function's source."""
    if not fixes:
        return RetrievalResult(0, None, None, None, None)
    index, code_map = SkillIndex.of(()), CodeMap(str(snapshot.tree), None)
    baseline = SourceSearch(snapshot, source_paths)
    hits = baseline_hits = reachable = silent = 0
    for fix in fixes:
        hook = InMemoryHook(snapshot.tree, index, k=_TOP, code_map=code_map)
        silent += not hook.on_task(fix.query)
        hits += not fix.functions.isdisjoint(hook.pointed_at())
        baseline_hits += not fix.functions.isdisjoint(baseline.top(fix.query))
        reachable += not fix.functions.isdisjoint(baseline.functions)
    shares = (count / len(fixes) for count in (hits, baseline_hits, reachable, silent))
    return RetrievalResult(len(fixes), *shares)


class SourceSearch:
    """The baseline: plain BM25 over the qualified name and the source of each function."""

    def __init__(self, snapshot: Snapshot, paths: Sequence[str]) -> None:
        from rank_bm25 import BM25Okapi

        texts: dict[str, list[str]] = {}
        for path in paths:
            file = source_in(snapshot, path)
            for function in file.functions:
                texts[function] = _words(function.name) + _words(file.code_of(function.name))
        self.functions = list(texts)
        self._ranking = BM25Okapi(list(texts.values())) if texts else None

    def top(self, query: str) -> list[str]:
        if self._ranking is None:
            return []
        scores = self._ranking.get_scores(_words(query))
        best = sorted(range(len(scores)), key=lambda place: -scores[place])[:_TOP]
        return [self.functions[place] for place in best if scores[place]]


def _words(text: str) -> list[str]:
    """Split text into words, apart from the index, so tuning that cannot move the baseline."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)]
