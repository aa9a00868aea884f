"""The synth and distill stages with models that behave in different ways."""

import json
import re
import shutil

import pytest

from support import copy_fixture, synth, write_files
from support.model_server import SUBMIT, cut_off, error, in_turn, model_server, shell
from support.student import (
    ALLOCATE,
    FORMAT,
    LEDGER,
    LESSON,
    MISTAKES,
    Student,
    asked,
    fenced,
    gaps_in,
    learned,
    listed,
    practise,
    true_code,
)

ONE = ("--focus", ALLOCATE, "--no-measured")


@pytest.fixture
def root(tmp_path):
    return copy_fixture("ledger", tmp_path)


def run(root, student, *arguments, **options):
    with model_server(student) as server:
        return practise(root, server, *arguments, **options), server


def test_a_dry_run_sends_nothing_and_shows_what_the_real_run_sends(root):
    prices = ("--price-input", "1", "--price-output", "4")
    result, server = run(root, Student(), "--dry-run", "--tests", "2", *prices)
    assert server.requests == []
    assert server.url in result.stdout
    assert "Cost:     $0.0" in result.stdout
    _, server = run(root, Student(), "--tests", "2", "--no-measured", command="synth")
    for request in asked(server, "rewrite"):
        assert all(entity in result.stdout for entity in gaps_in(request))


def test_a_bad_key_stops_the_run_before_any_probe(root):
    result, server = run(root, lambda _: error(401, "Incorrect API key"), check=False)
    assert result.returncode == 1
    assert len(server.requests) == 1
    assert "key" in result.stderr
    assert "Probing" not in result.stderr


def test_unusable_replies_are_counted_and_make_no_issue(root):
    replies = in_turn("```python\ndef allocate(:\n```", cut_off("def"), fenced("pass"))
    student = Student(select=lambda _: "no idea", rewrite=replies)
    result, server = run(root, student, *ONE)
    assert len(asked(server, "rewrite")) == 3
    for reason in ("syntax error", "cut-off reply", "placeholder", "the ranking decided"):
        assert reason in result.stdout
    assert listed(root, "issues") == []


@pytest.mark.slow
def test_a_guessed_name_and_an_endless_loop_are_no_mistakes(root):
    guess, loop = fenced("return _split(amount, weights)"), fenced("while True:\n    pass")
    student = Student(rewrite=in_turn(guess, loop, fenced(MISTAKES[ALLOCATE])))
    result, server = run(root, student, *ONE, command="synth")
    assert "_split" in asked(server, "rewrite")[1].messages[-1]["content"]
    assert "guessed a name" in result.stdout
    assert "timeout" in result.stdout
    assert "shares[-1]" in listed(root, "issues")[0]["bug_patch"]


def test_a_right_answer_leads_to_the_functions_nearby(root):
    def reworded(request):
        code = map(true_code, gaps_in(request))
        return "\n".join(fenced(re.sub(r"\bshares?\b", r"\g<0>_of", it)) for it in code)

    result, server = run(root, Student(rewrite=reworded), *ONE, command="synth")
    first, second = asked(server, "rewrite")
    assert not set(gaps_in(first)) & set(gaps_in(second))
    assert "Split an amount in proportion" in first.text
    assert first.job == second.job
    assert "rewrites at context level 3: 0 broke tests" in result.stdout


@pytest.mark.slow
def test_recall_stops_the_spending_and_a_probe_gives_the_issue(root):
    student = Student(rewrite=Student(mistakes={}).rewrite)
    result, server = run(root, student, "--focus", ALLOCATE)
    assert len(asked(server, "rewrite")) == 1
    assert "already knows" in result.stdout
    (issue,) = listed(root, "issues")
    assert issue["origin"] == "probe"
    assert issue["FAIL_TO_PASS"]
    assert learned(root)


@pytest.mark.slow
def test_features_are_spread_over_the_code(root):
    _, server = run(root, Student(), "--tests", "4", "--no-measured", command="synth")
    first_level = {request.job: gaps_in(request)[0] for request in asked(server, "rewrite")[::-1]}
    assert len(set(first_level.values())) == 4
    assert len({entity.partition("::")[0] for entity in first_level.values()}) >= 3


def test_a_focus_that_names_nothing_is_an_error(root):
    result, _ = run(root, Student(), "--focus", "src/nowhere.py", check=False)
    assert result.returncode == 1
    assert "--focus src/nowhere.py" in result.stderr


@pytest.mark.slow
def test_a_rejected_issue_is_not_repaired_and_another_survives_an_edit_nearby(root):
    run(root, Student(), *ONE, "--focus", FORMAT, command="synth")
    issues = {issue["entities"][0]: issue["instance_id"] for issue in listed(root, "issues")}
    synth(root, "issues", "--reject", issues[FORMAT])
    money = root / "src/ledger/money.py"
    money.write_text("# A new first line.\n" + money.read_text())
    result, server = run(root, Student(), command="repair")
    assert {request.job for request in server.requests} == {f"repair-{issues[ALLOCATE]}"}
    assert "rejected by a person" in result.stdout
    assert "1  resolved" in result.stdout
    assert len(listed(root, "issues")) == len(listed(root, "issues", "--all")) - 1 == 1


@pytest.mark.slow
def test_a_failed_repair_teaches_too_and_bad_skills_are_refused(root):
    def distill(request):
        assert "did not resolve" in request.text
        reply = json.loads(Student().distill(request))
        reply["global_skills"].append({"entity": "src/no.py::f", "role": "r", "playbook": "p"})
        reply["local_skills"][0]["lesson"] = true_code(ALLOCATE)
        return json.dumps(reply)

    result, _ = run(root, Student(repair=lambda _: SUBMIT, distill=distill), *ONE)
    assert [(it["kind"], it["entity"]) for it in learned(root)] == [("global", ALLOCATE)]
    assert "entity that does not exist" in result.stdout
    assert "more than one line" in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize(("revision", "verified"), [(LESSON, True), ("Still vague.", False)])
def test_a_lesson_that_fails_gets_one_revision(root, revision, verified):
    def distill(request):
        if request.job.startswith("revise"):
            return json.dumps({"when": "changing amounts", "lesson": revision})
        return Student().distill(request).replace(LESSON, "Be careful.")

    run(root, Student(distill=distill), *ONE)
    _, server = run(root, Student(distill=distill), "--verify-pairs", "3", command="distill")
    (lesson,) = [skill for skill in learned(root) if skill["kind"] == "local"]
    assert revision in lesson["text"]
    assert lesson["verified"] is verified
    assert lesson["proof"] == {"pairs": 3, "passed_with": 3 * verified, "passed_without": 0}
    assert [request.stage for request in server.requests] == ["verify"] * (4 if verified else 2)


@pytest.mark.slow
def test_a_lesson_that_the_control_does_not_need_is_unverified(root):
    run(root, Student(verify=Student(mistakes={}).rewrite), *ONE)
    assert not any(skill["verified"] for skill in learned(root))


@pytest.mark.slow
def test_a_spent_budget_ends_cleanly_and_the_next_run_carries_on(root):
    result, first = run(root, Student(), *ONE, "--budget-tokens", "3000", "--reply-tokens", "500")
    assert "budget is spent" in result.stdout
    assert first.requests
    assert not learned(root)
    _, second = run(root, Student(), *ONE)
    assert learned(root)
    bought = [(request.job, request.text) for request in first.requests + second.requests]
    assert len(set(bought)) == len(bought)


@pytest.mark.slow
def test_a_second_model_reuses_trace_and_probes_and_keeps_the_first_models_skills(root):
    run(root, Student(), "--focus", ALLOCATE)
    result, _ = run(root, Student(), "--focus", ALLOCATE, model="another")
    assert "Tracing" not in result.stderr
    assert "Probing" not in result.stderr
    assert sorted(skill["model"] for skill in learned(root)) == ["another"] * 2 + ["student"] * 2


@pytest.mark.slow
def test_refresh_practises_only_what_changed_and_retires_what_is_gone(root):
    run(root, Student(), "--focus", ALLOCATE, "--focus", FORMAT)
    money = root / "src/ledger/money.py"
    money.write_text(
        money.read_text().replace(
            "    if amount < 0:\n        return f", "    if 0 > amount:\n        return f"
        )
    )
    assert {it["freshness"] for it in learned(root) if it["entity"] == FORMAT} == {"drifted"}
    result, server = run(root, Student(), command="refresh")
    assert "Estimate:" in result.stderr
    assert ALLOCATE not in {it for request in asked(server, "rewrite") for it in gaps_in(request)}
    skills = [skill for skill in learned(root) if skill["entity"] == FORMAT]
    assert [(it["freshness"], len(it["issues"])) for it in skills] == [("fresh", 2)] * 2

    money.write_text(
        money.read_text().partition("def allocate")[0] + "def allocate(n, w):\n    return [n]\n"
    )
    assert synth(root, "status", "--check", "--max-stale", "0", check=False).returncode == 1
    synth(root, "refresh", "--sandbox", "local")
    synth(root, "status", "--check", "--max-stale", "0")
    assert ALLOCATE not in {skill["entity"] for skill in learned(root)}

    shutil.copy(LEDGER / "src/ledger/money.py", money)
    synth(root, "refresh", "--sandbox", "local", "--no-measured")
    returned = [skill for skill in learned(root) if skill["entity"] == ALLOCATE]
    assert [skill["verified"] for skill in returned] == [False, True]


@pytest.mark.slow
def test_a_deleted_lesson_stays_away_until_its_line_is_removed(root):
    run(root, Student(), *ONE)
    before = learned(root)
    synth(root, "skills", "--delete", before[1]["id"])
    run(root, Student(), *ONE)
    assert learned(root) == before[:1]
    register = root / f".skillforge/skills/.written/{before[1]['entity'].partition('::')[0]}.txt"
    register.write_text(re.sub(f"{before[1]['id']}.*\n", "", register.read_text()))
    _, server = run(root, Student(), *ONE)
    assert (learned(root), server.requests) == (before, [])


@pytest.mark.slow
def test_refresh_buys_nothing_for_a_new_name(root):
    run(root, Student(), "--focus", FORMAT)
    for file in root.rglob("*.py"):
        file.write_text(file.read_text().replace("format_amount", "show_amount"))
    result, server = run(root, Student(), command="refresh")
    assert "(1 more are done)" in result.stderr
    assert server.requests == []


@pytest.mark.slow
def test_an_estimate_counts_issues_that_wait_for_repair(root):
    run(root, Student(), *ONE, command="synth")
    result, _ = run(root, Student(), *ONE, "--dry-run")
    assert "not yet repaired or distilled: 1" in result.stdout
    assert "Estimate: 0 " not in result.stdout


@pytest.mark.slow
def test_shrinking_never_makes_a_failure_that_the_model_did_not(root):
    # Without its first line, the rewrite would fail its own test alike, and others by NameError.
    mistake = """
        def allocate(amount, weights):
            size = -amount
            if amount < 0:
                return [-share for share in allocate(-amount, weights)]
            shares = [amount * weight // sum(weights) for weight in weights]
            shares[-1] += amount - sum(shares) if max(weights) > 1 else -size - sum(shares)
            return shares
    """
    run(root, Student({ALLOCATE: mistake}), *ONE, command="synth")
    (issue,) = listed(root, "issues")
    assert issue["FAIL_TO_PASS"] == ["tests/test_money.py::test_a_split_loses_nothing"]
    assert "+    size = -amount" in issue["bug_patch"]


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["rewrite", "repair", "distill"])
def test_what_was_cut_off_is_asked_again_only_with_a_higher_limit(root, stage):
    result, _ = run(root, Student(**{stage: lambda _: cut_off("Let me think")}), *ONE)
    assert "raise --reply-tokens" in result.stdout
    assert run(root, Student(), *ONE)[1].requests == []
    result, server = run(root, Student(), *ONE, "--reply-tokens", "20000")
    assert asked(server, stage)
    assert not asked(server, "select")
    assert "1  resolved" in result.stdout
    assert learned(root)


@pytest.mark.slow
def test_a_lost_issue_is_filed_again_for_nothing(root):
    run(root, Student(), *ONE, command="synth")
    before = listed(root, "issues")
    shutil.rmtree(root / ".skillforge/issues")
    _, server = run(root, Student(), *ONE, command="synth")
    assert (listed(root, "issues"), server.requests) == (before, [])


@pytest.mark.slow
def test_another_name_of_the_model_does_not_repair_again(root):
    run(root, Student(), *ONE, command="synth")
    run(root, Student(), command="repair", model="openai/student")
    assert run(root, Student(), command="repair")[1].requests == []


@pytest.mark.slow
def test_a_repair_that_breaks_another_function_is_unresolved(root):
    def repair(request):
        if request.turn == 2:
            return shell("printf '\\nEXPONENTS.clear()\\n' >> src/ledger/money.py")
        return Student().repair(request)

    run(root, Student(), *ONE, command="synth")
    result, _ = run(root, Student(repair=repair), command="repair")
    assert "0  resolved" in result.stdout
    (issue,) = listed(root, "issues")
    assert "passed before now fail" in synth(root, "show", issue["instance_id"]).stdout


@pytest.mark.slow
def test_a_run_in_which_every_request_is_refused_fails(root):
    result, _ = run(root, lambda _: error(400, "No."), *ONE, check=False)
    assert result.returncode == 1
    assert "answered no request" in result.stderr


@pytest.mark.slow
def test_a_wrong_idea_of_the_data_is_a_mistake_and_no_guessed_name(root):
    run(root, Student(rewrite=lambda _: fenced("return weights.values()")), *ONE, command="synth")
    assert len(listed(root, "issues")) == 1


@pytest.mark.slow
def test_functions_of_one_statement_are_practised_where_there_are_no_others(tmp_path):
    files = {
        "pytest.ini": "[pytest]\npythonpath = .",
        "app.py": "def half(n):\n    return n // 2",
        "test_app.py": "import app\ndef test_half(): assert app.half(3) == 1",
    }
    result, _ = run(write_files(tmp_path, files), Student(), "--dry-run")
    assert "app.py::half" in result.stdout
