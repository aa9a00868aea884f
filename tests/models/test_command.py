"""--model-command."""

import fcntl
import shlex
import sys

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.scratch import scratch_folder
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.models.protocol import ContextOverflow, Message, Request, RequestFailed
from pytest_skillforge.sandbox.bwrap import bwrap_problem
from pytest_skillforge.settings.model import ModelSettings
from skillforge_runtime.base.model_names import same_model
from support import write_files
from support.model_server import question

needs_bubblewrap = pytest.mark.skipif(bool(bwrap_problem()), reason="needs bubblewrap")


@pytest.fixture
def ask(store):
    def through(command, request=None, hide=(), **settings):
        with open_model(
            ModelSettings(model_command=command, **settings), store, hide=hide
        ) as model:
            return model.ask(request or question())

    return through


def test_the_prompt_goes_in_and_the_reply_comes_out_of_an_empty_folder(ask):
    reply = ask('ls -A; echo "$SKILLFORGE_STAGE"; tr a-z A-Z; echo noise >&2')
    assert (reply.text, reply.estimated) == ("rewrite\nHELLO\n", True)


def test_a_conversation_is_written_out_in_order(ask):
    roles = ("system", "user", "assistant", "user")
    messages = tuple(Message(role, f"text {n}") for n, role in enumerate(roles))
    text = ask("cat", Request("repair", "job", messages)).text
    assert text.endswith("===== assistant =====\ntext 2\n\n===== user =====\ntext 3\n")


def test_a_reply_is_paid_for_once(ask, tmp_path):
    command = f"echo x >> {tmp_path}/calls; wc -l < {tmp_path}/calls"
    assert ask(command).text.strip() == ask(command).text.strip() == "1"


def test_the_models_name_comes_from_the_command_unless_it_is_given():
    assert ModelSettings(model_command="/opt/bin/tool").model == "tool"
    one, other = (ModelSettings(model_command=f"A=1 tool run {it}").model for it in "ab")
    assert one.startswith("tool-") and not same_model(one, other)
    assert ModelSettings(model_command="python3 -m llm -m gpt-5").model == "gpt-5"
    assert ModelSettings(model_command="llm -m 'qwen3:8b' -n").model == "qwen3:8b"
    assert ModelSettings(model_command="llm -m alias", model="x").model == "x"


@needs_bubblewrap
def test_the_checkout_and_its_copy_are_hidden_and_the_rest_is_not(ask, tmp_path):
    write_files(tmp_path, {"repo/a.py": "body", "copy/a.py": "body", "login": "token"})
    command = f"cd {tmp_path}; cat repo/a.py copy/a.py login; echo x > repo/written"
    assert ask(command, hide=[tmp_path / "copy"]).text == "token"
    assert not (tmp_path / "repo/written").exists()


@needs_bubblewrap
def test_a_runs_temporary_copies_are_hidden(ask):
    with scratch_folder() as folder:
        write_files(folder, {"copy/a.py": "body"})
        assert ask(f"ls -A {folder}").text == ""


@needs_bubblewrap
def test_a_tool_in_the_repositorys_own_environment_still_starts(ask, tmp_path):
    files = {".venv/pyvenv.cfg": "", ".venv/bin/tool": "#!/bin/sh\nls -A $1", "a.py": ""}
    tool = write_files(tmp_path / "repo", files) / ".venv/bin/tool"
    tool.chmod(0o755)
    assert ask(f"{tool} {tmp_path}/repo").text == ".venv\n"


def test_without_bubblewrap_it_runs_with_a_warning(ask, monkeypatch, caplog):
    monkeypatch.setenv("PATH", "")
    assert ask("echo hi").text == "hi\n"
    assert "cannot be hidden" in caplog.text


@pytest.mark.parametrize(
    "command, words", [("no-such-tool", "not found"), ("echo Log in first >&2; false", "Log in")]
)
def test_a_command_that_never_works_stops_the_run(ask, command, words):
    with pytest.raises(SkillForgeError, match=words):
        ask(command)


def test_a_command_that_fails_once_is_tried_again(ask, tmp_path):
    assert ask(f"! mkdir {tmp_path}/tried && echo ok").text == "ok\n"


def test_an_oversized_prompt_is_recognised(ask):
    with pytest.raises(ContextOverflow):
        ask("echo Prompt is too long; false")


def test_a_hang_ends_with_its_children(ask, tmp_path):
    lock = tmp_path / "lock"
    holder = f"import fcntl, time; f = open('{lock}', 'w'); fcntl.flock(f, 2); time.sleep(600)"
    with pytest.raises(RequestFailed, match="no reply within"):
        ask(f"{sys.executable} -S -c {shlex.quote(holder)} & wait", request_timeout=1, retries=0)
    with lock.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # returns once the child is dead


def test_a_flood_is_a_cut_off_reply(ask):
    reply = ask("head -c 3000000 /dev/zero | tr '\\0' x; sleep 600")
    assert reply.cut_off
    assert len(reply.text) == 2**20


def test_a_key_that_the_command_prints_is_not_stored(ask, monkeypatch):
    monkeypatch.setenv("TOOL_API_KEY", "dummy-0123456789")
    assert ask("echo $TOOL_API_KEY").text == "[TOOL_API_KEY]\n"
