"""Undoing a fix on code that has changed since, and telling fixes from other work."""

import textwrap
from types import SimpleNamespace

import pytest

from pytest_skillforge.repo import Checkout, Overlay
from pytest_skillforge.repo.changelogs import added_entries, is_changelog, without_entries
from pytest_skillforge.stages.replay.fixes import candidates_before, says_fix
from pytest_skillforge.stages.replay.undo import DRIFTED, GONE, NotUndone, Undoer
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.syntax import SourceFile
from support import git
from support.history import commit

NO_FILES = SimpleNamespace(paths=(), read=lambda _: None)


def code(text):
    return textwrap.dedent(text).lstrip("\n").encode() if isinstance(text, str) else text


def undone(before, after, today=None, **other_files):
    files = {"m.py": code(today or after)} | {f"{k}.py": code(v) for k, v in other_files.items()}
    tree = Overlay(NO_FILES, files)
    versions = [(SourceFile("m.py", code(before)), SourceFile("m.py", code(after)))]
    return Undoer(tree, list(files)).undo(SimpleNamespace(versions=versions)).changes["m.py"]


def function(*lines):
    return "\n    ".join(["def f(a, b):", *lines]) + "\n"


@pytest.mark.parametrize(
    ("before", "after", "today", "expected"),
    [
        pytest.param(
            ["return g(a, 'x')"],
            ["return g(a.strip(), 'x')"],
            ['return g(a.strip(), "x", later=b)'],
            ['return g(a, "x", later=b)'],
            id="other words of the statement changed",
        ),
        pytest.param(
            ["n = len(a)", "return g(n, b)"],
            ["n = len(a)", "if not n:", "    return None", "return g(n, b)"],
            ["log(b)", "n = len(a)", "if not n:", "    return None", "return g(n, b) + 1"],
            ["log(b)", "n = len(a)", "return g(n, b) + 1"],
            id="a guard goes and later work stays",
        ),
        pytest.param(
            ["g(a)", "h(a)"],
            ["if a:", "    g(a)", "    h(a)"],
            ["with b:", "    if a:", "        g(a)", "        log(a)", "        h(a)"],
            ["with b:", "    g(a)", "    log(a)", "    h(a)"],
            id="a block is unwrapped with what was added to it",
        ),
        pytest.param(
            ["n = len(a)", "n -= 1", "return g(n, b)"],
            ["n = len(a)", "return g(n, b)"],
            ["size = len(a)", "return g(size, b)"],
            ["size = len(a)", "size -= 1", "return g(size, b)"],
            id="a deleted line returns under a new name",
        ),
        pytest.param(
            ["# Old.", "return a"],
            ["# Old.", "# Why the fix.", "return a or b"],
            ["# Old.", "# Why the fix,", "# in other words.", "return a or b"],
            ["# Old.", "return a"],
            id="comments on the fix go",
        ),
        pytest.param(
            ["g(a)", "", "h(a)"],
            ["g(a)", "", "check(b)", "", "h(a)"],
            None,
            ["g(a)", "", "h(a)"],
            id="no gap shows where the fix was",
        ),
    ],
)
def test_a_function_is_merged(before, after, today, expected):
    found = undone(function(*before), function(*after), today and function(*today))
    assert found == code(function(*expected))


@pytest.mark.parametrize(
    "today",
    [
        ["return g(a.lower())"],
        ["if not a:", "    warn(b)", "    return None", "return g(a)"],
        ["if not a:", "    return None", "else:", "    warn(b)", "return g(a)"],
    ],
)
def test_later_work_on_the_fix_itself_is_a_conflict(today):
    after = function("if not a:", "    return None", "return g(a)")
    with pytest.raises(NotUndone, match=DRIFTED):
        undone(function("return g(a)"), after, function(*today))


def test_a_fix_is_undone_in_part_where_one_function_has_drifted():
    def both(first, second):
        return SourceFile("m.py", code(function(first) + function(second).replace("f(", "g(")))

    before, after = both("return a", "return b"), both("return a + 1", "return b + 1")
    tree = Overlay(NO_FILES, {"m.py": both("return a + 1", "return h(a, b, 2)").content})
    undoing = Undoer(tree, ["m.py"]).undo(SimpleNamespace(versions=[(before, after)]))
    assert undoing.changes == {"m.py": both("return a", "return h(a, b, 2)").content}
    assert (undoing.is_partial, undoing.is_certain) == (True, False)


def test_code_that_is_gone():
    with pytest.raises(NotUndone, match=GONE):
        undone(function("return a"), function("return b"), "def other():\n    pass\n")


WITHOUT_HELPER = "import os\n\n\ndef f(a):\n    return os.fspath(a)\n"
WITH_HELPER = (
    "import re\n\nSPACE = re.compile(' ')\n\n\ndef _clean(a):\n    return SPACE.sub('', a)\n\n\n"
    "def f(a):\n    return _clean(a)\n"
)


def test_what_only_the_fix_used_goes_and_what_the_old_code_needs_returns():
    assert undone(WITHOUT_HELPER, WITH_HELPER).split() == code(WITHOUT_HELPER).split()


def test_a_helper_stays_where_other_code_has_come_to_use_it():
    assert b"def _clean" in undone(WITHOUT_HELPER, WITH_HELPER, user="from m import _clean\n")


def test_a_function_stays_although_only_the_fix_mentioned_it():
    public = "def public():\n    pass\n\n\n"
    before, after = function("return a"), function("# See public().", "return b")
    assert undone(public + before, public + after) == code(public + before)


def test_a_fix_that_only_overrides_a_method_and_one_to_a_constant():
    before = "LIMIT = 1\n\n\nclass A(B):\n    size = 1\n"
    assert undone(
        before, before + "\n    def copy(self):\n        return super().copy()\n"
    ) == code(before)
    assert undone(before, before.replace("LIMIT = 1", "LIMIT = 2")) == code(before)


def test_the_encoding_and_line_ends_stay():
    before = b"# coding: latin-1\r\ndef f(a):\r\n    return a + '\xe9'\r\n"
    assert undone(before, before.replace(b"a +", b"a.strip() +")) == before


@pytest.mark.parametrize(
    "subject",
    [
        "Fix #12: parser: crash on empty input",
        "Fixed #12 -- Prevented a double redirect.",
        "fix(cli): exit with 1",
        "ABC-12 handle an empty basket",
        "Don't strip the last line",
        "Add missing escape of quotes",
        "format: fix dates before 1970",
        "KeyError when the cache is cold",
    ],
)
def test_a_subject_that_names_a_fault(subject):
    assert says_fix(subject)


@pytest.mark.parametrize(
    "subject",
    [
        "Fixed #12 -- Added support for arrays.",
        "feat(cli): handle --json",
        "[html] Allow several themes, and avoid loading them twice",
        "Refactor error handling",
        "Use a set",
        "",
    ],
)
def test_a_subject_that_names_other_work(subject):
    assert not says_fix(subject)


def test_a_fix_takes_its_tests_from_the_commit_beside_it(tmp_path):
    git(tmp_path, "init", "--quiet")
    commit(tmp_path, "Start", {"m.py": "A = 1\n"})
    commit(tmp_path, "Fix one, untested", {"m.py": "A = 2\n"})
    commit(tmp_path, "Fix two", {"m.py": "A = 3\n"})
    head = commit(tmp_path, "Test it", {"tests/test_m.py": "def test_three():\n    pass\n"})
    (fix,) = candidates_before(tmp_path, head, FileRoles(Checkout(tmp_path)))
    assert (fix.commit.subject, fix.test_names) == ("Fix two", {"test_three"})


def test_changelogs_are_known_by_name_and_code_is_none():
    logs = ["CHANGES", "doc/changes/7.2.rst", "docs/releases/5.1.txt", "changelog.d/12.bugfix"]
    assert all(map(is_changelog, [*logs, "HISTORY.md", "docs/whats-new.rst", ".changeset/a.md"]))
    assert not any(map(is_changelog, ["app/history.py", "app/news/index.html", "exchanges.md"]))


def test_an_entry_has_its_heading_and_only_versions_survive():
    old = b"Release 1.2 (2024)\n=======\n\nBugs fixed\n------\n\n* One.\n"
    assert list(added_entries(old, old + b"* Two.\n")) == [("Bugs fixed", "* Two.")]
    assert without_entries(old) == b"Release 1.2\n"
