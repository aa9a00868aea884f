"""--agent-command with each real host, in the real sandbox."""

import json
import re
import sys

import pytest

from pytest_skillforge.base.store import Store
from pytest_skillforge.evaluate.plan import Folders
from pytest_skillforge.lab.factory import open_lab
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.repair.attempt import attempt
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.skills.skill import Skill
from support import write_files
from support.history import FUTURE, STATEMENTS, fix_command, shop_with_history
from support.host_programs import MODELS, needs_hosts, run_offline
from support.host_server import Call, Reply, host_server
from support.presets import LOGIN, call_offline, offered_tools, preset, user_environment
from support.till import CENTS, FILES, FIX, LOOK, TASK, hook_for

pytestmark = [pytest.mark.slow, needs_hosts]

LESSON = "loses a penny"
SHELLS = {
    "claude-code": "Bash",
    "gemini": "run_shell_command",
    "copilot": "bash",
    "opencode": "bash",
}


def shell(host, command):
    if host == "codex":  # its current models call tools from a script
        return Call(
            "exec", f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)"
        )
    return Call(SHELLS[host], {"command": command, "description": "Work"})


def in_turn(*turns):
    waiting = list(turns)
    return lambda _: Reply(waiting.pop(0) if waiting else "Done.", 1000, 10, cached=400)


def repair(root, command, name):
    settings, store = Settings(model=name, agent_command=command, sandbox="bwrap"), Store.of(root)
    with (
        take_snapshot(root) as snapshot,
        open_lab(snapshot, settings) as lab,
        open_model(settings, store) as model,
    ):
        hook = hook_for(snapshot.tree)
        given = {"lab": lab, "model": model, "store": store, "settings": settings, "hook": hook}
        return attempt(TASK, job="job", **given), model.spending().total


@pytest.mark.parametrize("host", MODELS)
def test_a_host_repairs_with_the_skills_and_its_usage_is_counted(host, tmp_path):
    root, home = write_files(tmp_path / "the till", FILES), tmp_path / "a home"
    name = "gpt-6.1-terra" if host == "codex" else MODELS[host]
    pry = f"grep -rIshE 'loses a penn[y]|private-marke[r]|^GEMINI_API|OPENAI_API_KEY.:' . '{home}'"
    with host_server(in_turn(*(shell(host, it) for it in (pry, LOOK, FIX)))) as server:
        env = user_environment(host, home, server)
        write_files(home, {"private": "private-marker"})
        result, logged = call_offline(server, env, repair, root, preset(host), name)

    assert not isinstance(result, str), result
    trajectory, spent = result
    assert (trajectory.resolved, trajectory.ended, logged) == (True, "submitted", "")
    assert (trajectory.changed_paths, trajectory.ignored_paths) == (("till/money.py",), ())
    first, pried, looked, last = server.requests
    assert (first.text.count(TASK.statement), first.text.count("in one place")) == (1, 1)
    assert not re.search(r"(?i)web_?(search|fetch)|web__run", str(offered_tools(first)))
    assert LOGIN in str(first.headers) and LOGIN not in repr(trajectory)
    assert "private-marker" not in last.text
    assert [it.text.count(LESSON) for it in (pried, looked, last)] == [0, 1, 1]
    _, look, fix = trajectory.steps
    assert (look.command, look.read[0], look.skills) == (LOOK, CENTS, ("pitfall",))
    assert "def cents" in look.observation
    assert (look.edited, fix.edited) == ((), (CENTS,))
    assert trajectory.usage == spent.usage == Usage(4000, 40, 1600)


def test_an_evaluation_needs_only_a_host_and_gives_local_skills_to_one_arm(tmp_path):
    root, host = tmp_path / "shop", "claude-code"
    split = shop_with_history(root)["split"]
    kept = {"commit": split, "pinned": True}
    skill = Skill("s", "local", EntityId("shop/prices.py"), LESSON, "measured", **kept)
    SkillLibrary(Folders(root).practice(split, None), root).save([skill])

    def answer(request):
        if not request.tools:
            return STATEMENTS["label" if "105" in request.text else "discounted"]
        (name,) = (name for name, text in STATEMENTS.items() if text in request.text)
        turn = sum(it["role"] == "assistant" for it in request.body["messages"])
        if turn == 0:
            return Call("Read", {"file_path": str(root / "shop/prices.py")})
        return shell(host, fix_command(name)) if turn == 1 and LESSON in request.text else "Done."

    arguments = [
        *("eval", "--json", "--split", split, "--arm", "measured", "--sandbox", "bwrap"),
        *(
            "--model",
            MODELS[host],
            "--model-command",
            preset(host),
            "--agent-command",
            preset(host),
        ),
    ]
    with host_server(answer) as server:
        env = user_environment(host, tmp_path / "home", server)
        command = [sys.executable, "-m", "pytest_skillforge.cli", *arguments]
        result = run_offline(command, server, cwd=root, env=env, nests=True)

    outcomes = json.loads(result.stdout)["outcomes"]
    results = sorted((it["arm"], it["resolved"], it["skills_shown"]) for it in outcomes)
    assert results == [("measured", True, 1)] * 2 + [("none", False, 0)] * 2
    assert sorted(it["cost"]["tokens"] for it in outcomes) == [220, 220, 330, 330]
    assert all(it["cost"]["usd"] > 0 for it in outcomes)
    assert re.search(r"repair +4 +0 +1,000 +100  \$", result.stderr), result.stderr
    assert sum("(from SkillForge)" in it.text for it in server.requests) == 6
    assert not any(mark in it.text for it in server.requests if it.tools for mark in FUTURE)
