"""What every preset shares, with a script in the host's place. It prints as Claude Code does."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.models.presets import HOSTS, preset_of
from pytest_skillforge.models.presets.protocol import events_in, personal_settings
from pytest_skillforge.models.protocol import BudgetSpent, ContextOverflow, Reply, Usage
from pytest_skillforge.models.spending import spending_in
from pytest_skillforge.settings.model import ModelSettings
from support.model_server import in_turn, question
from support.presets import scripted_host


def ask(store, command, **given):
    settings = ModelSettings(**{"model_command": command, "model": "scripted"} | given)
    with open_model(settings, store) as model:
        return model.ask(question()), model.spending().total.cost


@pytest.mark.parametrize("command", [None, "codex exec -", "claude", "/opt/gemini", "x:codex"])
def test_any_other_command_is_a_shell_command(command):
    assert preset_of(command) is None


def test_the_program_is_found_on_the_path(store, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SkillForgeError, match="claude-code:/path/to/claude"):
        ask(store, "claude-code")
    scripted_host(tmp_path, result="found")
    assert ask(store, "claude-code")[0].text == "found"


def test_a_preset_needs_a_models_name(store, tmp_path):
    with pytest.raises(SkillForgeError, match="Pass --model NAME"):
        ask(store, scripted_host(tmp_path), model=None)


def test_work_begun_with_a_bare_shell_command_goes_on(store, tmp_path, monkeypatch):
    (tmp_path / "gemini").write_text('#!/bin/sh\necho "$# arguments"')
    (tmp_path / "gemini").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    ask(store, "echo bought", model="gemini")
    with open_model(ModelSettings(model_command="gemini"), store) as model:
        texts = [model.ask(question(job=job)).text for job in ("job", "new")]
    assert texts == ["bought\n", "0 arguments\n"]


def test_the_hosts_cost_counts_unless_the_user_gives_prices(store, tmp_path):
    command = scripted_host(tmp_path)
    reply, cost = ask(store, command)
    assert (reply.usage, cost) == (Usage(1000, 10, 600, 300), 0.25)
    assert ask(store, command, model="scripted-0101", price_input=0.0, price_output=0.0)[1] == 0


@pytest.mark.parametrize(
    "said, failure, words",
    [
        ("You've hit your weekly limit, resets 3pm", SkillForgeError, "limit of your plan"),
        ("Not logged in", SkillForgeError, "Not logged in"),
        ("Prompt is too long", ContextOverflow, "too long"),
    ],
)
def test_an_error_is_no_reply_even_with_status_0(store, tmp_path, said, failure, words):
    with pytest.raises(failure, match=words):
        ask(store, scripted_host(tmp_path, result=said, is_error=True))


def test_output_in_another_form_is_no_reply(store, tmp_path):
    with pytest.raises(SkillForgeError, match="up to date"):
        ask(store, scripted_host(tmp_path, "echo Unknown option; exit"))


def test_attempts_of_an_agent_stop_before_the_budget_and_are_on_the_bill(serve, store):
    model, _ = serve(in_turn("ok"), budget_usd=1.0, price_input=100.0, price_output=0.0)
    with pytest.raises(BudgetSpent):
        for job in "abcde":
            with model.paying_for(job) as pay:
                pay(Reply("", usage=Usage(3000)))
    assert model.spending().total.cost == pytest.approx(0.9)
    assert spending_in(store, ModelSettings()) == model.spending()


def test_personal_settings_are_read_as_people_save_them(tmp_path):
    path = tmp_path / "settings.json"
    path.write_bytes('\ufeff// é\r\n{"a": "http://x/*y*/,}", /* b */ "b": [1,],\r\n}'.encode())
    assert personal_settings(path, "a", "c") == {"a": "http://x/*y*/,}"}
    path.write_text("{")
    with pytest.raises(SkillForgeError, match=r"settings\.json"):
        personal_settings(path)


KEYS = "item part data error usage tokens stats models modelUsage modelMetrics session_id text"
KINDS = "result error text step_finish turn.completed turn.failed agent_message assistant.message"
any_json = st.recursive(
    st.none() | st.integers() | st.text(max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=6,
)
events = st.builds(
    lambda kind, key, value: {"type": kind, key: value, "session_id": ""},
    *(st.sampled_from(it.split()) for it in (KINDS, KEYS)),
    any_json,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(events, max_size=3))
def test_nothing_that_a_host_prints_makes_its_reader_raise(printed):
    read = events_in("\n".join(["Warning: {", *map(json.dumps, printed), "{"]))
    assert read == printed
    assert all(isinstance(host.outcome(read).text, str) for host in HOSTS.values())
