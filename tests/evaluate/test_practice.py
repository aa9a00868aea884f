"""Evaluations in which a scripted model practises first."""

import json

import pytest

from pytest_skillforge.evaluate.plan import Folders
from pytest_skillforge.stages.repair.records import TRAJECTORIES
from support import copy_fixture, git, synth
from support.model_server import model_server
from support.student import ALLOCATE, FORMAT, LESSON, Student, practise

pytestmark = pytest.mark.slow

FOCUS = ("--focus", ALLOCATE, "--focus", FORMAT, "--no-measured", "--no-probe-issues")


@pytest.fixture
def ledger(tmp_path):
    root = copy_fixture("ledger", tmp_path)
    git(root, "init", "--quiet")
    git(root, "add", ".")
    git(root, "commit", "--quiet", "--message", "Start")
    return root


def evaluate(root, server, *arguments):
    finished = practise(root, server, "--held-out", "--json", *FOCUS, *arguments, command="eval")
    return json.loads(finished.stdout) if finished.stdout else finished


def attempts(server):
    return [request for request in server.requests if request.job.startswith("eval-")]


def test_held_out_issues_teach_nothing_and_their_bug_is_not_marked_as_drift(ledger):
    def teach_about_both(request):
        lessons = [
            {"entity": entity, "when": "changing amounts", "lesson": LESSON}
            for entity in (ALLOCATE, FORMAT)
        ]
        return json.dumps({"global_skills": [], "local_skills": lessons})

    with model_server(Student(distill=teach_about_both)) as server:
        result = evaluate(ledger, server)
    practice = Folders(ledger).practice(result["split"], "student", held_out=True)
    practised = {it.task_id for it in practice.records(TRAJECTORIES).all()}
    assert practised and result["tasks"] and practised.isdisjoint(result["tasks"])
    assert result["source"] == "held-out" and "Weaker evidence" in result["caveats"][0]
    assert any(LESSON in request.text for request in attempts(server))
    assert not any("changed since" in request.text for request in attempts(server))
    none, full = result["arms"]
    assert none["practice"]["tokens"] == 0 and none["resolved"] == full["resolved"] > 0
    practice_requests = [it for it in server.requests if it not in attempts(server)]
    assert full["practice"]["tokens"] >= sum(len(it.text) // 4 for it in practice_requests)
    assert full["practice"]["tokens"] < sum(len(it.text) // 4 for it in server.requests)


def test_another_models_skills_come_from_its_own_practice(ledger):
    def by_model(request):
        reply = Student()(request)
        is_other = request.body["model"] == "other" and request.stage == "distill"
        return reply.replace(LESSON, f"{LESSON} OTHER_MARK") if is_other else reply

    with model_server(by_model) as server:
        result = evaluate(ledger, server, "--arm", "learned,model=other,no-local")
    assert {request.body["model"] for request in attempts(server)} == {"student"}
    taught = {request.job for request in attempts(server) if LESSON in request.text}
    by_other = {request.job for request in attempts(server) if "OTHER_MARK" in request.text}
    tasks = len(result["tasks"])
    assert (len(taught), len(by_other)) == (2 * tasks, tasks)


def test_the_listed_practice_issues_serve_as_a_task_file(ledger, tmp_path):
    tasks = tmp_path / "issues.jsonl"
    with model_server(Student()) as server:
        practise(ledger, server, "--focus", FORMAT, "--no-measured", command="synth")
        tasks.write_text(synth(ledger, "issues", "--json").stdout)
        arguments = ("--tasks", tasks, "--arm", "none-again", "--json")
        result = json.loads(practise(ledger, server, *arguments, command="eval").stdout)
    assert len(result["tasks"]) == len(tasks.read_text().splitlines())
    assert result["arms"][0]["resolve_rate"]["value"] == 1
    assert "Weaker evidence" in result["caveats"][0]


def test_no_attempt_starts_while_the_budget_has_cut_practice_short(ledger):
    with model_server(Student()) as server:
        stopped = evaluate(ledger, server, "--budget-tokens", "3000")
        assert "there is no result" in stopped.stderr
        assert server.requests and not attempts(server)
        assert evaluate(ledger, server)["tasks"]
    asked = [(request.job, request.text) for request in server.requests]
    assert len(asked) == len(set(asked))


def test_a_stored_result_still_says_that_probing_was_cut_short(ledger):
    with model_server(Student()) as server:
        results = [evaluate(ledger, server, "--measured", "--max-minutes=0") for _ in range(2)]
    for result in results:
        assert any("unprobed by --max-minutes" in caveat for caveat in result["caveats"])
