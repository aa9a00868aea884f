"""A skill's search terms, and the retrieval check."""

from pytest_skillforge.evaluate.later_fixes import LaterFix
from pytest_skillforge.evaluate.retrieval import RetrievalResult, evaluate_retrieval
from pytest_skillforge.repo.snapshot import take_snapshot
from skillforge_runtime.search.terms import read_terms, write_terms
from support.shop import ADD, FILES, PARSE, PARSING_TASK, TOTAL


def test_terms_keep_their_counts_and_text_written_by_hand_is_split():
    written = write_terms(["token", "a.b", "token", "在庫"], ["split"])
    assert written == "token*2 a.b 在庫 | split"
    assert read_terms(written) == (["token", "token", "a.b", "在庫"], ["split"])
    assert read_terms("retryCount") == (["retry", "count", "retrycount"], [])
    assert read_terms("Retry*x |")[0] == ["retry"]


def test_hits_are_counted_beside_the_baseline(shop):
    fixes = [
        LaterFix("both", PARSING_TASK, frozenset({PARSE})),
        LaterFix("by its name", "Cart.add misbehaves", frozenset({ADD})),
        LaterFix("not there", PARSING_TASK, frozenset({"shop/cart.py::gone"})),
        LaterFix("neither", "Write a haiku", frozenset({TOTAL})),
    ]
    with take_snapshot(shop) as snapshot:
        result = evaluate_retrieval(snapshot, list(FILES), fixes)
        assert evaluate_retrieval(snapshot, list(FILES), []).hit_at_5 is None
    assert result == RetrievalResult(4, 0.5, 0.5, reachable=0.75, silent=0.25)
