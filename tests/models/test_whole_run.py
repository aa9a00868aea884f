"""The command line, with a command for a model and another for an agent."""

import shlex
import sys

import pytest

from pytest_skillforge.base.store import Store
from pytest_skillforge.stages.repair.records import TRAJECTORIES
from support import ROOT, copy_fixture, synth
from support.lab import best_backend
from support.student import ALLOCATE, LEDGER, learned

STUDENT_AS_A_COMMAND = """
import os, sys
from support.model_server import Received
from support.student import Student

stage = os.environ["SKILLFORGE_STAGE"]
with open(sys.argv[1], "a") as calls:
    print(stage, file=calls)
print(Student()(Received(stage, "", {"messages": [{"content": sys.stdin.read()}]}, {})))
"""


@pytest.mark.slow
def test_a_run_needs_no_endpoint(tmp_path):
    root, calls = copy_fixture("ledger", tmp_path), tmp_path / "calls"
    model = shlex.join([sys.executable, "-c", STUDENT_AS_A_COMMAND, str(calls)])
    answer = LEDGER / "src/ledger/money.py"
    arguments = [
        *("run", "--sandbox", best_backend(), "--no-measured", "--tests", 1, "--focus", ALLOCATE),
        *("--model", "student", "--model-command", f"PYTHONPATH={ROOT / 'tests'} {model}"),
        *("--agent-command", f"cp {answer} src/ledger/", "--agent-mount", answer),
    ]
    result = synth(root, *arguments)

    (trajectory,) = Store.of(root).records(TRAJECTORIES).all()
    assert trajectory.resolved
    assert "had the network" in result.stdout
    assert {skill["kind"] for skill in learned(root)} == {"global", "local"}
    stages = calls.read_text().split()
    assert {"rewrite", "issue", "distill", "verify"} <= set(stages)

    synth(root, *arguments)
    assert calls.read_text().split() == stages
