"""Search terms from a real trace, and the retrieval check that is built on them."""

from pytest_skillforge.base.store import Store
from pytest_skillforge.evaluate.later_fixes import LaterFix
from pytest_skillforge.evaluate.retrieval import RetrievalResult, evaluate_retrieval
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.repo.snapshot import take_snapshot
from skillforge_runtime import SkillHook
from skillforge_runtime.search.terms import read_terms, write_terms
from support import synth, write_files
from support.shop import ADD, FILES, PARSE, PARSING_TASK, TOTAL

SUITE = """
    from shop.plain import plain
    from shop.prices import parse_price

    def test_swiss_franc_amounts():
        token = "ghp_0123456789abcdefghijklmnopqrstuvwxyz"
        assert parse_price("1,200.5") == 120050

    def test_plain():
        assert plain() == 1
"""


def test_terms_keep_their_counts_and_text_written_by_hand_is_split():
    written = write_terms(["token", "a.b", "token", "在庫"], ["split"])
    assert written == "token*2 a.b 在庫 | split"
    assert read_terms(written) == (["token", "token", "a.b", "在庫"], ["split"])
    assert read_terms("retryCount") == (["retry", "count", "retrycount"], [])
    assert read_terms("Retry*x |")[0] == ["retry"]


def test_a_skill_is_found_by_its_code_and_its_tests_which_give_up_no_secret(tmp_path):
    write_files(tmp_path, FILES | {"tests/test_shop.py": SUITE, "conftest.py": ""})
    synth(tmp_path, "run", "--sandbox", "local", "--max-minutes", "0")
    (skill,) = [
        it for it in SkillLibrary(Store.of(tmp_path), tmp_path).skills() if it.entity == PARSE
    ]
    code, behaviour = read_terms(skill.terms)
    assert {"fraction", "decimals", "parseprice"} <= set(code)
    assert "franc" in behaviour
    assert "abcdefghij" not in skill.terms
    assert PARSE in SkillHook(tmp_path).on_task("The fraction has too many decimals")


def test_hits_are_counted_beside_the_baseline(shop):
    fixes = [
        LaterFix("both", PARSING_TASK, frozenset({PARSE})),
        LaterFix("skill text only", "Thousands separators get dropped", frozenset({PARSE, ADD})),
        LaterFix("source only", "quantity must be positive", frozenset({ADD})),
        LaterFix("neither", "Write a haiku", frozenset({TOTAL})),
    ]
    skills = SkillLibrary(Store.of(shop), shop).skills()
    with take_snapshot(shop) as snapshot:
        result = evaluate_retrieval(snapshot, list(FILES), skills, fixes)
        assert evaluate_retrieval(snapshot, list(FILES), skills, []).hit_at_5 is None
    assert result == RetrievalResult(4, 0.5, 0.5, reachable=0.75, silent=0.5)
