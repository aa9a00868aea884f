"""`eval` as a user runs it, against a scripted endpoint."""

import json
import shutil
from types import SimpleNamespace

import pytest

from pytest_skillforge.base.store import Store
from pytest_skillforge.evaluate.plan import Folders
from pytest_skillforge.evaluate.records import EVALUATIONS
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.sandbox.bwrap import bwrap_problem
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.skills.skill import Skill
from support import git, synth, write_files
from support.history import FUTURE, STATEMENTS, commit, shop_with_history, solver
from support.model_server import error, model_server

LOOK_EVERYWHERE = "cat shop/prices.py; grep -rIh . . | grep -E 'MARK|hidden'; git log -p --all"
PRICES = ("--price-input", "1", "--price-output", "4")


def has_skills(request):
    return "from SkillForge" in request.text


def evaluate(root, server, *arguments, **options):
    endpoint = ("--model", "solver", "--base-url", server.url, "--sandbox", "local")
    return synth(root, "eval", *endpoint, *arguments, **options)


def result_of(root, server, *arguments):
    return json.loads(evaluate(root, server, "--json", *arguments).stdout)


def repairs(server):
    return [request for request in server.requests if request.stage == "repair"]


def plant(store, root, text, commit, name="planted", kinds=("global", "local")):
    kept = {"commit": commit, "pinned": True}
    entities = {"global": "shop/prices.py::label", "local": "shop/prices.py::discounted"}
    skills = [
        Skill(f"{name}-{kind}", kind, EntityId(entities[kind]), text, "measured", **kept)
        for kind in kinds
    ]
    SkillLibrary(store, root).save(skills)


@pytest.fixture
def shop(tmp_path):
    commits = shop_with_history(tmp_path / "shop")
    return tmp_path / "shop", commits, ("--split", commits["split"], "--arm", "measured")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """An agent that needs skills to succeed, in a repository full of things to leak."""
    root = tmp_path_factory.mktemp("evaluation") / "shop"
    commits = shop_with_history(root)
    practice = Folders(root).practice(commits["split"], None)
    plant(practice, root, "FUTURE_SKILL_MARK: pad the price label cents.", commits["label"])
    # The shop is too plain to earn a measured skill.
    plant(practice, root, "Mind the cents.", commits["split"], "early", kinds=["local"])
    plant(Store.of(root), root, "OWN_SKILL_MARK: pad the price label cents.", commits["split"])
    write_files(root, {"shop/draft.py": "UNCOMMITTED_MARK = 1\n"})
    status = git(root, "status", "--porcelain")
    arguments = ("--split", commits["split"], "--arm", "measured", *PRICES)
    with model_server(solver(LOOK_EVERYWHERE, has_skills)) as server:
        finished = evaluate(root, server, *arguments)
    [evaluation] = Store.of(root).records(EVALUATIONS).all()
    return SimpleNamespace(**locals())


def test_the_tasks_are_the_later_commits_whose_tests_fail_before_and_pass_after(run):
    assert run.evaluation.tasks == (run.commits["discounted"][:12], run.commits["label"][:12])
    assert "-2  does not change both source and tests" in run.finished.stdout
    assert "-1  no test fails before the fix and passes after it" in run.finished.stdout


def test_the_figures_follow_what_the_agent_did(run):
    none, measured = run.evaluation.arms
    assert (none.resolved, none.files_changed, none.skills, none.skills_shown) == (0, 0, 0, 0)
    assert (measured.resolved, measured.files_changed, measured.unrelated_edits) == (2, 1, 0)
    assert measured.steps == none.steps + 1 and measured.skills_shown >= 1
    assert measured.cost.usd > none.cost.usd > 0 and measured.practice.tokens == 0


def test_two_tasks_are_inconclusive_and_it_says_how_many_it_would_take(run):
    [comparison] = run.evaluation.comparisons
    assert (comparison.better, comparison.worse, comparison.p_value) == (2, 0, 0.5)
    assert "measured against none: inconclusive" in run.finished.stdout
    assert f"would take about {comparison.tasks_needed} tasks" in run.finished.stdout


def test_nothing_from_the_future_reaches_the_agent(run):
    seen = "\n".join(request.text for request in repairs(run.server))
    assert "def discounted" in seen
    for mark in (*FUTURE, "FUTURE_SKILL_MARK", "OWN_SKILL_MARK", "UNCOMMITTED_MARK"):
        assert mark not in seen
    assert not any("SUBJECT_MARK" in request.text for request in run.server.requests)


def test_one_attempt_at_each_task_gets_pointers_and_its_control_none(run):
    pointed = {it.job for it in repairs(run.server) if "Code that may bear on" in it.text}
    assert len(pointed) == len(run.evaluation.tasks)


def test_excluded_skills_are_counted(run):
    assert run.evaluation.excluded_skills == {
        "not from an ancestor of the task's base": 2,
        "in the repository's own skills/": 2,
    }
    assert "Skills excluded: 2 not from an ancestor" in run.finished.stdout


def test_each_attempt_is_a_job_of_its_own_with_the_same_statement_in_both_arms(run):
    openings = [request for request in repairs(run.server) if request.turn == 0]
    assert len({request.job for request in openings}) == 4
    for statement in STATEMENTS.values():
        arms = [has_skills(request) for request in openings if statement in request.text]
        assert sorted(arms) == [False, True]


def test_the_checkout_and_the_users_skills_are_left_alone(run):
    assert git(run.root, "status", "--porcelain") == run.status
    assert len(SkillLibrary(Store.of(run.root), run.root).skills()) == 2


def test_status_shows_what_the_evaluation_spent_apart_from_practice(run):
    status = json.loads(synth(run.root, "status", "--json").stdout)
    assert status["spending"] == {}
    assert sum(it["new"] for it in status["eval_spending"].values()) == len(run.server.requests)
    assert status["eval_spending"]["repair"]["cost"] > 0
    assert "\neval " in synth(run.root, "status").stdout


def test_running_again_pays_for_nothing_and_gives_the_same_figures(run):
    with model_server(solver()) as server:
        again = result_of(run.root, server, *run.arguments)
    assert server.requests == []
    assert again["id"] == run.evaluation.id
    assert [arm["resolved"] for arm in again["arms"]] == [0, 2]


def test_retrieval_needs_no_model_and_prints_one_object(run):
    arguments = ("--retrieval-only", "--split", run.commits["split"], "--sandbox", "local")
    result = json.loads(synth(run.root, "eval", *arguments, "--json").stdout)
    assert (result["tasks"], result["reachable"]) == (3, 1)
    # No search can find the function of the commit called "Tidy up".
    assert 0 < result["hit_at_5"] < 1 and 0 < result["baseline_hit_at_5"] < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "--split REV|DATE, --tasks FILE or --held-out"),
        (("--split", "HEAD"), "needs a model"),
        (("--task", "tasks.jsonl"), "use --tasks"),
        (("--retrieval-only", "--split", "HEAD", "--repeats", "2"), "--repeats cannot be used"),
        (("--split", "HEAD", "--dry-run"), "git rev-parse"),
        (("--split", "HEAD", "--base", "HEAD"), "--base cannot be used"),
        (("--tasks", __file__, "--dry-run", "--python-for", "4.0"), "takes VERSION=PATH"),
        (("--tasks", __file__, "--dry-run", "--python-for", "4=no/such"), "Cannot run"),
        (("--held-out", "--dry-run", "--arm=map", "--agent-command=true"), "the built-in agent"),
        (("--held-out", "--dry-run", "--arm", "measured", "--no-measured"), "would have no skills"),
    ],
)
def test_a_request_that_cannot_work_is_refused_at_once(tmp_path, arguments, message):
    refused = synth(tmp_path, "eval", "--repo", tmp_path, *arguments, check=False)
    assert refused.returncode and message in refused.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_dry_run_lists_the_tasks_and_sends_nothing(shop):
    root, commits, _ = shop
    with model_server(solver()) as server:
        arguments = ("--split", commits["split"], "--dry-run", "--repeats", "3", *PRICES)
        shown = evaluate(root, server, *arguments, "--max-tasks", "1").stdout
    assert server.requests == []
    assert commits["discounted"][:12] in shown and commits["label"][:12] not in shown
    assert "Attempts:   6 to make, of 6" in shown and "Estimate:   $0.69" in shown
    assert "Features to practise" in shown


@pytest.mark.slow
def test_in_a_sandbox_the_checkout_and_the_evaluations_store_are_out_of_reach(shop):
    if problem := bwrap_problem():
        pytest.skip(f"bubblewrap cannot be used: {problem}")
    root, _, arguments = shop
    look = f"grep -rahoE '[A-Z_]+MAR[K]|test_hidde[n]_|def label' {root} $PYTHONPYCACHEPREFIX"
    with model_server(solver(f"{look}; git -C {root} log -p")) as server:
        result = result_of(root, server, *arguments, "--sandbox", "bwrap")
    seen = "\n".join(request.text for request in repairs(server))
    assert "\ndef label\n" in seen and not any(mark in seen for mark in FUTURE)
    assert [arm["resolved"] for arm in result["arms"]] == [2, 2]
    assert result["caveats"] == [
        "No skill was shown in the arm measured, "
        "so any difference is due to pointers or to chance.",
        "The model resolved every task unaided, so only harder ones can show a higher rate.",
    ]


@pytest.mark.slow
def test_an_a_a_run_finds_nothing(shop):
    root, commits, _ = shop

    def by_luck(request):
        return int(request.job[-1], 16) % 2

    with model_server(solver(solves=by_luck)) as server:
        arguments = ("--split", commits["split"], "--arm", "none-again", "--repeats", "4")
        result = result_of(root, server, *arguments)
    openings = [request for request in repairs(server) if request.turn == 0]
    assert len({request.job for request in openings}) == 16
    assert len({request.text for request in openings}) == 2
    assert sum(arm["resolved"] for arm in result["arms"]) == sum(map(by_luck, openings))
    assert result["comparisons"][0]["finding"] == "inconclusive"


@pytest.mark.slow
def test_a_budget_holds_and_the_next_run_pays_only_for_the_rest(shop):
    root, _, arguments = shop
    with model_server(solver()) as server:
        stopped = evaluate(root, server, *arguments, "--budget-tokens", "3500", "--requests", "1")
        assert "the budget is spent" in stopped.stdout
        assert 0 < sum(len(request.text) // 4 for request in server.requests) <= 3500
        result = result_of(root, server, *arguments)
    assert [arm["resolved"] for arm in result["arms"]] == [2, 2]
    asked = [(request.job, request.turn) for request in server.requests]
    assert len(asked) == len(set(asked))


@pytest.mark.slow
def test_a_task_counts_only_once_every_arm_has_finished_it(shop):
    root, commits, arguments = shop

    def failing(request):
        is_unlucky = STATEMENTS["label"] in request.text and has_skills(request)
        return error(500) if is_unlucky else solver()(request)

    with model_server(failing) as server:
        partial = result_of(root, server, *arguments, "--retries", "0")
    assert partial["tasks"] == [commits["discounted"][:12]]
    assert [arm["attempts"] for arm in partial["arms"]] == [1, 1]
    assert "Only 1 of 2 tasks" in partial["caveats"][0]
    with model_server(solver()) as server:
        assert len(result_of(root, server, *arguments)["tasks"]) == 2
    assert len({request.job for request in server.requests}) == 1
    assert len(list(Store.of(root).records(EVALUATIONS).all())) == 1


@pytest.mark.slow
def test_the_users_issue_text_is_the_statement(shop, tmp_path):
    root, commits, arguments = shop
    text = f"{STATEMENTS['label']} REPORTER_MARK"
    texts = write_files(tmp_path / "texts", {f"{commits['label'][:8]}.md": text})
    with model_server(solver()) as server:
        evaluate(root, server, *arguments, "--statements", texts)
    assert [request.stage for request in server.requests].count("issue") == 1
    assert sum(text in request.text for request in repairs(server) if request.turn == 0) == 2


@pytest.mark.slow
def test_the_tasks_of_one_evaluation_serve_as_a_task_file(run, tmp_path):
    written = Folders(run.root).results(run.evaluation.id) / "tasks.jsonl"
    capped, padded = map(json.loads, written.read_text().splitlines())
    strays = [
        capped | {"instance_id": "elsewhere", "base_commit": "f" * 40},
        capped | {"instance_id": "misfit", "patch": padded["patch"].replace("cents", "pence")},
        capped | {"instance_id": "solved", "FAIL_TO_PASS": ["tests/test_prices.py::test_label"]},
    ]
    capped["PASS_TO_PASS"] = ["tests/test_prices.py::test_long_gone"]
    tasks = tmp_path / "tasks.jsonl"
    tasks.write_text("\n".join(map(json.dumps, [*strays, capped, padded])))
    root = shutil.copytree(run.root, tmp_path / "shop", ignore=shutil.ignore_patterns("eval"))
    with model_server(solver(solves=has_skills)) as server:
        shown = evaluate(root, server, "--tasks", tasks, "--arm", "measured").stdout
    assert f"2 tasks from a file, skills from {run.commits['leftovers'][:12]}" in shown
    assert "Tasks: 2 better, 0 worse" in shown
    assert "test_long_gone" in shown
    for reason in ("not in this repository", "its patch does not apply", "no test fails before"):
        assert reason in shown
    assert {request.stage for request in server.requests} == {"repair"}


@pytest.mark.slow
def test_a_fix_that_changes_only_expected_data_is_a_task_with_that_data_as_evidence(shop):
    root, _, _ = shop
    golden = "from shop.later import word\n\ndef test_golden():\n"
    golden += "    if word() != open('tests/golden.txt').read():\n        raise ValueError\n"
    before = {"shop/later.py": "def word():\n    return 'old'\n", "tests/golden.txt": "old"}
    split = commit(root, "Add a golden test", before | {"tests/test_golden.py": golden})
    commit(root, "Fix", {path: text.replace("old", "NEW_WORD") for path, text in before.items()})
    with model_server(solver()) as server:
        result = result_of(root, server, "--split", split, "--arm", "none-again")
    assert len(result["tasks"]) == 1 and result["arms"][0]["resolved"] == 0
    assert "+NEW_WORD" in server.requests[0].text


@pytest.mark.slow
def test_no_usable_task_is_an_error_with_the_funnel(shop):
    root, commits, _ = shop
    with model_server(solver()) as server:
        refused = evaluate(root, server, "--split", commits["label"], check=False)
    assert refused.returncode == 1 and "Choose an earlier --split" in refused.stderr
    assert "does not change both source and tests" in refused.stdout


@pytest.mark.slow
def test_refused_practice_still_gives_a_result_and_says_so(shop):
    root, commits, _ = shop

    def filtering(request):
        refused = request.stage in ("select", "rewrite")
        return error(400, "Filtered.", code="content_filter") if refused else solver()(request)

    arguments = ("--split", commits["split"], "--tests=1", "--max-tasks=1")
    with model_server(filtering) as server:
        assert "refused by the endpoint" in evaluate(root, server, *arguments).stdout
        assert result_of(root, server, *arguments)["tasks"]


@pytest.mark.slow
def test_failed_requests_that_leave_no_result_are_an_error(shop):
    root, _, arguments = shop
    with model_server(lambda _: error(500)) as server:
        failed = evaluate(root, server, *arguments, "--retries=0", check=False)
    assert (failed.returncode, "no result" in failed.stderr) == (1, True)
