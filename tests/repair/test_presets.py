"""--agent-command with a preset, and a script in the host's place."""

import json
import shlex

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.models.protocol import BudgetSpent, RequestFailed
from pytest_skillforge.models.spending import spending_in
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.repair.outside_agent import find_agent
from pytest_skillforge.stages.repair.records import TRAJECTORIES
from support import write_files
from support.presets import LOGIN, scripted_host
from support.till import FIX, LOOK, hook_for


def event(name="PostToolUse", **fields):
    payload = json.dumps({"hook_event_name": name, **fields})
    return f'echo {shlex.quote(payload)} | sh "$CLAUDE_CONFIG_DIR/hook.sh"'


LOOKING = event(tool_name="Bash", tool_input={"command": LOOK})


def test_a_skill_is_shown_once_and_again_after_compaction(repair, lab, tmp_path):
    script = "\n".join([LOOKING, LOOKING, event("SessionStart", source="compact"), LOOKING])
    hook = hook_for(lab.snapshot.tree)
    trajectory = repair(agent_command=scripted_host(tmp_path, script), hook=hook)
    assert [step.skills for step in trajectory.steps] == [("pitfall",), (), ("pitfall",)]


def test_only_the_hosts_own_variables_reach_it(repair, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("GH_TOKEN", "dummy")
    script = f'[ "$ANTHROPIC_API_KEY/$GH_TOKEN" = dummy/ ] && {FIX}'
    assert repair(agent_command=scripted_host(tmp_path, script)).resolved


def test_a_renewed_login_is_kept_and_stays_out_of_the_store(repair, store, tmp_path, monkeypatch):
    home = write_files(tmp_path / "codex", {"auth.json": LOGIN})
    monkeypatch.setenv("CODEX_HOME", str(home))
    script = (
        'cd "$CODEX_HOME"; cat auth.json | tee "$OLDPWD/till/notes.py"; echo new >auth.json; exit'
    )
    trajectory = repair(
        agent_command=scripted_host(tmp_path, script).replace("claude-code", "codex")
    )

    assert (trajectory.steps[0].observation.strip(), trajectory.patch) == ("[login]", "")
    assert (home / "auth.json").read_text() == "new\n"
    assert not any(LOGIN in path.read_text() for path in store.folder.rglob("*.json"))


def test_links_that_an_agent_leaves_are_not_followed(repair, tmp_path):
    private = tmp_path / "private"
    text = json.dumps({"hook_event_name": "PostToolUse", "tool_name": "leaked"})
    private.write_text(text)
    script = (
        f'cd "$CLAUDE_CONFIG_DIR"; ln -s {private} event-a; ln -s {private} event-a.answer;'
        ": >event-a.asked; until [ -e event-a.answered ]; do sleep 0.05; done; mkfifo usage.json"
    )
    assert "leaked" not in repr(repair(agent_command=scripted_host(tmp_path, script)))
    assert private.read_text() == text


@pytest.mark.parametrize(
    "script, said, failure, words",
    [
        ("", "Not logged in", RequestFailed, "claude setup-token"),
        (LOOKING, "API Error: 529", RequestFailed, "before it had finished"),
        (LOOKING, "You've hit your session limit", SkillForgeError, "limit of your plan"),
    ],
)
def test_a_providers_failure_is_billed_but_is_no_failed_repair(
    repair, store, tmp_path, script, said, failure, words
):
    with pytest.raises(failure, match=words):
        repair(agent_command=scripted_host(tmp_path, script, result=said, is_error=True))
    assert list(store.records(TRAJECTORIES).all()) == []
    assert spending_in(store, Settings()).total.cost == 0.25


def test_no_attempt_starts_once_the_budget_is_spent(repair, tmp_path):
    with pytest.raises(BudgetSpent):
        repair(agent_command=scripted_host(tmp_path), budget_tokens=0)


def test_the_users_prices_beat_the_agents_own_figure(repair, tmp_path):
    command = scripted_host(tmp_path)
    assert repair(agent_command=command).reported_cost == 0.25
    prices = {"price_input": 1.0, "price_output": 2.0}
    assert repair(agent_command=command, job="priced", **prices).reported_cost is None


def test_the_program_is_tried_in_the_sandbox(lab, tmp_path):
    assert find_agent(lab, Settings(agent_command=scripted_host(tmp_path))).endswith("/claude")
    with pytest.raises(SkillForgeError, match="no library"):
        find_agent(lab, Settings(agent_command=scripted_host(tmp_path, "echo no library; exit 1")))


def test_a_shell_command_that_gets_no_local_skill_is_pointed_out(repair, lab, caplog):
    repair(agent_command="true")
    assert "no local skill" not in caplog.text
    repair(agent_command="true", job="with skills", hook=hook_for(lab.snapshot.tree))
    assert "no local skill" in caplog.text
