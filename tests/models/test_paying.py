"""Stored replies, token counts and cost."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.models.prices import format_cost
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.models.spending import spending_in
from pytest_skillforge.settings.model import ModelSettings
from support.model_server import Completion, cut_off, in_turn, question

PRICES = {"price_input": 2.0, "price_output": 10.0, "price_cached": 0.5}


def test_a_later_run_replays_a_reply_for_nothing(serve):
    first, _ = serve(in_turn("bought"), **PRICES)
    bought = first.ask(question())
    second, server = serve(in_turn("bought again"), **PRICES)

    assert second.ask(question()) == bought
    assert server.requests == []
    total = second.spending().total
    assert (total.new, total.replayed, total.usage.tokens, total.cost) == (0, 1, 0, 0)


def test_a_reply_paid_for_in_this_run_does_not_count_as_replayed(serve):
    model, _ = serve(in_turn("one", "two"))
    assert model.ask(question()) == model.ask(question())
    assert (model.spending().total.new, model.spending().total.replayed) == (1, 0)


@pytest.mark.parametrize(
    "change", [{"job": "other"}, {"attempt": 1}, {"turn": 1}, {"text": "Hi"}, {"stage": "verify"}]
)
def test_another_job_attempt_turn_or_prompt_is_a_new_sample(serve, change):
    model, _ = serve(in_turn("one", "two"))
    assert [model.ask(question()).text, model.ask(question(**change)).text] == ["one", "two"]


def test_another_model_is_not_given_this_ones_reply(serve):
    serve(in_turn("one"))[0].ask(question())
    assert serve(in_turn("two"), model="other")[0].ask(question()).text == "two"


def test_threads_with_the_same_request_pay_for_it_once(serve):
    model, server = serve(in_turn("one", "two"))
    with ThreadPoolExecutor(6) as pool:
        texts = {reply.text for reply in pool.map(model.ask, [question()] * 6)}
    assert (texts, len(server.requests)) == ({"one"}, 1)


def test_a_cut_off_reply_stands_until_a_longer_one_is_allowed(serve, store):
    assert serve(in_turn(cut_off("ha")), reply_tokens=100)[0].ask(question()).cut_off
    assert serve(in_turn("whole"), reply_tokens=100)[0].ask(question()).text == "ha"
    assert serve(in_turn("whole"), reply_tokens=200)[0].ask(question()).text == "whole"
    assert spending_in(store, ModelSettings()).total.new == 2


def test_a_damaged_reply_costs_that_reply_alone(serve, store):
    model, server = serve(lambda request: request.job)
    for job in "ab":
        model.ask(question(job=job))
    next((store.folder / "replies").iterdir()).write_text("{")

    assert [model.ask(question(job=job)).text for job in "ab"] == ["a", "b"]
    assert len(server.requests) == 3


def test_nothing_more_is_paid_for_once_a_reply_cannot_be_stored(serve, store):
    def answer(request):
        store.folder.write_text("a file where the store should be")
        return "lost"

    model, server = serve(answer)
    with pytest.raises(SkillForgeError, match="Cannot write"):
        model.ask(question())
    store.folder.unlink()
    with pytest.raises(SkillForgeError, match="Cannot write"):
        model.ask(question(job="next"))
    assert len(server.requests) == model.spending().total.new == 1


def test_requests_overlap_up_to_their_limit(serve):
    together, lock, flying, most = threading.Barrier(3, timeout=30), threading.Lock(), set(), []

    def answer(request):
        with lock:
            flying.add(request.job)
            most.append(len(flying))
        together.wait()
        flying.discard(request.job)
        return "ok"

    model, _ = serve(answer, requests=3)
    with ThreadPoolExecutor(9) as pool:
        list(pool.map(model.ask, [question(job=str(n)) for n in range(9)]))
    assert max(most) == 3


def test_requests_name_their_stage_and_job_whatever_the_job_holds(serve):
    model, server = serve(in_turn("ok"))
    model.ask(question("\udcff", stage="distill", job="t.py::test[é\n]"))
    (request,) = server.requests
    assert (request.stage, request.job) == ("distill", "t.py::test[%C3%A9%0A]")


@pytest.mark.parametrize(
    "extra, expected",
    [
        ({"prompt_tokens_details": None}, Usage(1000, 100, 0)),
        ({"prompt_tokens_details": {"cached_tokens": 600}}, Usage(1000, 100, 600)),
        ({"prompt_cache_hit_tokens": 600}, Usage(1000, 100, 600)),
        ({"cached_tokens": 600}, Usage(1000, 100, 600)),
        (
            {"prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300}},
            Usage(1000, 100, 600, 300),
        ),
        (
            {"prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 1000}},
            Usage(1000, 100, 600, 400),
        ),
        (
            {"cache_read_input_tokens": 600, "cache_creation_input_tokens": 300},
            Usage(1000, 100, 600, 300),
        ),
        (
            {"prompt_tokens": None, "input_tokens": 100, "cache_creation_input_tokens": 900},
            Usage(1000, 100, 0, 900),
        ),
        ({"completion_tokens_details": {"reasoning_tokens": 60}}, Usage(1000, 100, 0)),
        ({"total_tokens": 1500}, Usage(1000, 500, 0)),
    ],
)
def test_usage_is_read_in_each_providers_form(serve, extra, expected):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100} | extra
    assert serve(in_turn(Completion("ok", usage=usage)))[0].ask(question()).usage == expected


def test_missing_usage_is_estimated_and_marked(serve):
    model, _ = serve(in_turn(Completion("x" * 40, usage={})))
    assert model.ask(question("y" * 400)).usage == Usage(100, 10)
    assert model.spending().total.estimated


def test_cost_is_counted_by_stage_and_remembered_without_the_prices(serve, store):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_cache_hit_tokens": 600}
    model, _ = serve(in_turn(Completion("ok", usage=usage)), **PRICES)
    for stage, job in (("repair", "a"), ("repair", "b"), ("select", "a")):
        model.ask(question(stage=stage, job=job))

    costs = [(stage, spent.cost) for stage, spent in model.spending().stages.items()]
    assert costs == [("select", pytest.approx(0.0021)), ("repair", pytest.approx(0.0042))]
    assert spending_in(store, ModelSettings()) == model.spending()


def test_an_unknown_price_is_never_zero(serve, store):
    model, _ = serve(in_turn("a reply"), price_input=1.0)
    model.ask(question())

    assert format_cost(model.spending().total.cost) == "unknown"
    assert spending_in(store, ModelSettings(model="other", **PRICES)).total.cost is None
    assert spending_in(store, ModelSettings(model="scripted", **PRICES)).total.cost > 0
    assert format_cost(0.00001) == "<$0.0001"


def test_opening_a_model_does_not_load_the_client(tmp_path):
    script = (
        "import sys, pathlib; from pytest_skillforge.models.factory import *\n"
        "with open_model(ModelSettings(model='m'), Store(pathlib.Path('s'))):\n"
        "    print('openai' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"False\n"
