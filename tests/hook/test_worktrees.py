"""A linked git worktree is served, and starts from the main checkout's map and trace."""

import json
import site
import subprocess
import sys
from pathlib import Path

import pytest

from skillforge_runtime import SkillHook
from skillforge_runtime.base.paths import find_root
from skillforge_runtime.codemap.documents import MapWriter
from support import git, synth, write_files
from support.host_events import prompt, shell
from support.shop import ROUNDING_TASK, edit, ids, ids_in_reply, pointers, run_hook, text_in_reply

CALC = {
    "pyproject.toml": "",
    ".gitignore": ".venv\n",
    "src/calc.py": "def double(x):\n    return x * 2\n\n\ndef half(x):\n    return x // 2\n",
    "tests/test_calc.py": """
        from calc import double, half


        def test_half():
            assert half(4) == 2


        def test_double():
            assert double(2) == 4
    """,
}


def add_worktree(root, place, *committed):
    git(root, "init", "-q")
    git(root, "add", *committed)
    git(root, "commit", "-qm", "Work")
    git(root, "worktree", "add", "-q", place)
    return place


@pytest.mark.parametrize("place", ["tree", "repository/.claude/worktrees/tree"])
def test_skills_that_are_not_committed_are_judged_by_the_worktrees_code(shop, tmp_path, place):
    tree = add_worktree(shop, tmp_path / place, "shop")
    edit(tree / "shop/cart.py", "class Cart", "\n" * 20 + "class Cart")
    write_files(tree, {"shop/prices.py": "def parse_price():\n    pass\n"})
    below = tree / "shop"
    events = [
        prompt("codex", below),
        shell("codex", below, "sed -n 29,33p cart.py"),
        shell("codex", below, "cat prices.py"),
    ]
    replies = [ids_in_reply(run_hook(below, "codex", it)) for it in events]
    assert replies == [["global-total"], ["total"], []]
    assert ids(SkillHook(tree).on_task(ROUNDING_TASK)) == ["global-total"]
    assert not (tree / ".skillforge").exists()
    assert "codex: last called" in synth(shop, "status").stdout
    git(shop, "worktree", "remove", "--force", tree)
    assert (shop / ".skillforge/skills/shop/cart.py.toml").exists()


def test_only_the_files_that_differ_are_mapped_again(shop, tmp_path, monkeypatch):
    SkillHook(shop).on_task(ROUNDING_TASK)
    tree = add_worktree(shop, tmp_path / "tree", ".")
    write_files(tree, {"shop/plain.py": "def ship_parcel(carrier):\n    return carrier.label\n"})
    mapped, replace = [], MapWriter.replace
    monkeypatch.setattr(MapWriter, "replace", lambda *it: (mapped.append(it[1]), replace(*it)))
    task = "ship_parcel gives the wrong carrier label"
    assert pointers(SkillHook(tree).on_task(task)) == {"shop/plain.py::ship_parcel": 1}
    assert "shop/cart.py::Cart.add" in pointers(
        SkillHook(tree).on_task("Cart.add takes quantity 0")
    )
    assert mapped == ["shop/plain.py"]
    assert pointers(SkillHook(shop).on_task(task)) == {}


@pytest.mark.slow
def test_check_starts_from_the_main_trace_and_tests_the_worktrees_code(tmp_path):
    root = write_files(tmp_path / "main", CALC)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    (packages,) = (root / ".venv").glob("lib/*/site-packages")
    editable = [root / "src", *site.getsitepackages()]
    write_files(packages, {"calc.pth": "\n".join(map(str, editable))})
    synth(root, "trace")
    synth(root, "check")
    tree = add_worktree(root, tmp_path / "tree", "--all", ":!.skillforge")

    edit(tree / "src/calc.py", "x * 2", "x * 3")
    task = text_in_reply(run_hook(tree, "codex", prompt("codex", tree, "double is wrong for x")))
    assert "test: pytest tests/test_calc.py" in task
    event = shell("codex", tree, "sed -i '2s/2/3/' src/calc.py")
    assert "1 test reaches src/calc.py::double" in text_in_reply(run_hook(tree, "codex", event))
    result = json.loads(synth(tree, "check", "--json", check=False).stdout)
    assert result["selected"] == result["failed"] == ["tests/test_calc.py::test_double"]
    assert json.loads(synth(root, "check", "--json").stdout)["selected"] == []

    git(root, "worktree", "add", "-q", tmp_path / "untouched")
    assert json.loads(synth(tmp_path / "untouched", "check", "--json").stdout)["selected"] == []


def test_the_root_outside_git(tmp_path):
    write_files(tmp_path, {"go/go.mod": "", "go/a/a.go": "", "py/setup.py": ""})
    write_files(tmp_path, {"py/web/package.json": ""})
    assert Path(find_root(tmp_path / "go/a")) == tmp_path / "go"
    assert Path(find_root(tmp_path / "py/web")) == tmp_path / "py"
