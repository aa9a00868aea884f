import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.evaluate.later_fixes import later_fixes
from pytest_skillforge.evaluate.statements import read_issue_texts
from pytest_skillforge.repo.changed_entities import changed_entities
from pytest_skillforge.repo.history import changes_between, later_commits, resolve_split
from support import git, write_files
from support.history import commit, shop_with_history


def is_test(path):
    return "tests/" in path


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("history") / "shop"
    return root, shop_with_history(root)


@pytest.fixture
def empty(tmp_path):
    git(tmp_path, "init", "--quiet", "--initial-branch=main")
    return tmp_path


def test_a_later_fix_has_its_subject_changelog_and_functions(shop):
    root, commits = shop
    capped, tidied, padded = later_fixes(root, commits["split"], is_test, (".py",))
    assert capped.commit == commits["discounted"]
    assert capped.query.splitlines() == [
        "SUBJECT_MARK Cap the discount percent",
        "- A discount no longer makes a price negative.",
    ]
    assert capped.functions == {"shop/prices.py::discounted"}
    assert tidied.functions == padded.functions == {"shop/prices.py::label"}


def test_only_fixes_of_one_to_four_functions_of_the_split_count(empty):
    def functions(*values):
        return "".join(f"def f{at}():\n    return {it}\n" for at, it in enumerate(values))

    split = commit(empty, "Start", {"a.py": functions(0, 0, 0, 0, 0)})
    for subject, values in {
        "five": (1, 1, 1, 1, 1),
        "four": (2, 2, 2, 2, 1),
        "new": (2, 2, 2, 2, 1, 0),
        "newer than the split": (2, 2, 2, 2, 1, 1),
    }.items():
        commit(empty, subject, {"a.py": functions(*values), "tests/test_a.py": f"# {subject}"})
    commit(empty, "no test that runs", {"a.py": functions(4, 2, 2, 2, 1, 2), "tests/a.js": ""})
    commit(empty, "no test", {"a.py": functions(3, 2, 2, 2, 1, 2)})
    assert [fix.query for fix in later_fixes(empty, split, is_test, (".py",))] == ["four"]


def test_a_project_in_a_subfolder_sees_its_own_files_under_any_name(empty):
    split = commit(empty, "Start", {"app/a.py": "a = 1\n", "app/gone.py": "", "other.py": ""})
    git(empty, "commit", "--quiet", "--allow-empty", "--allow-empty-message", "--message=")
    git(empty, "rm", "--quiet", "app/gone.py")
    last = commit(empty, "Both", {"app/a.py": "a = 2\n", "app/é b.py": "b\n", "other.py": "c\n"})
    changes = {"a.py": b"a = 2\n", "é b.py": b"b\n", "gone.py": None}
    assert changes_between(empty / "app", split, last) == changes
    assert later_commits(empty / "app", split)[-1].files.keys() == changes.keys()
    assert [it.subject for it in later_commits(empty, split)] == ["", "Both"]


def test_a_date_means_the_last_commit_before_it(empty, monkeypatch):
    made = {}
    for day in ("2021-05-31", "2021-06-01", "2021-07-10"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00Z")
        made[day] = commit(empty, day, {"a.txt": day})
    git(empty, "tag", "v1", "HEAD~1")
    assert resolve_split(empty, "2021-06") == made["2021-05-31"]
    assert resolve_split(empty, "2021-06-01T13:00") == made["2021-06-01"]
    assert resolve_split(empty, "2021-07-10") == resolve_split(empty, "v1") == made["2021-06-01"]
    with pytest.raises(SkillForgeError, match="no commit before"):
        resolve_split(empty, "2020-01")


@pytest.mark.parametrize("split", ["mian", "2021-13", "01/02/2024", "last week", "--all"])
def test_a_split_that_is_no_revision_and_no_clear_date_is_refused(shop, split):
    with pytest.raises(SkillForgeError, match="neither a revision"):
        resolve_split(shop[0], split)


def test_a_split_beyond_a_shallow_clone_says_how_to_fetch_it(shop, tmp_path):
    root, commits = shop
    git(tmp_path, "clone", "--quiet", "--depth", "1", root.as_uri(), "clone")
    for split in (commits["split"], "HEAD~2"):
        with pytest.raises(SkillForgeError, match="git fetch --unshallow"):
            resolve_split(tmp_path / "clone", split)
    with pytest.raises(SkillForgeError) as refusal:
        resolve_split(root, "mian")
    assert "shallow" not in str(refusal.value)


def test_comments_are_no_change_and_a_method_is_not_its_class():
    before = b"import os\nclass A:\n  x = 1\n  def f(self): return 1\n  def g(self): return 2\n"
    after = before.replace(b"return 1", b"return (1)  # one").replace(b"return 2", b"return 3")
    assert changed_entities({"a.py": before}.get, {"a.py": after}) == ("a.py::A.g",)


def test_issue_texts_are_found_by_commit_however_they_were_saved(shop, tmp_path):
    root, commits = shop
    saved = {f"{commits['label'][:7]}.MD": "Café\r\nlabel\r\n".encode("utf-16"), ".DS_Store": b""}
    assert read_issue_texts(root, write_files(tmp_path, saved)) == {commits["label"]: "Café\nlabel"}
    with pytest.raises(SkillForgeError, match=r"issue-12\.md is not named after a commit"):
        read_issue_texts(root, write_files(tmp_path, {"issue-12.md": "text"}))
