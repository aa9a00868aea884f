"""What `doctor` and `status` say about the hooks."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.cli import main
from pytest_skillforge.serve.diagnosis import hook_checks
from pytest_skillforge.serve.install import hook_command, set_hook
from skillforge_runtime.hosts import HOSTS
from support.host_events import prompt, shell
from support.shop import HOOK, run_hook, save, skill, text_in_reply


@pytest.fixture(autouse=True)
def _hook_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{HOOK.parent}{os.pathsep}{os.environ['PATH']}")


def invoke(root, *arguments):
    return CliRunner().invoke(main, [*arguments, "--repo", str(root)], catch_exceptions=False)


def diagnosis(root):
    (check,) = hook_checks(root).values()
    return check()


@pytest.mark.parametrize("host", HOSTS)
def test_doctor_says_what_came_back_and_is_not_taken_for_the_agent(shop, host):
    invoke(shop, "install", host)
    said = diagnosis(shop)
    assert "a task and `cat shop/cart.py` brought 3 skills" in said
    assert "has not called yet" in said
    assert f"{host}: installed, but has not called" in invoke(shop, "status").stdout


def test_doctor_names_each_cause_of_silence(shop, monkeypatch):
    save(shop, skill(shop, "learned", model="other"), retire=["total", "add", "parse"])
    set_hook(shop, "codex", hook_command("codex", ["--no-global-skills"]))
    assert "brought nothing\n        Withheld: learned by another model." in diagnosis(shop)
    set_hook(shop, "codex", hook_command("codex", ["--k", "many"]))
    with pytest.raises(SkillForgeError, match="whole number"):
        diagnosis(shop)
    set_hook(shop, "codex", 'PATH="$PATH:./.venv/bin" skillforge-hook codex 2>/dev/null || true')
    assert "For worktrees, renew" in diagnosis(shop)
    shutil.rmtree(shop / ".skillforge")
    with pytest.raises(SkillForgeError, match="silent without"):
        diagnosis(shop)
    monkeypatch.setenv("PATH", str(Path(shutil.which("sh")).parent))
    result = invoke(shop, "doctor", "--python", "missing/python")
    assert "FAILED  hook in .codex/hooks.json: Its command cannot find" in result.stdout


def test_status_shows_each_hosts_last_call_and_what_it_was_shown(shop):
    started = time.time() - 1
    events = [prompt("codex", shop), shell("codex", shop), shell("codex", shop)]
    text = "".join(text_in_reply(it) for it in (run_hook(shop, "codex", it) for it in events) if it)
    for _ in range(2):
        assert run_hook(shop, "gemini", shell("gemini", shop, "git status")) is None
    assert (shop / ".skillforge/hook.log").read_text().count("gemini") == 1

    hosts = json.loads(invoke(shop, "status", "--json").stdout)["hook"]["hosts"]
    assert started < hosts["codex"]["last_call"] <= hosts["gemini"]["last_call"] <= time.time()
    assert (hosts["codex"]["skills"], hosts["codex"]["last_shown"]) == (2, ["total"])
    assert hosts["codex"]["tokens"] == pytest.approx(len(text) / 4, abs=3)
    assert hosts["gemini"]["tokens"] == 0
    said = invoke(shop, "status").stdout
    cost = f"(about {hosts['codex']['tokens']} tokens)"
    assert f"was shown 2 skills, 2 pointers {cost}. Latest: total." in said
    assert "gemini: last called 2" in said
