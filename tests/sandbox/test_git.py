"""Code that calls git works in a copy, and no original can be had through it."""

import pytest

from pytest_skillforge.repo import take_snapshot
from support import git, write_files
from support.lab import (
    BACKENDS,
    CALC,
    DOUBLE,
    ORIGINAL,
    TEST_CALC,
    edited,
    lab_on,
    settings_for,
    trace_with,
    verdict_of,
)

ASKS_GIT = """
import subprocess

def git(*words, **options):
    return subprocess.check_output(["git", *words], text=True, **options).strip()

VERSION = git("describe", "--dirty")
"""
TESTS = """
import os
from calc import VERSION, git

def test_checkout():
    assert VERSION == "v1.2"
    assert os.path.samefile(git("rev-parse", "--show-toplevel"), ".")
    assert git("log", "--format=%H") == git("rev-parse", "HEAD")
    assert git("status", "--porcelain") == git("diff", "HEAD") == ""
    assert git("ls-files", "-z", "calc.py", "a*", "made.py") == 'a "b".txt\\0calc.py\\0'

def test_own_repository(tmp_path):
    git("init", cwd=tmp_path)
    git("commit", "--allow-empty", "--message", "First", cwd=tmp_path)

def test_no_original():
    assert "number * 2" not in git("cat-file", "--batch-all-objects", "--batch", errors="replace")
"""
ON_THE_HOST = [it for it in BACKENDS if it != "docker"]  # an image need not have git


@pytest.fixture
def root(tmp_path):
    files = {
        "calc.py": CALC + ASKS_GIT + "import made\n",
        "made.py": "",
        ".gitignore": "made.py\n",
        'a "b".txt': "",
        "tests/test_calc.py": TEST_CALC,
        "tests/test_git.py": TESTS.replace("number * 2", 'number " + "* 2'),
    }
    root = write_files(tmp_path / "project", files)
    (root / "link").symlink_to("calc.py")
    git(root, "init", "--quiet")
    git(root, "add", ".")
    git(root, "commit", "--quiet", "--message", "First")
    git(root, "tag", "v1.2")
    git(root, "commit", "--quiet", "--allow-empty", "--message", "Second")
    return root


@pytest.mark.parametrize("backend", ON_THE_HOST)
def test_altered_code_that_calls_git_passes(root, backend):
    names = ("checkout", "own_repository", "no_original")
    tests = [DOUBLE, *(f"tests/test_git.py::test_{it}" for it in names)]
    with lab_on(root, backend) as lab:
        changes = edited(lab, "calc.py", "number * 2", "number + number")
        verdict = verdict_of(lab, changes, tests, seconds=1, fresh=True)
    assert (verdict.outcome, verdict.failures) == ("passed", ())


def test_the_trace_has_it_too(root):
    run = trace_with(root, settings_for(), "-k", "checkout or double")
    assert [it.outcome for it in run.records.results.values()] == ["passed"] * 2


def test_an_agent_sees_its_own_edit_and_nothing_from_before(root):
    with lab_on(root) as lab:
        bug = edited(lab, "calc.py", f"number * 2  # {ORIGINAL}", "number * 3")
        with lab.workspace(bug) as workspace:
            assert (
                workspace.run("git status --porcelain; git log --format=%s", 60).output == "Start\n"
            )
            every_object = workspace.run("git cat-file --batch-all-objects --batch", 60).output
            assert "number * 3" in every_object and ORIGINAL not in every_object
            diff = workspace.run("echo '# mine' >> calc.py; git diff; git commit -qam Mine", 60)
            assert (diff.exit_code, "+# mine" in diff.output) == (0, True)
            assert list(workspace.changes()) == ["calc.py"]


def test_a_later_tag_is_not_used_for_an_earlier_revision(root):
    git(root, "tag", "v2")
    with take_snapshot(root, revision="HEAD~1") as snapshot:
        assert snapshot.tag == "v1.2"
