import pytest

from support import copy_fixture, synth, write_files
from support.model_server import model_server
from support.student import listed


def test_a_run_builds_measured_skills_and_a_key_alone_spends_nothing(tmp_path):
    root = copy_fixture("ledger", tmp_path)
    with model_server(lambda request: "unused") as server:
        environment = {"OPENAI_API_KEY": "sk-dummy", "OPENAI_BASE_URL": server.url}
        result = synth(tmp_path, "run", "--repo", "ledger", "--sandbox", "local", env=environment)
    assert server.requests == []
    skills = listed(root, "skills")
    assert {(it["origin"], it["kind"]) for it in skills} == {("measured", "local")}
    assert "No model was named" in result.stdout
    assert any(skill["text"].splitlines()[0] in result.stdout for skill in skills)
    assert "install claude-code --repo ledger" in result.stdout
    assert listed(root, "status")[0]["hook"]["observations_answered"] == 0


@pytest.mark.parametrize(
    ("files", "arguments", "expected"),
    [
        ({"a.py": ""}, ["run"], "no tests"),
        ({"test_a.py": "def test_a(): assert 0"}, ["run"], "No test passes"),
        ({"test_a.py": "def test_a(): pass"}, ["run"], "source"),
        ({}, ["run", "--python", "missing/python"], "Cannot run the interpreter"),
        ({"pyproject.toml": "[tool.skillforge]\ntset = 3"}, ["run"], "Unknown key 'tset'"),
        ({}, ["synth"], "needs a model"),
        ({}, ["repair", "--model", "m"], "no practice issues"),
        ({"a.py": ""}, ["refresh"], "no tests"),
        ({}, ["run", "--model", "m", "--budget-usd", "1"], "--budget-tokens"),
    ],
)
def test_bad_input_gets_a_message(tmp_path, files, arguments, expected):
    write_files(tmp_path, {"pyproject.toml": "", **files})
    result = synth(tmp_path, *arguments, "--sandbox", "local", check=False)
    assert result.returncode == 1
    assert expected in result.stderr


@pytest.mark.slow
def test_doctor_names_what_works_and_the_fix_for_what_does_not(tmp_path):
    root = copy_fixture("courier", tmp_path)
    with model_server(lambda request: "OK") as server:
        endpoint = ("--model", "m", "--base-url", server.url)
        healthy = synth(root, "doctor", "--sandbox", "local", *endpoint)
    assert [line.split()[0] for line in healthy.stdout.splitlines()] == ["ok"] * 4
    broken = synth(root, "doctor", "--python", "missing/python", *endpoint, check=False)
    assert broken.returncode == 1
    assert broken.stdout.count("FAILED") == broken.stdout.count("Fix:") == 2


@pytest.mark.slow
def test_doctor_looks_for_an_outside_agent_without_starting_it(tmp_path):
    root = copy_fixture("courier", tmp_path)
    doctor = ("doctor", "--sandbox", "local", "--agent-command")
    command = 'QUIET=1 "$TOOLS"/touch ' + str(tmp_path / "started")
    found = synth(root, *doctor, command, "--agent-env", "TOOLS", env={"TOOLS": "/usr/bin"})
    assert "ok      agent: /usr/bin/touch" in found.stdout
    assert not (tmp_path / "started").exists()
    missing = synth(root, *doctor, "no-such-agent --yolo", check=False)
    assert missing.returncode == 1
    assert "no program no-such-agent" in missing.stdout
    assert "--agent-mount" in missing.stdout
