"""--agent-command, with shell scripts and with the real mini-swe-agent."""

import importlib.util
import json
import shlex
import socket
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.models.protocol import RequestFailed, Usage
from pytest_skillforge.stages.repair.outside_logs import read_report
from support import ROOT
from support.lab import usable
from support.model_server import Completion, model_server
from support.till import CENTS, FIX, LOOK, MARKER, TASK, hook_for

KEY = "dummy-0123456789"
RUNTIME = (str(ROOT / "skillforge_runtime"),)


def python(script):
    return f"PYTHONPATH={ROOT} python -c {shlex.quote(script)}"


def test_an_agent_gets_the_statement_and_is_judged_by_its_diff(repair):
    trajectory = repair(agent_command=f'cat; echo "as $SKILLFORGE_MODEL"; {FIX}')

    assert (trajectory.resolved, trajectory.ended) == (True, "submitted")
    assert trajectory.networked
    assert trajectory.outside_agent
    (step,) = trajectory.steps
    assert step.observation.endswith(f"{TASK.statement}\nas scripted")
    assert step.edited == trajectory.edited == (CENTS,)
    assert (trajectory.changed_paths, trajectory.ignored_paths) == (("till/money.py",), ())
    assert repair.requests == []


def test_an_agent_is_told_how_the_user_runs_the_suite(repair, lab):
    arguments = (f"{lab.snapshot.root}/tests", "-m", "not slow")
    (step,) = repair(agent_command="cat", pytest_args=arguments).steps
    assert "`python -m pytest -q tests -m 'not slow'`" in step.observation


def test_a_budget_that_cannot_cover_the_agent_is_pointed_out(repair, caplog):
    repair(agent_command="true", budget_tokens=1000)
    assert "does not cover --agent-command" in caplog.text


def test_an_agent_gets_only_what_is_named_and_no_key_is_kept(repair, store, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", KEY)
    monkeypatch.setenv("UNNAMED", "private")
    command = 'echo "$AGENT_KEY/$UNNAMED"; echo "$AGENT_KEY" > till/notes.txt'
    trajectory = repair(agent_command=command, agent_env=("AGENT_KEY",))

    assert trajectory.steps[0].observation == "[AGENT_KEY]/"
    assert not any(KEY in path.read_text() for path in store.folder.rglob("*.json"))


@pytest.mark.slow
def test_the_agents_holes_are_closed_for_grading(repair, lab, tmp_path):
    usable("bwrap")
    for name in ("named", "unnamed"):
        (tmp_path / name).write_text(f"the {name} file\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"import socket; socket.create_connection({listener.getsockname()})"
        command = (
            f"cat {tmp_path}/named {tmp_path}/unnamed; grep -rs {MARKER} . {lab.snapshot.tree};"
            f'python -c "{connect}" && echo connected; {FIX}; echo "{connect}" >> till/money.py'
        )
        trajectory = repair(agent_command=command, agent_mount=(str(tmp_path / "named"),))

    seen = trajectory.steps[0].observation
    assert ("the named file" in seen, "connected" in seen) == (True, True)
    assert ("the unnamed file" in seen, MARKER in seen) == (False, False)
    assert not trajectory.resolved


@pytest.mark.slow
def test_an_agent_that_runs_out_of_time_is_graded_on_what_it_did(repair):
    trajectory = repair(agent_command=f"{FIX}; sleep 600", attempt_minutes=0.1)
    assert (trajectory.ended, trajectory.resolved) == ("time limit", True)


def test_an_agent_that_works_elsewhere_and_stops_twice_has_given_up(repair):
    for _ in range(2):
        with pytest.raises(RequestFailed):
            repair(agent_command="exit 1")
    repair(agent_command=FIX, job="another")
    assert repair(agent_command="exit 1").ended == "agent failed"


@pytest.mark.parametrize(
    "given_settings, failure, words",
    [
        ({"agent_command": "no-such-agent"}, SkillForgeError, "--agent-mount"),
        ({"agent_command": "true", "agent_env": ("NOT_SET",)}, SkillForgeError, "NOT_SET"),
        ({"agent_command": "true", "agent_mount": ("/no/such",)}, SkillForgeError, "/no/such"),
        ({"agent_command": "echo Log in first; exit 1"}, RequestFailed, "Log in first"),
    ],
)
def test_a_false_start_is_not_stored_as_a_failed_repair(repair, given_settings, failure, words):
    with pytest.raises(failure, match=words):
        repair(**given_settings)
    assert repair(agent_command="true").ended == "submitted"


@pytest.mark.slow
def test_an_agents_work_is_not_done_again_when_grading_was_interrupted(repair, lab):
    class InterruptedLab:
        snapshot, workspace = lab.snapshot, lab.workspace

        def verdict(self, *_, **__):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        repair(agent_command=FIX, lab=InterruptedLab())
    # With a variable that is not set, starting the agent again would be an error.
    assert repair(agent_command=FIX, agent_env=("NOT_SET",)).resolved


def test_the_hooks_log_gives_the_steps_and_the_skills_shown(repair, lab):
    agent = python(
        "import sys, skillforge_runtime\n"
        "assert 'in one place' in sys.stdin.read()\n"
        "hook = skillforge_runtime.SkillHook('.')\n"
        "hook.on_command('ls', 'till')\n"
        "assert 'loses a penny' in hook.on_file('till/money.py', (1, 2))\n"
        "hook.on_tool('write_file', {'path': 'till/money.py'})\n"
    )
    hook = hook_for(lab.snapshot.tree)
    trajectory = repair(agent_command=f"{agent} && {FIX}", agent_mount=RUNTIME, hook=hook)

    assert (trajectory.ended, trajectory.task_skills) == ("submitted", ("playbook",))
    listed, read, wrote = trajectory.steps
    assert wrote.edited == (CENTS,)
    assert (listed.command, listed.observation, listed.skills) == ("ls", "till", ())
    assert (read.read[0], read.skills) == (CENTS, ("pitfall",))


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("minisweagent"), reason="needs mini-swe-agent")
@pytest.mark.parametrize("with_skills", [False, True])
def test_the_real_mini_swe_agent(repair, lab, store, monkeypatch, with_skills):
    turns = [[LOOK, "seq 3; exit 3"], [FIX], ["echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"]]

    def answer(request):
        calls = [
            {
                "id": f"call-{request.turn}-{number}",
                "type": "function",
                "function": {"name": "bash", "arguments": json.dumps({"command": command})},
            }
            for number, command in enumerate(turns[request.turn])
        ]
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        return Completion(f"Thought {request.turn}.", "tool_calls", usage, calls)

    command = (
        f"MSWEA_CONFIGURED=1 MSWEA_COST_TRACKING=ignore_errors LITELLM_LOCAL_MODEL_COST_MAP=True "
        f"PYTHONPATH={ROOT} {sys.executable} -m minisweagent.run.mini --yolo --exit-immediately "
        '-m "openai/$SKILLFORGE_MODEL" -t "$(cat)" -o "$SKILLFORGE_TRAJECTORY"'
    )
    if with_skills:
        command += " --agent-class skillforge_runtime.adapters.mini_swe_agent.SkillAgent"
    with model_server(answer) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        trajectory = repair(
            agent_command=command,
            agent_env=("OPENAI_BASE_URL", "OPENAI_API_KEY"),
            agent_mount=RUNTIME,
            hook=hook_for(lab.snapshot.tree) if with_skills else None,
        )

    assert (trajectory.resolved, trajectory.ended) == (True, "submitted")
    assert TASK.statement in server.requests[0].text
    assert [step.command for step in trajectory.steps] == [it for turn in turns for it in turn]
    looked, counted, fixed, _ = trajectory.steps
    assert (looked.thought, looked.read[0], fixed.thought) == ("Thought 0.", CENTS, "Thought 1.")
    assert (counted.observation, counted.exit_code) == ("1\n2\n3", 3)
    assert (trajectory.usage, trajectory.edited) == (Usage(300, 30), (CENTS,))
    assert looked.skills == (("pitfall",) if with_skills else ())
    assert ("loses a penny" in server.requests[1].text) == with_skills
    assert not any(KEY in path.read_text() for path in store.folder.rglob("*.json"))


def test_a_trajectory_of_the_first_generation_is_read():
    body = {
        "trajectory_format": "mini-swe-agent-1",
        "info": {"exit_status": "LimitsExceeded", "model_stats": {"instance_cost": 0.25}},
        "messages": [
            {"role": "system", "content": "Reply like so:\n```bash\nexample\n```"},
            {"role": "assistant", "content": "Look.\n```bash\nls\n```"},
            {"role": "user", "content": "<returncode>2</returncode>\n<output>\nno\n</output>"},
        ],
    }
    report = read_report(json.dumps(body).encode(), None)
    (call,) = report.calls
    assert (call.thought, call.command, call.exit_code) == ("Look.", "ls", 2)
    assert (report.ended, report.cost) == ("step limit", 0.25)


def test_the_log_stands_in_for_a_half_written_trajectory():
    line = {"format": 1, "tool": "bash", "arguments": {"command": "ls"}, "output": "", "shown": []}
    report = read_report(b'{"trajectory_format": "mini', json.dumps(line).encode() + b'\n{"form')
    assert [call.command for call in report.calls] == ["ls"]


FIELDS = st.sampled_from(["extra", "actions", "command", "content", "role", "output", "usage"])
any_json = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.sampled_from(["mini-swe-agent-1", "mini-swe-agent-1.1"]), any_json, st.binary())
def test_nothing_that_an_agent_leaves_makes_the_reader_raise(version, part, log):
    body = {"trajectory_format": version, "messages": [part, {"extra": part}]}
    for trajectory in (json.dumps(body).encode(), log):
        assert all(isinstance(call.command, str) for call in read_report(trajectory, log).calls)
