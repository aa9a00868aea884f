"""Default prices. The table changes with each release of genai-prices, so it is also the oracle."""

import json
import re

import genai_prices
import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.models.prices import cost_of, prices_of
from pytest_skillforge.models.protocol import BudgetSpent, Usage
from pytest_skillforge.models.spending import spending_in
from pytest_skillforge.settings.model import ModelSettings
from support import ROOT, copy_fixture, synth
from support.model_server import Completion, in_turn, model_server, question

(EXAMPLE,) = re.findall(r"SKILLFORGE_MODEL=(\S+)", (ROOT / "docs/models.md").read_text("utf-8"))


def listed(model, provider=None, **counts):
    calculation = genai_prices.calc_price(genai_prices.Usage(**counts), model, provider_id=provider)
    return pytest.approx(float(calculation.total_price))


def reply(read, written, cached=0, cache_writes=0, **more):
    details = {"cached_tokens": cached, "cache_write_tokens": cache_writes}
    usage = {"prompt_tokens": read, "completion_tokens": written, "prompt_tokens_details": details}
    return Completion("ok", usage=usage | more)


def bill(serve, answer, **settings):
    model, _ = serve(in_turn(answer), **settings)
    model.ask(question(job=repr(settings)))
    return model.spending().total.cost


def test_the_example_model_of_the_manual_is_current():
    usage = genai_prices.Usage(input_tokens=1)
    assert not genai_prices.calc_price(usage, EXAMPLE).model.deprecated


@pytest.mark.parametrize("model", [EXAMPLE, "claude-sonnet-4-5", "gemini-3.1-pro-preview"])
@pytest.mark.parametrize("read", [1000, 400_000])
def test_a_bill_needs_no_set_up_and_counts_the_cache_and_long_prompts(serve, model, read):
    counts = {"output_tokens": 50, "cache_read_tokens": 600, "cache_write_tokens": 300}
    expected = listed(model, input_tokens=read, **counts)
    assert bill(serve, reply(read, 50, 600, 300), model=model) == expected


def test_many_short_prompts_are_not_costed_as_one_long_one():
    cost = cost_of(Usage(10**6), ModelSettings(model=EXAMPLE))
    assert cost / 1000 == listed(EXAMPLE, input_tokens=1000)


@pytest.mark.parametrize(
    "name, url, model, provider",
    [
        (f"openai/{EXAMPLE}", None, EXAMPLE, "openai"),
        (EXAMPLE, "https://example.openai.azure.com/openai/v1", EXAMPLE, "azure"),
        ("claude-sonnet-4-5[1m]", None, "claude-sonnet-4-5", "anthropic"),
        ("openai/gpt-oss-120b", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b", "groq"),
    ],
)
def test_prices_are_those_of_the_provider_at_the_url(name, url, model, provider):
    cost = cost_of(Usage(1000, 100), ModelSettings(model=name, base_url=url))
    assert cost == listed(model, provider, input_tokens=1000, output_tokens=100)


@pytest.mark.parametrize(
    "model, url",
    [("qwen3:8b", None), ("gemma-3", None), (EXAMPLE, "https://api.groq.com/openai/v1")],
)
def test_a_model_that_the_table_lacks_or_lists_without_a_price_has_no_cost(model, url):
    assert prices_of(ModelSettings(model=model, base_url=url)) is None


def test_the_users_prices_win(serve):
    answer = reply(1000, 100, 600, 300, cost=9.0)
    own = {"model": EXAMPLE, "price_input": 20.0, "price_output": 70.0}
    assert bill(serve, answer, **own) == pytest.approx((700 * 20 + 300 * 25 + 100 * 70) / 1e6)
    cache = {"price_cached": 1.0, "price_cache_write": 40.0}
    assert bill(serve, answer, **own, **cache) == pytest.approx((2000 + 600 + 12_000 + 7000) / 1e6)
    assert bill(serve, answer, model=EXAMPLE, price_input=0.0, price_output=0.0) == 0
    free_output = bill(serve, reply(1000, 100), model=EXAMPLE, price_output=0.0)
    assert free_output == listed(EXAMPLE, input_tokens=1000)


@pytest.mark.parametrize(
    "more, cost",
    [
        ({"cost": 0.25}, 0.25),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": 0}, None),
        ({"cost": {"total_cost": 1}}, None),
    ],
)
def test_what_a_gateway_billed_is_the_cost(serve, more, cost):
    assert bill(serve, reply(10, 10, **more)) == cost


def test_a_dollar_budget_holds_at_the_tables_prices_though_every_prompt_is_cached_anew(serve):
    def dearest(request):
        return reply(len(request.text), request.body["max_tokens"], 0, len(request.text))

    budget = 3.3 * prices_of(ModelSettings(model=EXAMPLE)).cost(Usage(100_000, 0, 0, 100_000))
    model, server = serve(dearest, model=EXAMPLE, budget_usd=budget * 1.17, reply_tokens=10)
    with pytest.raises(BudgetSpent):
        for job in "abcdef":
            model.ask(question("x" * 100_000, job=job))
    assert len(server.requests) == 3
    assert model.spending().total.cost <= budget


def test_a_budget_for_an_unlisted_model_refuses_to_start(serve):
    with pytest.raises(SkillForgeError, match="not in the table"):
        serve(in_turn("ok"), model="qwen3:8b", budget_usd=5.0)


def test_a_reply_stored_before_there_was_a_table_replays_and_gets_a_price(serve, store):
    serve(in_turn(reply(1000, 100)), model=EXAMPLE)[0].ask(question())
    (path,) = (store.folder / "replies").iterdir()
    usage = {"input_tokens": 1000, "output_tokens": 100, "cached_tokens": 0}
    record = json.loads(path.read_text())["record"]
    record |= {"cost": None, "reply": {"text": "old", "cut_off": False, "usage": usage}}
    path.write_text(json.dumps({"format": 1, "record": record}))

    model, server = serve(in_turn("new"), model=EXAMPLE, budget_usd=0.0)
    assert (model.ask(question()).text, server.requests) == ("old", [])
    cost = spending_in(store, ModelSettings(model=EXAMPLE)).total.cost
    assert cost == listed(EXAMPLE, input_tokens=1000, output_tokens=100)


def test_a_dry_run_gives_dollars_with_no_set_up_as_text_and_as_json(tmp_path):
    root = copy_fixture("ledger", tmp_path)
    with model_server(in_turn("never")) as server:
        run = ("run", "--dry-run", "--sandbox", "local", "--tests", 2, "--base-url", server.url)
        text = synth(root, *run, "--model", EXAMPLE).stdout
        plan = json.loads(synth(root, *run, "--model", EXAMPLE, "--json").stdout)
        unlisted = json.loads(synth(root, *run, "--model", "qwen3:8b", "--json").stdout)

    assert server.requests == []
    assert (plan["model"], plan["endpoint"], len(plan["features"])) == (EXAMPLE, server.url, 2)
    assert 0 < plan["low"]["usd"] < plan["high"]["usd"]
    assert f"to ${plan['high']['usd']:.4f}" in text
    assert plan["prices"]["source"] in text
    assert all(it in text for it in [*plan["files"], *(it["test"] for it in plan["features"])])
    assert (unlisted["prices"], unlisted["high"]["usd"]) == (None, None)
    assert "needs --dry-run" in synth(root, "run", "--json", check=False).stderr
