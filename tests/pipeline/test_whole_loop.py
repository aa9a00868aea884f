"""One run of every stage on the `ledger` fixture, looked at from several sides."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest

from skillforge_runtime import SkillHook
from support import copy_fixture, git, synth
from support.model_server import model_server
from support.student import (
    ALLOCATE,
    FORMAT,
    LESSON,
    STATEMENT,
    Student,
    asked,
    gaps_in,
    learned,
    listed,
    practise,
    true_code,
)

KEY = "sk-dummy-0123456789abcdefghij"
FOCUS = ("--focus", ALLOCATE, "--focus", FORMAT)


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if ".skillforge" not in path.parts}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = copy_fixture("ledger", tmp_path_factory.mktemp("loop"))
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")
    before = contents(root)
    with model_server(Student()) as server:
        result = practise(root, server, *FOCUS, env={"OPENAI_API_KEY": KEY})
    return SimpleNamespace(root=root, server=server, result=result, before=before)


def test_the_checkout_is_untouched_and_only_skills_are_left_to_commit(run):
    assert contents(run.root) == run.before
    untracked = git(run.root, "status", "--porcelain", "-uall").splitlines()
    skills = [it for it in untracked if it.startswith("?? .skillforge/skills/")]
    assert skills
    assert set(untracked) - set(skills) <= {"?? .skillforge/.gitignore"}
    stored = (path for path in (run.root / ".skillforge").rglob("*") if path.is_file())
    assert not any(KEY.encode() in path.read_bytes() for path in stored)


def test_every_stage_asks_under_its_name_and_is_on_the_bill(run):
    stages = {"select", "rewrite", "issue", "repair", "distill", "verify"}
    assert {request.stage for request in run.server.requests} == stages
    assert all(f"\n{stage} " in run.result.stdout for stage in stages)
    assert "unknown" in run.result.stdout
    assert "$0" not in run.result.stdout


def test_no_prompt_for_a_blind_rewrite_holds_the_hidden_code(run):
    for request in asked(run.server, "rewrite") + asked(run.server, "verify"):
        for entity in gaps_in(request):
            longest = max(true_code(entity).splitlines()[2:], key=len).strip()
            assert longest not in request.text
    for request in asked(run.server, "select") + asked(run.server, "issue"):
        assert "weights.index" not in request.text
    assert "weights.index" not in asked(run.server, "repair")[0].text


def test_an_issue_holds_only_the_hunk_that_matters_and_its_patches_apply(run, tmp_path):
    (issue,) = [it for it in listed(run.root, "issues") if it["entities"] == [ALLOCATE]]
    assert issue["problem_statement"] == STATEMENT
    assert issue["base_commit"] == git(run.root, "rev-parse", "HEAD").strip()
    assert issue["FAIL_TO_PASS"] == ["tests/test_money.py::test_a_split_loses_nothing"]
    assert issue["PASS_TO_PASS"]
    assert "shares[-1]" in issue["bug_patch"]
    assert "-part for part" not in issue["bug_patch"]
    copy = copy_fixture("ledger", tmp_path)
    clean = contents(copy)
    for patch, is_clean in ((issue["bug_patch"], False), (issue["patch"], True)):
        subprocess.run(["git", "apply"], input=patch, text=True, cwd=copy, check=True)
        assert (contents(copy) == clean) is is_clean


def test_lessons_are_verified_against_a_control_in_a_job_of_its_own(run):
    lessons = [skill for skill in learned(run.root) if skill["kind"] == "local"]
    assert {skill["entity"] for skill in lessons} == {ALLOCATE, FORMAT}
    assert all(skill["verified"] and skill["model"] == "student" for skill in lessons)
    assert len({request.job for request in asked(run.server, "verify")}) == 4


def test_the_hook_serves_them_to_their_model_alone_even_in_a_fresh_clone(run, tmp_path):
    clone = copy_fixture("ledger", tmp_path)
    shutil.copytree(run.root / ".skillforge" / "skills", clone / ".skillforge" / "skills")
    hook = SkillHook(clone, model="student")
    assert "Wrong figures start here" in hook.on_task("Splitting money gives wrong figures")
    assert LESSON in hook.on_command("cat src/ledger/money.py")
    assert LESSON not in SkillHook(clone, model="other").on_command("cat src/ledger/money.py")


def test_a_second_run_buys_nothing_and_changes_no_skill(run):
    before = listed(run.root, "skills")
    with model_server(Student()) as server:
        practise(run.root, server, *FOCUS)
    assert server.requests == []
    assert listed(run.root, "skills") == before


def test_show_and_status_tell_a_person_the_same(run):
    skill = learned(run.root)[0]
    assert skill["text"].splitlines()[0] in synth(run.root, "show", skill["id"]).stdout
    shown = synth(run.root, "show", skill["issues"][0]).stdout
    assert "$ cat src/ledger/money.py" in shown
    assert "submitted, resolved" in shown
    (status,) = listed(run.root, "status", "--check")
    assert status["issues"]["resolved"] == status["issues"]["total"] == 2
    assert status["skills"]["verified"] == 2
    assert "2 verified" in synth(run.root, "status").stdout
    assert synth(run.root, "show", "practice-0000", check=False).returncode == 1
