"""The shell steps of docs/ci.md, run as they stand in fresh clones of a real repository."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from support import NO_PLUGINS, ROOT, clean_environment, git, synth, write_files
from support.skills import invoke, replace_in, shop_library, skill_for

PAGE = (ROOT / "docs" / "ci.md").read_text(encoding="utf-8")
STEPS = re.findall(r"- name: (\w+)\n +run: \|\n((?: {10}.*\n)+)", PAGE)
CACHE = """
    class Book:
        def __init__(self):
            self.entries = []
            self._totals = {}

        def post(self, amount):
            self.entries.append(amount)
            self._totals.clear()

        def balance(self):
            if "all" not in self._totals:
                self._totals["all"] = sum(self.entries)
            return self._totals["all"]
    """
TEST_CACHE = """
    from book import Book

    def test_post():
        book = Book()
        book.post(1)
        assert book.entries == [1]
    """
TEST_BALANCE = """
    from book import Book

    def test_balance_follows_each_post():
        book = Book()
        assert book.balance() == 0
        book.post(2)
        assert book.balance() == 2
    """


def step(name, folder, exit_code=0):
    [script] = {textwrap.dedent(text) for title, text in STEPS if title == name}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = clean_environment(PATH=path, BRANCH="main", **NO_PLUGINS)
    result = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == exit_code, result.stdout + result.stderr
    return result.stdout + result.stderr


class Team:
    """A shared repository, and one person's clone of it."""

    def __init__(self, folder):
        self.origin, self.library = folder / "origin.git", shop_library(folder / "work")
        self.work = self.library.root
        git(folder, "init", "-q", "--bare", "-b", "main", self.origin)
        git(self.work, "init", "-q", "-b", "main")
        self.merge(
            {"test_a.py": "import a\ndef test_a(): assert a.f()", "a.py": "def f():\n return 1"}
        )

    def merge(self, files=None):
        write_files(self.work, files or {})
        git(self.work, "add", ".")
        git(self.work, "commit", "-qm", "Work")
        git(self.work, "push", "-q", self.origin, "main")

    def clone(self, *options):
        runner = self.origin.with_name("runner")
        shutil.rmtree(runner, ignore_errors=True)
        git(self.work, "clone", "-q", *options, self.origin.as_uri(), runner)
        return runner

    def head(self):
        return git(self.origin, "log", "-1", "--format=%s", "--name-only", "main").split("\n\n")


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def with_a_skill(team, **fields):
    team.library.save([skill_for(team.library, "shop/post.py::ship", "Label first.", **fields)])
    team.merge()


def test_with_no_skill_to_be_found_nothing_is_committed(team):
    runner = team.clone()
    for name in ("Check", "Refresh", "Commit", "Check"):
        step(name, runner)
    assert team.head()[0] == "Work"


@pytest.mark.slow
def test_a_merge_gets_its_skills_once_even_from_a_shallow_clone(team):
    with_a_skill(team, model="m")
    tests = {"test_book.py": TEST_CACHE, "test_totals.py": TEST_BALANCE}
    team.merge({"book.py": CACHE, **tests, "shop/post.py": ""})
    step("Check", team.clone("--depth", "1"), exit_code=1)

    runner = team.clone("--depth", "1")
    assert "git fetch --unshallow" in synth(runner, "refresh", "--sandbox", "local").stderr
    assert "Book.post" not in synth(runner, "skills").stdout

    runner = team.clone("--depth", "1")
    assert "shallow clone" not in step("Refresh", runner)
    step("Commit", runner)
    subject, files = team.head()
    assert subject.startswith("Refresh skills")
    assert all(it.startswith(".skillforge/skills/") for it in files.split())

    runner, before = team.clone(), git(team.origin, "rev-parse", "main")
    step("Check", runner)
    assert "book.py::Book.post" in synth(runner, "skills").stdout
    step("Refresh", runner)
    assert "unchanged" in step("Commit", runner)
    assert git(team.origin, "rev-parse", "main") == before


def test_one_stale_skill_in_many_fails_the_check_but_not_the_default(team):
    library = team.library
    library.save(
        skill_for(library, "shop/cart.py::total", f"Note {n}.", key=str(n)) for n in range(9)
    )
    with_a_skill(team, pinned=True)
    team.merge({"shop/post.py": ""})
    invoke(library, "status", "--check")
    said = step("Check", team.clone(), exit_code=1)
    assert "Stale skills: 1 of 10" in said
    assert "shop/post.py::ship" in said
    assert "skills --pin ID" in said


def test_a_lost_race_is_left_to_the_next_run_and_a_refused_push_fails(team):
    with_a_skill(team)
    runner = team.clone()
    replace_in(runner / ".skillforge/skills/shop/post.py.toml", "first", "last")
    team.merge({"b.py": ""})
    assert "moved on" in step("Commit", runner)
    assert team.head()[0] == "Work"

    runner = team.clone()
    replace_in(runner / ".skillforge/skills/shop/post.py.toml", "first", "last")
    write_files(team.origin, {"hooks/pre-receive": "#!/bin/sh\nexit 1\n"})
    (team.origin / "hooks/pre-receive").chmod(0o755)
    step("Commit", runner, exit_code=1)
