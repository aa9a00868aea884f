import pytest

from pytest_skillforge.base.store import Store
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.runners.verdict import Failure, Frame
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.issues.statement import plain_statement, write_statement
from skillforge_runtime.base.ids import EntityId, TestId
from support.model_server import cut_off, in_turn, model_server

FRAME = Frame("pkg/money.py", 3, "round_half")
FAILURE = Failure(
    TestId("t.py::test_total[3]"), "TypeError", "round_half() broke", (FRAME,), "E  secret"
)
SOURCES = {FAILURE.test: "def test_total(n):\n    assert total(n) == 2"}
CHANGED = [EntityId.of("pkg/money.py", name) for name in ("round_half", "total", "Book.post")]


def written(tmp_path, *replies):
    with model_server(in_turn(*replies)) as server:
        settings = Settings(model="m", base_url=server.url)
        with open_model(settings, Store(tmp_path)) as model:
            return write_statement(model, "job", [FAILURE], SOURCES, CHANGED), server.requests


def test_the_writer_sees_the_test_and_the_error_but_not_where_it_arose(tmp_path):
    text = "When I post an order, `total(3)` raises a TypeError."
    statement, (request,) = written(tmp_path, text)
    assert statement == text
    assert "total(n) == 2" in request.text
    assert not any(word in request.text for word in ("round_half", "money.py", "secret"))


@pytest.mark.parametrize("leak", ["round_half", "pkg/money.py", "`post`"])
def test_a_statement_that_names_the_cause_is_asked_for_again_then_cut(tmp_path, leak):
    statement, requests = written(tmp_path, f"The total is wrong because of {leak}, I think.")
    assert len(requests) == 2
    assert statement.replace("`", "") == "The total is wrong because of [...], I think."


def test_without_a_usable_reply_the_evidence_stands_in(tmp_path):
    assert written(tmp_path, "", cut_off("The total of three items comes out"))[0] is None
    statement = plain_statement([FAILURE], SOURCES, CHANGED)
    assert "total(n) == 2" in statement
    assert "round_half" not in statement


@pytest.mark.parametrize("guess", ["This is caused by rounding down.", "**Fix:** round up."])
def test_a_diagnosis_is_never_passed_on(tmp_path, guess):
    statement, requests = written(tmp_path, f"The total is wrong.\n{guess}")
    assert (statement, len(requests)) == (None, 2)


def test_a_symptom_is_the_same_on_every_run():
    message = "<A at 0x{}> not in /tmp/pytest-of-me/pytest-{}/x, /tmp/tmp{}/y or 0xff"
    first, second = (
        Failure(TestId("t"), "Error", message.format(*varying), (), "").symptom
        for varying in [("7f01", 1, "ab_d1234"), ("7fe2", 20, "zzzz0000")]
    )
    assert first == second
    assert first.endswith("/y or 0xff")


@pytest.mark.parametrize("wording", ["assert total(3) == 2", "See test_total."])
def test_a_statement_that_reads_like_a_test_is_asked_for_again(tmp_path, wording):
    report = "An order of three items has no total."
    statement, requests = written(tmp_path, f"The total is wrong:\n{wording}", report)
    assert statement == report
    assert "failing test" in requests[1].messages[-1]["content"]


def test_the_failing_row_of_a_long_go_table_is_shown():
    rows = "".join(f'\t\t{{name: "row {n}", input: "text {n}!"}},\n' for n in range(200))
    test = TestId("a_test.go::TestRows")
    sources = {test: f"func TestRows(t *testing.T) {{\n{rows}\tcheck(t, rows)\n}}"}
    failure = Failure(test, "FAIL", "row_100: got nothing", ())
    statement = plain_statement([failure], sources, [EntityId.of("a.go", "Parse")])
    assert '"text 100!"' in statement and "check(t, rows)" in statement
    assert '"text 0!"' not in statement
