import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.models.protocol import BudgetSpent
from pytest_skillforge.models.spending import spending_in
from pytest_skillforge.settings.model import ModelSettings
from support.model_server import HANG, Completion, cut_off, in_turn, question


def dearest_reply(request):
    """A token for each byte of the prompt, and a reply as long as was allowed."""
    time.sleep(0.02)
    usage = {"prompt_tokens": len(request.text), "completion_tokens": request.body["max_tokens"]}
    return Completion("ok", usage=usage)


def ask_many(model, count=32, threads=8):
    def ask(number):
        with contextlib.suppress(BudgetSpent):
            return model.ask(question("x" * 500, job=str(number)))

    with ThreadPoolExecutor(threads) as pool:
        return list(filter(None, pool.map(ask, range(count))))


def test_a_token_budget_holds_under_parallel_requests_and_is_used(serve):
    model, server = serve(dearest_reply, requests=8, reply_tokens=1000, budget_tokens=10_200)
    assert len(ask_many(model)) == len(server.requests) == 7
    assert 10_000 < model.spending().total.usage.tokens <= 10_200


def test_a_dollar_budget_holds_under_parallel_requests_and_is_used(serve):
    prices = {"price_input": 10.0, "price_output": 30.0}
    model, _ = serve(dearest_reply, requests=8, reply_tokens=1000, budget_usd=0.2, **prices)
    ask_many(model)
    assert 0.19 < model.spending().total.cost <= 0.2


def test_reservations_that_go_unused_refuse_nobody(serve):
    model, _ = serve(in_turn("short"), requests=8, budget_tokens=15_000)
    assert len(ask_many(model)) == 32


def test_what_a_proxy_adds_to_prompts_is_reserved_once_seen(serve):
    usage = {"prompt_tokens": 4000, "completion_tokens": 10}
    model, _ = serve(in_turn(Completion("ok", usage=usage)), budget_tokens=10_000)
    ask_many(model, threads=1)
    assert model.spending().total.usage.tokens == 8020


def test_a_dollar_budget_without_prices_refuses_to_start(serve):
    with pytest.raises(SkillForgeError, match="--budget-tokens"):
        serve(in_turn("ok"), budget_usd=5.0)


def test_a_free_model_fits_a_budget_of_nothing(serve):
    model, _ = serve(in_turn("ok"), budget_usd=0.0, price_input=0.0, price_output=0.0)
    assert model.ask(question()).text == "ok"


def test_stored_replies_are_served_when_the_budget_is_gone(serve):
    serve(in_turn("bought"))[0].ask(question())
    model, server = serve(in_turn("ok"), budget_tokens=0)

    assert model.ask(question()).text == "bought"
    with pytest.raises(BudgetSpent, match="--budget-tokens 0"):
        model.ask(question(job="new"))
    assert server.requests == []


def test_a_reply_that_the_budget_cut_short_is_not_held_against_the_model(serve):
    with pytest.raises(BudgetSpent):
        serve(in_turn(cut_off("ha")), budget_tokens=1000)[0].ask(question())
    assert serve(in_turn("whole"))[0].ask(question()).text == "whole"


def test_a_request_that_timed_out_may_have_been_charged(serve, store):
    model, server = serve(in_turn(HANG, "ok"), request_timeout=0.5, budget_tokens=8400)
    with pytest.raises(BudgetSpent):
        model.ask(question())
    assert len(server.requests) == 1
    assert model.spending().timed_out.output_tokens == 8192
    assert spending_in(store, ModelSettings()).timed_out == model.spending().timed_out
