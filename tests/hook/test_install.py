"""`install`: the settings it writes, and what their command does in a real shell."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_skillforge.cli import main
from pytest_skillforge.serve.install import installed_commands
from skillforge_runtime.hosts import host_module
from support import git, write_files
from support.host_events import shell
from support.shop import HOOK, ids_in_reply, make_shop, save, skill

FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
    "copilot": ".github/hooks/skillforge.json",
    "opencode": ".opencode/plugins/skillforge.js",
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
    (command,) = installed_commands(shop, FILES[host])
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
    assert commands(json.loads(path.read_bytes())) == {"fmt"}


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


@pytest.mark.parametrize(
    "original",
    [
        b"",
        b"\n",
        b"{}",
        b"{}\n",
        b"{\n}\n",
        b'{"hooks":{}}',
        b'{\n  "hooks": {\n  }\n}\n',
        b'{ "hooks": { "PostToolUse": [], "SessionStart": [ ] } , "n": 1.50 }',
        b'{\n    "allow": ["a", "b"],\n\n    "note": "gr\\u00f6\\/ ]}"\n}',
        b'\xef\xbb\xbf{\r\n\t"hooks": {"PostToolUse": [{"command": "fmt"}]}\r\n}\r\n',
        b'{"note": "caf\xe9"}',
        '{"note": "größer"}'.encode("utf-16"),
    ],
)
def test_removing_restores_the_file_however_it_was_written(tmp_path, original):
    path = write_files(tmp_path, {FILES["claude-code"]: original}) / FILES["claude-code"]
    install(tmp_path, "claude-code", "--model", "old")
    install(tmp_path, "claude-code", "--model", "new")
    settings = json.loads(path.read_bytes().replace(b"\xe9", b"e"))
    assert len(commands(settings) - {"fmt"}) == 1 and len(settings["hooks"]) == 4
    install(tmp_path, "claude-code", "--remove")
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("host", "command"),
    [
        ("claude-code", 'PATH="$PATH:${CLAUDE_PROJECT_DIR:-.}/.venv/bin" {} 2>/dev/null || true'),
        (
            "codex",
            'PATH="$PATH:./.venv/bin:$(git rev-parse --show-toplevel 2>/dev/null || echo .)'
            '/.venv/bin" {} 2>/dev/null || true',
        ),
        ("gemini", 'PATH="$PATH:./.venv/bin" {} 2>/dev/null || true'),
        ("cursor", 'PATH="$PATH:./.venv/bin" {} 2>/dev/null || true'),
    ],
)
def test_what_the_first_release_wrote_still_works_and_is_replaced(shop, tmp_path, host, command):
    command = command.replace("{}", shlex.join(["skillforge-hook", host, "--model", "o'clock"]))
    released = json.dumps(host_module(host).settings(command), indent=2) + "\n"
    write_files(shop, {FILES[host]: released})
    assert ids_in_reply(through(command, shop, shell(host, shop), HOOK.parent)) == ["total"]
    for root in (shop, tmp_path):
        install(root, host)
    assert json.loads((shop / FILES[host]).read_text()) == json.loads(
        (tmp_path / FILES[host]).read_text()
    )
    write_files(shop, {FILES[host]: released})
    install(shop, host, "--remove")
    assert not (shop / FILES[host]).exists()


def through(command, cwd, event, *path):
    """The reply of an installed command, with only git and these folders on the PATH."""
    folders = os.pathsep.join(map(str, (*path, Path(shutil.which("git")).parent)))
    options = {"cwd": cwd, "env": {"PATH": folders}, "input": json.dumps(event).encode()}
    return json.loads(subprocess.check_output(command, shell=True, **options) or "null")


def add_environment(root):
    (root / ".venv/bin").mkdir(parents=True)
    (root / ".venv/bin/skillforge-hook").symlink_to(HOOK)


@pytest.mark.parametrize("host", FILES)
def test_quotes_in_paths_and_names_leave_one_hook_that_works_in_a_worktree(tmp_path, host):
    top, inside = tmp_path / "o'brien's work", """it's a "$package" `x`"""
    root = make_shop(top / inside)
    git(top, "init", "-q")
    for model in ("o'clock", "o'clock; 2"):
        install(root, host, "--model", model)
    (command,) = installed_commands(root, FILES[host])
    assert str(tmp_path) not in command
    git(top, "add", ".")
    git(top, "commit", "-qm", "Work")
    git(top, "worktree", "add", "-q", tmp_path / "tree")
    below = tmp_path / "tree" / inside / "shop"
    event = shell(host, below, "cat prices.py")
    assert through(command, below, event) is None
    add_environment(root)
    assert ids_in_reply(through(command, below, event)) == ["parse"]


def test_a_hook_named_by_a_path_with_an_apostrophe_is_replaced(tmp_path):
    command = shlex.join(["/home/o'brien/my tools/skillforge-hook", "codex"])
    write_files(tmp_path, {FILES["codex"]: json.dumps(host_module("codex").settings(command))})
    install(tmp_path, "codex")
    (command,) = commands(json.loads((tmp_path / FILES["codex"]).read_text()))
    assert "brien" not in command


def test_a_plugin_of_the_users_is_neither_replaced_nor_removed(tmp_path):
    path = write_files(tmp_path, {FILES["opencode"]: "// mine\n"}) / FILES["opencode"]
    assert "Rename it" in install(tmp_path, "opencode", exit_code=1).stderr
    install(tmp_path, "opencode", "--remove")
    assert path.read_text() == "// mine\n"


def test_install_says_what_to_do_about_subfolders(tmp_path):
    assert "--repo SUBFOLDER" in install(tmp_path, "gemini").stderr
    install(tmp_path, "gemini", "--local", exit_code=2)
    assert "--local" in install(tmp_path, "claude-code").stderr
    assert "runs both" in install(tmp_path, "claude-code", "--local", "--k", "2").stderr
    assert "--local" not in install(tmp_path, "claude-code", "--local").stderr
    install(tmp_path, "claude-code", "--remove")
    assert not (tmp_path / ".claude").exists()


def test_install_says_when_an_agent_would_not_find_the_hook(tmp_path, monkeypatch):
    environment, root = write_files(tmp_path / "env", {"pyvenv.cfg": ""}), tmp_path / "repository"
    for folder in (environment / "bin", tmp_path / "bin"):
        folder.mkdir()
        (folder / "skillforge-hook").symlink_to(HOOK)
    monkeypatch.setattr(sys, "executable", str(environment / "bin/python"))
    root.mkdir()

    def said(path):
        monkeypatch.setenv("PATH", str(path))
        return install(root, "codex").stderr

    assert "will add nothing" in said("/nowhere")
    assert f"only where {environment} is active" in said(environment / "bin")
    assert "ln -s" not in said(tmp_path / "bin")
    add_environment(root)
    assert "ln -s" not in said("/nowhere")
