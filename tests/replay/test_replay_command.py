"""Replaying past fixes as a user does it."""

import json
import shutil
import subprocess
import sys

import pytest

from support import NO_PLUGINS, clean_environment, git, synth
from support.model_server import model_server
from support.past_fixes import TODAY, practiser, shop_with_past_fixes
from support.student import asked, listed, practise

LOCAL = ("--sandbox", "local")
ONLY_REPLAY = ("--no-rewrite", "--no-measured")


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    root = tmp_path_factory.mktemp("replay") / "shop"
    commits = shop_with_past_fixes(root)
    return root, commits, synth(root, "synth", "--replay", *LOCAL)


@pytest.fixture
def root(replayed, tmp_path):
    return shutil.copytree(replayed[0], tmp_path / "shop")


def failing(root):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-rf", "-p", "no:cacheprovider"]
    result = subprocess.run(
        command, cwd=root, env=clean_environment(**NO_PLUGINS), capture_output=True, text=True
    )
    return [line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAILED")]


def test_a_fix_is_undone_after_a_move_a_rename_and_new_formatting(replayed, root):
    _, commits, result = replayed
    (issue,) = listed(root, "issues")
    assert (issue["origin"], issue["model"]) == ("history", None)
    assert (issue["fix_commit"], issue["base_commit"]) == (commits["padding"], commits["tidy"])
    assert issue["entities"] == ["shop/money.py::format_price"]
    assert issue["PASS_TO_PASS"] == ["tests/test_prices.py::test_plain"]
    assert (
        "test_padding():\n    assert label(105).startswith('1.05')\n`" in issue["problem_statement"]
    )
    assert "MARK" not in issue["problem_statement"]
    for reason in ("not described as a bug fix", "later work changed", "With --model"):
        assert reason in result.stdout

    def apply(patch):
        subprocess.run(["git", "apply"], cwd=root, input=patch, text=True, check=True)

    apply(issue["bug_patch"])
    assert failing(root) == issue["FAIL_TO_PASS"] == ["tests/test_prices.py::test_padding"]
    apply(issue["patch"])
    assert git(root, "diff") == ""


def test_a_shallow_clone_and_an_archive_are_told_so_before_any_test_runs(replayed, tmp_path):
    git(tmp_path, "clone", "--quiet", "--depth=1", replayed[0].as_uri(), "clone")
    clone = tmp_path / "clone"
    result = synth(clone, "synth", "--replay", check=False)
    assert result.returncode == 1
    assert "git fetch --unshallow" in result.stderr
    shutil.rmtree(clone / ".git")
    assert "no git history" in synth(clone, "synth", "--replay", check=False).stderr
    assert not (clone / ".skillforge").exists()


@pytest.mark.slow
def test_any_model_learns_from_an_issue_and_none_can_look_up_the_answer(replayed, root):
    for model in ("first", "second"):
        with model_server(practiser) as server:
            practise(root, server, "--fixes", "1", command="repair", model=model)
            practise(root, server, command="distill", model=model)
        assert len(asked(server, "issue")) == (model == "first")
        seen = [it.text for it in (*asked(server, "issue"), *asked(server, "repair"))]
        assert "comes out wrong" in seen[-1]
        observed = asked(server, "repair")[1].messages[-1]["content"]
        for secret in ("SUBJECT_MARK", "CHANGELOG_MARK", "COMMENT_MARK"):
            assert secret not in seen[0] + observed
    skills = [(it["origin"], it["model"], it["verified"]) for it in listed(root, "skills")]
    assert skills == [("history", "first", True), ("history", "second", True)]
    (issue,) = listed(root, "issues")
    assert synth(root, "show", issue["instance_id"]).stdout.count("resolved) by") == 2
    assert json.loads(synth(root, "status", "--json").stdout)["skills"]["history"] == 2
    synth(root, "report")
    assert replayed[1]["padding"][:12] in (root / ".skillforge/report.html").read_text()


@pytest.mark.slow
def test_a_model_undoes_what_has_drifted_within_the_budget_and_is_paid_once(replayed, root):
    with model_server(practiser) as server:
        shown = practise(root, server, *ONLY_REPLAY, "--dry-run").stdout
        stopped = practise(root, server, *ONLY_REPLAY, "--budget-tokens", "10").stdout
        assert server.requests == []
        for text in ("Pad the cents", "Fix negative prices", "shop/money.py", "shop/prices.py"):
            assert text in shown
        assert "the budget is spent" in stopped
        result = practise(root, server, *ONLY_REPLAY)
        paid = len(server.requests)
        again = practise(root, server, *ONLY_REPLAY)
    assert "2  resolved" in result.stdout
    assert len(server.requests) == paid
    assert "Testing undone fixes" not in again.stderr
    assert not asked(server, "select")
    (cap,) = (it for it in listed(root, "issues") if it["fix_commit"] == replayed[1]["cap"])
    assert cap["FAIL_TO_PASS"] == ["tests/test_prices.py::test_cap"]
    assert "+    share = percent / 100\n" in cap["bug_patch"]


@pytest.mark.slow
def test_an_issue_is_made_again_after_its_code_changes_unless_it_was_rejected(root):
    (root / "shop/money.py").write_text(TODAY.replace("cents // 100", "int(cents / 100)"))
    synth(root, "synth", "--replay", *LOCAL)
    (issue,) = listed(root, "issues")
    assert "int(cents / 100)" in issue["bug_patch"]
    synth(root, "issues", "--reject", issue["instance_id"])
    (root / "shop/money.py").write_text(TODAY)
    synth(root, "synth", "--replay", *LOCAL)
    assert listed(root, "issues") == []


@pytest.mark.slow
def test_a_focus_finds_the_fixes_of_its_code_under_an_earlier_path(root):
    shutil.rmtree(root / ".skillforge/issues")
    result = synth(root, "synth", "--replay", *LOCAL, "--focus", "shop/money.py::doubled")
    assert "outside --focus" in result.stdout
    assert listed(root, "issues") == []
    synth(root, "synth", "--replay", *LOCAL, "--focus", "tests/test_prices.py::test_padding")
    assert len(listed(root, "issues")) == 1


@pytest.mark.slow
def test_an_evaluation_replays_no_fix_from_after_its_split(replayed, root):
    def answer(request):
        return practiser(request) if request.stage != "repair" else "```bash\necho SUBMIT\n```"

    split = ("--split", replayed[1]["cap"], "--arm", "history", "--max-tasks", "1")
    with model_server(answer) as server:
        practise(root, server, *split, *ONLY_REPLAY, command="eval")
    stored = root.glob(".skillforge/eval/*/issues/*.json")
    fixes = [json.loads(it.read_text())["record"]["past_fix"]["commit"] for it in stored]
    assert fixes == [replayed[1]["cap"]]
