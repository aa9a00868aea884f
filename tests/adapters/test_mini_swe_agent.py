import copy
import importlib.util
import json
import subprocess
import sys

import pytest

from support import clean_environment
from support.frameworks import MODEL, READ_ADD, READ_REMOVE, TASK, marks_in

if not importlib.util.find_spec("minisweagent"):
    pytest.skip("needs the mini-swe-agent extra", allow_module_level=True)

SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
TEMPLATES = {"system_template": "Be brief.", "instance_template": "Solve: {{ task }}"}


@pytest.fixture(autouse=True)
def private_settings(monkeypatch, tmp_path):
    """Importing mini-swe-agent makes a folder for its settings."""
    monkeypatch.setenv("MSWEA_GLOBAL_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("MSWEA_SILENT_STARTUP", "1")
    monkeypatch.setenv("MSWEA_CONFIGURED", "1")


def scripted(style, *turns):
    """One of mini's own scripted models, which also keeps what it was sent."""
    from minisweagent.models import test_models as mini

    kind, make = {
        "text": (mini.DeterministicModel, mini.make_output),
        "tools": (
            mini.DeterministicToolcallModel,
            lambda t, a: mini.make_toolcall_output(t, [], a),
        ),
        "responses": (mini.DeterministicResponseAPIToolcallModel, mini.make_response_api_output),
    }[style]

    class Recording(kind):
        def query(self, messages, **kwargs):
            self.sent = copy.deepcopy(messages)
            return super().query(messages, **kwargs)

    actions = [[{"command": it, "tool_call_id": it} for it in turn] for turn in turns]
    return Recording(outputs=[make("", turn) for turn in actions], model_name=f"openai/{MODEL}")


def agent_for(model, folder, kind="SkillAgent", **config):
    from minisweagent.agents import get_agent
    from minisweagent.environments.local import LocalEnvironment

    config |= {"agent_class": f"skillforge_runtime.adapters.mini_swe_agent.{kind}", "cost_limit": 0}
    return get_agent(model, LocalEnvironment(cwd=str(folder)), TEMPLATES | config)


def sent_marks(model):
    return marks_in(it for it in model.sent if it.get("object") != "response")


@pytest.mark.parametrize(
    ("style", "role"), [("text", "user"), ("tools", "tool"), ("responses", "function_call_output")]
)
def test_each_skill_is_sent_once_in_every_message_format(repo, style, role):
    model = scripted(style, ["ls", READ_ADD], [READ_ADD], [READ_REMOVE], [SUBMIT])
    assert agent_for(model, repo).run(TASK)["exit_status"] == "Submitted"
    assert sent_marks(model) == ["user:REGIONS", f"{role}:LIMITS", f"{role}:LENIENT"]
    assert "NOTE_LIMITS" in str(model.sent[4])
    assert "{{ x }}" in str(model.sent[1])


def test_a_second_run_is_a_new_conversation(repo):
    model = scripted("tools", [READ_ADD], [SUBMIT], [READ_ADD], [SUBMIT])
    agent = agent_for(model, repo)
    agent.run(TASK)
    agent.run(TASK)
    assert sent_marks(model) == ["user:REGIONS", "tool:LIMITS"]


def test_an_agent_below_the_root_finds_the_repository_and_takes_options(repo):
    model = scripted("tools", ["sed -n 12,16p cart.py"], [SUBMIT])
    agent_for(model, repo / "src/shop", skillforge={"global_skills": False}).run(TASK)
    assert sent_marks(model) == ["tool:LIMITS"]


def test_a_refused_command_gets_nothing_and_a_new_task_gets_its_skills(repo, monkeypatch):
    model = scripted("tools", [READ_ADD], [READ_REMOVE], [SUBMIT], [SUBMIT])
    agent = agent_for(model, repo, "InteractiveSkillAgent")
    answers = iter(["not that", "", "", TASK, "", ""])
    monkeypatch.setattr(agent, "_prompt_and_handle_slash_commands", lambda _: next(answers))
    agent.run("Look around")
    assert sent_marks(model) == ["tool:LENIENT", "user:REGIONS"]


def test_the_mini_command_takes_the_class_and_its_options(repo, tmp_path):
    outputs = scripted("text", [READ_ADD], [SUBMIT]).config.outputs
    model = {"model_class": "deterministic", "outputs": outputs}
    (tmp_path / "scripted.yaml").write_text(json.dumps({"agent": TEMPLATES, "model": model}))
    subprocess.run(
        [
            *(sys.executable, "-m", "minisweagent.run.mini", "-m", MODEL, "-t", TASK),
            *("--agent-class", "skillforge_runtime.adapters.mini_swe_agent.InteractiveSkillAgent"),
            *("-c", tmp_path / "scripted.yaml", "-c", "agent.skillforge.k=0"),
            *("--yolo", "--exit-immediately", "-o", tmp_path / "trajectory.json"),
        ],
        cwd=repo,
        env=clean_environment(LITELLM_LOCAL_MODEL_COST_MAP="True"),
        check=True,
    )
    messages = json.loads((tmp_path / "trajectory.json").read_text())["messages"]
    assert marks_in(messages) == ["user:LIMITS"]
