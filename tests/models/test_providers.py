"""Each provider's URLs, finish reasons and retry hints, through the real client."""

import contextlib

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.models.address import Address
from pytest_skillforge.models.backend import TemporaryFault
from pytest_skillforge.models.endpoint import Endpoint
from pytest_skillforge.models.protocol import BudgetSpent, Refused, RequestFailed, Usage
from pytest_skillforge.models.spending import spending_in
from pytest_skillforge.settings.model import ModelSettings
from support.model_server import Completion, Raw, error, in_turn, model_server, question, response

KEY = "dummy-0123456789"
VERSION = "?api-version=2025-04-01-preview"
ONLY_RESPONSES = [
    error(404, "This model is only supported in v1/responses and not in v1/chat/completions."),
    error(404, "This is not a chat model and thus not supported in the v1/chat/completions."),
    error(400, "The chatCompletion operation does not work with the specified model, m."),
    error(400, "model m is not accessible via /chat/completions", code="unsupported_api_for_model"),
]


def gemini_limit(quota, message="You exceeded your current quota, check your billing details."):
    details = [
        {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": quota}],
        },
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"},
    ]
    return Raw(429, [{"error": {"code": 429, "message": message, "details": details}}])


@pytest.mark.parametrize("refusal", ONLY_RESPONSES)
def test_a_model_of_the_responses_api_alone_is_found_there_once(serve, refusal):
    model, server = serve(lambda it: response("ok") if it.path == "/v1/responses" else refusal)
    assert [model.ask(question(job=job)).text for job in "ab"] == ["ok", "ok"]
    assert [it.path for it in server.requests] == ["/v1/chat/completions", *["/v1/responses"] * 2]


def test_a_model_that_both_apis_refuse_stops_the_run(serve):
    model, server = serve(in_turn(ONLY_RESPONSES[0]))
    with pytest.raises(SkillForgeError, match="not found"):
        model.ask(question())
    assert len(server.requests) == 2


def test_a_response_is_asked_for_in_its_own_words_and_not_kept_by_the_provider(serve):
    details = {"cached_tokens": 600, "cache_write_tokens": 300}
    usage = {"input_tokens": 1000, "input_tokens_details": details, "output_tokens": 50}
    sampling = {"temperature": 0.5, "reasoning_effort": "low"}
    model, server = serve(in_turn(response("{}", usage=usage)), "/v1/responses", **sampling)
    reply = model.ask(question(schema={"type": "object"}))

    assert (reply.text, reply.cut_off, reply.usage) == ("{}", False, Usage(1000, 50, 600, 300))
    (request,) = server.requests
    assert (request.path, request.stage, request.job) == ("/v1/responses", "rewrite", "job")
    wanted = {"type": "json_schema", "name": "reply", "schema": {"type": "object"}, "strict": False}
    assert request.body == {
        "model": "scripted",
        "input": [{"role": "user", "content": "Hello"}],
        "max_output_tokens": 8192,
        "store": False,
        "temperature": 0.5,
        "reasoning": {"effort": "low"},
        "text": {"format": wanted},
    }


def test_parameters_that_the_responses_api_refuses_are_learned(serve):
    def answer(request):
        if "reasoning" in request.body:
            return error(400, "Unsupported parameter: 'reasoning.effort'")
        if request.body["max_output_tokens"] > 4096:
            return error(400, "max_output_tokens is too large. At most 4096.")
        return (
            error(400, "Unsupported", param="text.format")
            if "text" in request.body
            else response("ok")
        )

    model, _ = serve(answer, "/v1/responses", reasoning_effort="low")
    assert model.ask(question(schema={"type": "object"})).text == "ok"


def test_commentary_before_the_answer_is_left_out(serve):
    answer = response("Let me think.", "42")
    answer.body["output"][1]["phase"] = "commentary"
    assert serve(in_turn(answer), "/v1/responses")[0].ask(question()).text == "42"


def test_a_reply_is_replayed_whichever_api_gave_it(serve):
    serve(in_turn("bought"))[0].ask(question())
    model, server = serve(in_turn(response("again")), "/v1/responses")
    assert (model.ask(question()).text, server.requests) == ("bought", [])


def incomplete(reason):
    return response("half", status="incomplete", incomplete_details={"reason": reason})


@pytest.mark.parametrize("reason", ["max_output_tokens", "content_filter"])
def test_an_incomplete_response_is_cut_off(serve, reason):
    assert serve(in_turn(incomplete(reason)), "/v1/responses")[0].ask(question()).cut_off


@pytest.mark.parametrize(
    "fault",
    [
        incomplete("reasoning_deadline_exceeded"),
        response("half", status="cancelled"),
        response(status="failed", error={"code": "server_error", "message": "Sorry."}),
        response(status="failed", error={"code": "rate_limit_exceeded", "message": "Slow."}),
    ],
)
def test_a_response_that_broke_off_is_asked_for_again(serve, fault):
    model, _ = serve(in_turn(fault, response("whole")), "/v1/responses")
    assert model.ask(question()).text == "whole"


@pytest.mark.parametrize(
    "fault",
    [
        response(status="failed", error={"code": "invalid_prompt", "message": "No."}),
        response(status="failed", error={"code": "bio_policy", "message": "No."}),
        error(403, "m requires moderation. Your input was flagged."),
    ],
)
def test_a_refused_prompt_costs_that_item_alone(serve, fault):
    model, _ = serve(in_turn(fault, response("ok")), "/v1/responses")
    with pytest.raises(Refused):
        model.ask(question())
    assert model.ask(question(job="next")).text == "ok"


@pytest.mark.parametrize(
    "reason", ["insufficient_system_resource", "aborted", "abort", "error", "network_error"]
)
def test_a_reply_that_broke_off_is_counted_but_not_kept(serve, store, reason):
    half = Completion("half", reason, {"prompt_tokens": 100, "completion_tokens": 7})
    model, _ = serve(in_turn(half, "whole"))
    assert model.ask(question()).text == "whole"
    assert model.spending().timed_out == Usage(100, 7)
    assert spending_in(store, ModelSettings()) == model.spending()


def test_replies_that_keep_breaking_off_stop_at_the_budget(serve):
    half = Completion("half", "aborted", {"prompt_tokens": 10, "completion_tokens": 990})
    model, server = serve(in_turn(half), reply_tokens=1000, budget_tokens=2100)
    with pytest.raises(BudgetSpent):
        model.ask(question())
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "choice",
    [
        {"finish_reason": "model_length", "message": {"content": "half"}},
        {"finish_reason": "model_context_window_exceeded", "message": {"content": "half"}},
        {"finish_reason": "sensitive", "message": {"content": "half"}},
        {"finish_reason": "content_filter: RECITATION"},
    ],
)
def test_each_providers_word_for_a_cut_off_reply(serve, choice):
    model, server = serve(in_turn(Raw(200, {"choices": [choice]})))
    assert (model.ask(question()).cut_off, len(server.requests)) == (True, 1)


@pytest.mark.parametrize(
    "fault, seconds",
    [
        (gemini_limit("GenerateRequestsPerMinutePerProjectPerModel"), 34),
        (gemini_limit("GenerateRequestsPerMinute", "Please retry in 34.52s."), 35),
        (error(429, "Limit 200000, Used 199500. Please try again in 2m12.5s."), 133),
        (error(429, "Rate limit reached. Please try again in 120ms."), 1),
        (error(429, "Please retry after 6 seconds."), 6),
        (
            error(429, "Try again in 9s", headers={"retry-after-ms": "1500", "Retry-After": "2"}),
            1.5,
        ),
        (error(429, "Try again in a while."), None),
        (error(498, "Flex tier capacity exceeded"), None),
        (error(529, "Overloaded"), None),
    ],
)
def test_the_wait_that_a_provider_asks_for(fault, seconds):
    with model_server(in_turn(fault)) as server:
        endpoint = Endpoint("m", ModelSettings(base_url=server.url))
        with contextlib.closing(endpoint), pytest.raises(TemporaryFault) as raised:
            endpoint.send(question(), 100)
    assert raised.value.retry_after == seconds


@pytest.mark.parametrize(
    "fault, words",
    [
        (gemini_limit("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "tomorrow"),
        (error(429, "Limit on tokens per day. Please try again in 1h2m0s."), "62 minutes"),
        (error(429, code="credit_balance_exhausted"), "quota is used up"),
        (error(429, code="project_spend_limit_exceeded"), "quota is used up"),
        (error(400, "You have reached your specified API usage limits."), "quota is used up"),
    ],
)
def test_a_limit_that_no_short_wait_lifts_stops_the_run(serve, fault, words):
    model, server = serve(in_turn(fault))
    with pytest.raises(SkillForgeError, match=words):
        model.ask(question())
    assert len(server.requests) == 1


def test_a_server_may_forbid_another_try(serve):
    model, server = serve(in_turn(error(500, headers={"x-should-retry": "false"})))
    with pytest.raises(RequestFailed):
        model.ask(question())
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "given, asked",
    [
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/v1?team=a%26b", "/v1/chat/completions?team=a%26b"),
        (f"/{VERSION}", f"/openai/deployments/scripted/chat/completions{VERSION}"),
        (f"/openai/deployments/d{VERSION}", f"/openai/deployments/d/chat/completions{VERSION}"),
        (f"/openai/deployments/d/chat/completions{VERSION}", None),
        (f"/models/chat/completions{VERSION}", None),
        ("/openai/v1/?api-version=preview", "/openai/v1/chat/completions?api-version=preview"),
        (f"/openai/responses{VERSION}", None),
    ],
)
def test_a_url_works_as_a_console_shows_it(serve, given, asked):
    model, server = serve(lambda it: response("ok") if "input" in it.body else "ok", given)
    assert model.ask(question()).text == "ok"
    assert [request.path for request in server.requests] == [asked or given]


def test_the_bare_address_of_an_azure_resource_gets_the_current_api():
    address = Address.of("https://example.openai.azure.com/")
    assert address.route(address.api, "m") == ("https://example.openai.azure.com/openai/v1", "m")


def test_an_azure_deployment_of_the_responses_api_alone(serve):
    answer = in_turn(ONLY_RESPONSES[2], response("ok"))
    model, server = serve(answer, f"/openai/deployments/d{VERSION}")
    assert model.ask(question()).text == "ok"
    last = server.requests[-1]
    assert (last.path, last.body["model"]) == (f"/openai/responses{VERSION}", "d")


@pytest.mark.parametrize(
    "path, key, sent",
    [
        (VERSION, KEY, (KEY, f"Bearer {KEY}")),
        (VERSION, "eyJdummy.token", (None, "Bearer eyJdummy.token")),
        ("/v1", KEY, (None, "Bearer sk-dummy-other")),
    ],
)
def test_azures_key_goes_to_azure_alone_in_the_header_for_it(serve, monkeypatch, path, key, sent):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", key)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-dummy-other")
    model, server = serve(in_turn("ok"), path)
    model.ask(question())
    headers = server.requests[0].headers
    assert (headers.get("api-key"), headers["authorization"]) == sent


def test_azures_key_follows_no_redirect(serve, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    with model_server(in_turn("ok")) as other:
        model, _ = serve(in_turn(Raw(307, b"", {"Location": other.url})), VERSION)
        with pytest.raises(RequestFailed, match="307"):
            model.ask(question())
    assert other.requests == []
