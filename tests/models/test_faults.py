"""The real client against a server that misbehaves."""

import email.utils
import socket
import time

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.models.factory import check_endpoint, describe_endpoint, open_model
from pytest_skillforge.models.protocol import ContextOverflow, Message, Request, RequestFailed
from pytest_skillforge.settings.model import ModelSettings
from support.model_server import (
    DROP,
    DROP_MIDWAY,
    HANG,
    TRICKLE,
    Completion,
    Raw,
    context_overflow,
    error,
    in_turn,
    model_server,
    question,
    quota_exhausted,
    rate_limited,
)

KEY = "sk-dummy-0123456789"
SCHEMA = {"type": "object"}


@pytest.mark.parametrize(
    "fault",
    [
        rate_limited(),
        error(429, headers={"Retry-After": "soon"}),
        error(429, headers={"Retry-After": email.utils.formatdate(0)}),
        error(500),
        Raw(503, b"<html>Bad gateway</html>"),
        Raw(200, b'{"choices": [{"mess'),
        Raw(200, {"choices": []}),
        Raw(200, {"error": {"message": "upstream failed", "code": 502}}),
        DROP,
        DROP_MIDWAY,
    ],
)
def test_a_temporary_fault_is_tried_again(serve, fault):
    model, server = serve(in_turn(fault, fault, "ok"))
    assert model.ask(question()).text == "ok"
    assert (len(server.requests), model.spending().total.new) == (3, 1)


def test_retry_after_is_obeyed(serve):
    times = []

    def answer(request):
        times.append(time.monotonic())
        return rate_limited(0.4) if len(times) == 1 else "ok"

    serve(answer)[0].ask(question())
    assert times[1] - times[0] >= 0.4


@pytest.mark.parametrize("hang", [HANG, TRICKLE])
def test_a_hang_ends_at_the_timeout_and_is_tried_once_more(serve, hang):
    model, server = serve(in_turn(hang), request_timeout=0.4)
    with pytest.raises(RequestFailed, match=r"no reply within 0\.4 s"):
        model.ask(question())
    assert len(server.requests) == 2


def test_a_request_that_keeps_failing_is_left_for_a_later_run(serve):
    model, server = serve(in_turn(error(500), error(500), error(500), "ok"), retries=2)
    with pytest.raises(RequestFailed, match="answered 500"):
        model.ask(question())
    assert len(server.requests) == 3
    assert model.ask(question()).text == "ok"


def test_an_endpoint_that_fails_everything_stops_the_run(serve):
    model, _ = serve(in_turn(error(400, "no")))
    for job in "abcd":
        with pytest.raises(RequestFailed):
            model.ask(question(job=job))
    with pytest.raises(SkillForgeError, match="5 requests in a row"):
        model.ask(question())


@pytest.mark.parametrize(
    "fault, words",
    [
        (error(401, f"Incorrect API key provided: {KEY}"), "key was refused"),
        (Raw(400, [{"error": {"message": "API key not valid."}}]), "key was refused"),
        (error(404, "The model does not exist", code="model_not_found"), "Check --model"),
        (error(400, "Model Not Exist"), "Check --model"),
        (Raw(404, b"404 page not found"), "/v1"),
        (quota_exhausted(), "quota is used up"),
        (error(402, "Insufficient Balance"), "quota is used up"),
        (rate_limited(7200), "120 minutes"),
    ],
)
def test_a_lasting_fault_stops_the_run_at_once(serve, monkeypatch, fault, words):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model, server = serve(in_turn(fault))
    for job in "ab":
        with pytest.raises(SkillForgeError, match=words) as raised:
            model.ask(question(job=job))
    assert len(server.requests) == 1
    assert "\n" not in raised.value.cause
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    "fault",
    [
        context_overflow(),
        error(400, "This model's maximum context length is 65536 tokens. Reduce max_tokens."),
        error(400, "the request is too big", type="exceed_context_size_error", code=400),
        error(500, "Context size has been exceeded."),
        Raw(413, b"Payload Too Large"),
    ],
)
def test_an_oversized_prompt_is_not_sent_again(serve, fault):
    model, server = serve(in_turn(fault))
    with pytest.raises(ContextOverflow):
        model.ask(question())
    assert len(server.requests) == 1


def test_the_reply_gives_way_when_it_is_what_overflows(serve):
    said = "maximum context length is 4096 tokens and your request has 1000 input tokens"
    model, server = serve(in_turn(error(400, f"'max_tokens' is too large. The {said}"), "ok"))
    assert model.ask(question()).text == "ok"
    assert [request.body["max_tokens"] for request in server.requests] == [8192, 3096]


def test_reasoning_until_the_limit_is_a_cut_off_reply_and_no_refusal(serve):
    said = "Could not finish the message because max_tokens or model output limit was reached."
    model, server = serve(in_turn(error(400, said)))
    assert (model.ask(question()).cut_off, len(server.requests)) == (True, 1)


def test_refused_parameters_are_learned_once(serve):
    def answer(request):
        body = request.body
        if "max_tokens" in body:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        if body["max_completion_tokens"] > 4096:
            return error(400, "max_completion_tokens is too large: 8192. At most 4096.")
        if "temperature" in body:
            return error(400, "Only the default.", code="unsupported_value", param="temperature")
        if "reasoning_effort" in body:
            return Raw(422, {"detail": [{"loc": ["body", "reasoning_effort"], "msg": "extra"}]})
        if body["response_format"]["type"] == "json_schema":
            return error(400, "This response_format type is unavailable now")
        if request.messages[0]["role"] == "system":
            return error(400, "System role not supported")
        return request.text

    model, server = serve(answer, temperature=0.2, reasoning_effort="low")
    messages = (Message("system", "Rules."), Message("user", "Task."))
    for job in "ab":
        assert model.ask(Request("distill", job, messages, schema=SCHEMA)).text == "Rules.\n\nTask."
    assert len(server.requests) == 8
    assert server.requests[-1].body["max_completion_tokens"] == 4096


def test_a_server_with_no_json_mode_is_asked_in_words_alone(serve):
    refusal = error(400, "response_format is not supported")
    model, _ = serve(lambda request: refusal if "response_format" in request.body else "{}")
    assert model.ask(question(schema=SCHEMA)).text == "{}"


def test_a_server_that_refuses_both_length_parameters_ends_the_bargaining(serve):
    model, server = serve(in_turn(error(400, "Neither max_tokens nor max_completion_tokens.")))
    with pytest.raises(RequestFailed):
        model.ask(question())
    assert len(server.requests) == 2


def test_nothing_optional_is_sent_unasked(serve):
    model, server = serve(in_turn("ok"))
    model.ask(question())
    assert set(server.requests[0].body) == {"model", "messages", "max_tokens"}


@pytest.mark.parametrize(
    "content, text",
    [
        (None, ""),
        ("```bash\nrm x\n```\n</think>\n\nanswer", "answer"),
        ("x = '</think>'", "x = '</think>'"),
        ("<think>```bash\nrm x\n```</think>\nanswer", "answer"),
        ([{"type": "thinking"}, {"type": "text", "text": "answer"}], "answer"),
        ("half \ud83d", "half ?"),
    ],
)
def test_odd_contents_are_read(serve, content, text):
    assert serve(in_turn(Completion(content)))[0].ask(question()).text == text


def test_the_key_is_sent_and_never_stored(serve, store, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-something-else")
    monkeypatch.setenv("SKILLFORGE_API_KEY", f"{KEY}\n")
    model, server = serve(in_turn("ok"))
    model.ask(question())

    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    (stored,) = store.folder.rglob("*.json")
    assert KEY not in stored.read_text()


def test_the_description_of_an_endpoint_holds_no_secret():
    settings = ModelSettings(base_url="http://me:hunter2@127.0.0.1:9/v1?key=hunter2")
    assert describe_endpoint(settings) == "http://127.0.0.1:9/v1"


@pytest.mark.parametrize("url", ["localhost:8000", "http://", "http://[", "http://127.0.0.1:x/"])
def test_a_malformed_address_is_named(url):
    with pytest.raises(SkillForgeError, match="not an http or https URL"):
        describe_endpoint(ModelSettings(base_url=url))


def test_an_unreachable_endpoint_stops_the_run(store):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound_but_deaf.getsockname()[1]}/v1"
        settings = ModelSettings(model="m", base_url=url, request_timeout=2)
        with open_model(settings, store) as model, pytest.raises(SkillForgeError, match=url):
            model.ask(question())
        with pytest.raises(SkillForgeError, match="Cannot reach"):
            check_endpoint(settings, store.folder)


def test_checking_an_endpoint_takes_one_tiny_request(tmp_path):
    with model_server(in_turn("OK", error(503), "")) as server:
        settings = ModelSettings(model="m", base_url=server.url)
        assert check_endpoint(settings, tmp_path) == f"m answers through {server.url}"
        assert [request.body["max_tokens"] for request in server.requests] == [16]
        for fault in ("503", "empty reply"):
            with pytest.raises(SkillForgeError, match=fault):
                check_endpoint(settings, tmp_path)
