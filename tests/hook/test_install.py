"""`install`: the settings it writes, and what their command does in a real shell."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_skillforge.cli import main
from support import git, write_files
from support.host_events import shell
from support.shop import HOOK, ids_in_reply, save, skill

FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}
THEIRS = {
    "permissions": {"allow": ["Bash(ls)"], "note": "größer"},
    "hooks": {
        "PostToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": "fmt"}]}],
        "Stop": [],
    },
}


def install(root, *arguments, exit_code=0):
    result = CliRunner().invoke(main, ["install", *arguments, "--repo", str(root)])
    assert result.exit_code == exit_code, result.output
    return result


def commands(value):
    if isinstance(value, dict):
        return {value["command"]} if "command" in value else commands(list(value.values()))
    return set().union(*map(commands, value)) if isinstance(value, list) else set()


@pytest.mark.parametrize("host", FILES)
def test_the_installed_command_serves_skills_and_is_harmless_without_skillforge(shop, host):
    save(shop, skill(shop, "learned", model="my model[1m]"))
    assert "+++ " + FILES[host] in install(shop, host, "--model", "my model[1m]").stdout
    (command,) = commands(json.loads((shop / FILES[host]).read_text()))
    event = shell(host, shop) | {"model": ""}

    def run():
        line = [shutil.which("sh"), "-c", command]
        options = {"cwd": shop, "env": {"PATH": "/nowhere"}, "capture_output": True, "text": True}
        result = subprocess.run(line, input=json.dumps(event), **options)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    assert run() == ""
    (shop / ".venv/bin").mkdir(parents=True)
    (shop / ".venv/bin/skillforge-hook").symlink_to(HOOK)
    assert ids_in_reply(json.loads(run())) == ["learned", "total"]


@pytest.mark.parametrize("host", FILES)
def test_installing_twice_changes_nothing_and_removing_leaves_nothing(tmp_path, host):
    install(tmp_path, host)
    written = (tmp_path / FILES[host]).read_bytes()
    assert "Nothing changed" in install(tmp_path, host).stdout
    assert (tmp_path / FILES[host]).read_bytes() == written
    install(tmp_path, host, "--remove")
    assert list(tmp_path.iterdir()) == []
    assert "Nothing changed" in install(tmp_path, host, "--remove").stdout


@pytest.mark.parametrize(("indent", "line_end"), [(4, "\n"), ("\t", "\r\n")])
def test_the_users_settings_survive_byte_for_byte(tmp_path, indent, line_end):
    text = json.dumps(THEIRS, indent=indent, ensure_ascii=False) + "\n"
    original = text.replace("\n", line_end).encode()
    path = write_files(tmp_path, {FILES["claude-code"]: original}) / FILES["claude-code"]
    path.chmod(0o600)
    install(tmp_path, "claude-code", "--model", "old")
    install(tmp_path, "claude-code", "--model", "new", "--k", "3", "--no-local-skills")
    (ours,) = commands(json.loads(path.read_bytes())) - {"fmt"}
    assert "claude-code --model new --k 3 --no-local-skills " in ours
    install(tmp_path, "claude-code", "--remove")
    assert path.read_bytes() == original
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_handler_added_to_our_group_is_kept(tmp_path):
    install(tmp_path, "codex")
    path = tmp_path / FILES["codex"]
    settings = json.loads(path.read_text())
    settings["hooks"]["PostToolUse"][0]["hooks"].append({"type": "command", "command": "fmt"})
    path.write_text("\ufeff" + json.dumps(settings))
    install(tmp_path, "codex", "--remove")
    assert commands(json.loads(path.read_text())) == {"fmt"}


@pytest.mark.parametrize("content", ["{\n// a comment\n}", "[]", '{"hooks": {"AfterTool": 1}}'])
def test_settings_that_cannot_be_merged_are_left_alone(tmp_path, content):
    path = write_files(tmp_path, {FILES["gemini"]: content}) / FILES["gemini"]
    message = install(tmp_path, "gemini", exit_code=1).stderr
    assert str(path) in message
    assert "skillforge-hook gemini" in message
    assert path.read_text() == content


def test_a_model_name_cannot_carry_a_command(tmp_path):
    write_files(tmp_path, {"pyproject.toml": '[tool.skillforge]\nmodel = "$(touch x)"\n'})
    install(tmp_path, "gemini", exit_code=1)
    assert not (tmp_path / ".gemini").exists()


def test_a_command_of_the_users_that_mentions_the_hook_is_kept(tmp_path):
    own = "./lint.sh; which skillforge-hook || echo install it"
    handlers = [{"command": it} for it in (own, "/opt/bin/skillforge-hook claude-code --k 3")]
    write_files(tmp_path, {FILES["claude-code"]: json.dumps({"hooks": {"Stop": handlers}})})
    install(tmp_path, "claude-code", "--remove")
    assert commands(json.loads((tmp_path / FILES["claude-code"]).read_text())) == {own}


def test_codex_finds_the_projects_environment_from_a_folder_below(shop):
    git(shop, "init", "-q")
    install(shop, "codex")
    (command,) = commands(json.loads((shop / FILES["codex"]).read_text()))
    (shop / ".venv/bin").mkdir(parents=True)
    (shop / ".venv/bin/skillforge-hook").symlink_to(HOOK)
    event = shell("codex", shop / "shop", "sed -n 9,13p cart.py")
    options = {"cwd": shop / "shop", "env": {"PATH": str(Path(shutil.which("git")).parent)}}
    reply = subprocess.check_output(
        command, shell=True, input=json.dumps(event).encode(), **options
    )
    assert ids_in_reply(json.loads(reply)) == ["total"]
