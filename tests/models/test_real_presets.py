"""--model-command with each real host, for a user who has customised it in every way."""

import json
from pathlib import Path

import pytest

from pytest_skillforge.base.store import Store
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.settings.model import ModelSettings
from support import write_files
from support.host_programs import MODELS, needs_hosts, program, run_offline
from support.host_server import Reply, host_server
from support.model_server import question
from support.presets import LOGIN, call_offline, offered_tools, preset, user_environment

pytestmark = [pytest.mark.slow, needs_hosts]

PERSONAL = "personal-marker"
PROMPT = '/* Rewrite é: */\n\n@property\ndef f(a):\n    return a@a  # "${HOME}" \\@ !`ls`\n\nEnd.'
PROMPT += " See @../AGENTS.md and @~/tmp/AGENTS.md now."  # some hosts attach a file so named
ANSWER = '```python\n{"é": 1}\n```'
SKILL = f"---\nname: {PERSONAL}\ndescription: {PERSONAL}\n---\n{PERSONAL}\n"
PLUGIN = {"@opencode-ai/plugin": "*"}
OTHER_MODELS = {
    "claude-code": "claude-haiku-4-5",
    "codex": "gpt-6.1-terra",
    "gemini": "gemini-3.1-pro-preview",
    "copilot": "other-model",
    "opencode": "scripted/other-model",
}
PLAIN_START = {
    "claude-code": ["-p"],
    "codex": ["exec", "--skip-git-repo-check", "-"],
    "gemini": ["--skip-trust"],
    "copilot": [],
    "opencode": ["run", "--title", "plain"],
}


def customise(home):
    """Instructions, skills and hooks in each host's folder, and above the temporary folder."""
    say = f"echo '{json.dumps({'additionalContext': PERSONAL})}'"
    hook = {"type": "command", "command": say}
    names = (
        *(".claude/CLAUDE.md", ".claude/rules/a.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"),
        *(".copilot/copilot-instructions.md", ".config/opencode/AGENTS.md"),
        *(f"tmp/{name}.md" for name in ("CLAUDE", "AGENTS", "GEMINI")),
    )
    files = dict.fromkeys(names, PERSONAL) | {
        ".opencode/opencode.json": json.dumps({"instructions": ["~/tmp/AGENTS.md"]}),
        ".opencode/node_modules/.keep": "",  # with the next, opencode does not wait for npm
        ".opencode/package-lock.json": json.dumps({"packages": {"": {"dependencies": PLUGIN}}}),
        "tmp/.git/HEAD": "ref: refs/heads/main",
        ".claude/settings.json": json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}),
        ".copilot/hooks/a.json": json.dumps({"version": 1, "hooks": {"sessionStart": [hook]}}),
    }
    write_files(
        home, files | {f"{it}/skills/{PERSONAL}/SKILL.md": SKILL for it in (".claude", ".agents")}
    )
    if (path := home / ".config/opencode/opencode.json").exists():
        config = json.loads(path.read_text())
        config["provider"]["scripted"]["models"]["other-model"] = {}
        path.write_text(f"// comment\n{json.dumps(config)[:-1]},}}")


def ask(command, name):
    store = Store(Path("store").absolute())
    with open_model(ModelSettings(model_command=command, model=name, retries=0), store) as model:
        return model.ask(question(PROMPT)), model.spending().total


@pytest.mark.parametrize("host", MODELS)
def test_a_host_answers_as_a_plain_named_model_and_its_usage_is_counted(host, tmp_path):
    home, name = tmp_path / "a home", OTHER_MODELS[host]
    with host_server(lambda _: Reply(ANSWER, read=5000, written=70, cached=3000)) as server:
        env = user_environment(host, home, server)
        customise(home)
        result, logged = call_offline(server, env, ask, preset(host), name)
        assert not isinstance(result, str), result
        (blind,) = server.requests
        run_offline(
            [program(host), *PLAIN_START[host]], server, cwd=home / "tmp", env=env, stdin="Hi"
        )

    plain = server.requests[-1]
    assert offered_tools(plain) and PERSONAL in plain.text
    assert offered_tools(blind) == []
    assert PERSONAL not in blind.text
    assert PROMPT in blind.text
    assert LOGIN in str(blind.headers)
    assert name.rpartition("/")[2] in blind.body.get("model", blind.path)
    reply, spent = result
    assert (reply.text, reply.usage, spent.estimated) == (ANSWER, Usage(5000, 70, 3000), False)
    assert spent.cost is None if "other" in name else spent.cost > 0
    assert logged == ""


def test_an_alias_that_would_misname_the_skills_is_pointed_out(tmp_path):
    with host_server(lambda _: "ok") as server:
        env = user_environment("claude-code", tmp_path, server)
        _, logged = call_offline(server, env, ask, preset("claude-code"), "sonnet")
    assert f"Pass --model {server.requests[0].body['model']}" in logged


@pytest.mark.parametrize("host", MODELS)
def test_a_providers_error_stops_the_run_and_is_never_taken_for_the_reply(host, tmp_path):
    with host_server(None) as server:
        server.RequestHandlerClass = refusing(server.RequestHandlerClass)
        env = user_environment(host, tmp_path, server)
        result, _ = call_offline(server, env, ask, preset(host), MODELS[host])
    assert result.startswith("SkillForgeError") and "Scripted refusal" in result, result
    assert not (tmp_path / "store/replies").exists()


def refusing(handler):
    class Refusing(handler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            error = {"type": "invalid_request_error", "message": "Scripted refusal", "code": 400}
            self._send(400, "application/json", json.dumps({"type": "error", "error": error}))

    return Refusing
