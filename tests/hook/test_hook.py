"""The hook as a guest in someone's process: its imports, its failures and its records."""

import json
import shutil
import subprocess
import sys

import pytest

from skillforge_runtime import SkillHook
from skillforge_runtime.hook.in_memory import InMemoryHook
from skillforge_runtime.hook.log_summary import summarise_log
from skillforge_runtime.search.index import SkillIndex
from support.shop import PARSE, ROUNDING_TASK, TOTAL_LINES, edit, ids, save, skill


def test_the_runtime_loads_nothing_heavy(shop):
    script = f"""
import sys
from skillforge_runtime import SkillHook
hook = SkillHook({str(shop)!r})
assert hook.on_command("cat shop/cart.py", "") and "tantivy" not in sys.modules
assert hook.on_task({ROUNDING_TASK!r})
print(*sys.modules)
"""
    command = [sys.executable, "-W", "error", "-X", "dev", "-c", script]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    heavy = {"pytest", "libcst", "openai", "click", "numpy", "pytest_skillforge"}
    assert not heavy & set(result.stdout.split())


def test_mistakes_in_construction_are_named(shop):
    with pytest.raises(NotADirectoryError, match="absent"):
        SkillHook(shop / "absent")
    with pytest.raises(ValueError, match="-1"):
        SkillHook(shop, k=-1)


def test_a_repository_without_skills_is_left_untouched(tmp_path, caplog):
    (tmp_path / "a.py").write_text("x = 1\n")
    hook = SkillHook(tmp_path)
    assert hook.on_task("anything at all") + hook.on_file("a.py") == ""
    assert [path.name for path in tmp_path.iterdir()] == ["a.py"]
    assert "skillforge-synth run" in caplog.text


def test_after_construction_failures_are_logged_and_not_raised(shop, caplog):
    hook = SkillHook(shop)
    assert hook.on_file(None) + hook.on_file("shop/cart.py", lines=7) == ""
    assert "TypeError" in caplog.text
    assert ids(hook.on_file("shop/prices.py")) == ["parse"]
    shutil.rmtree(shop)
    assert hook.on_task(ROUNDING_TASK) + hook.on_file("shop/cart.py") == ""
    assert not shop.exists()


def test_the_log_says_what_fired_and_what_was_withheld_but_not_what_was_said(shop):
    store = shop / ".skillforge"
    assert summarise_log(store).lines() == ["The hook has not run yet."]
    save(shop, skill(shop, "theirs", model="other"))
    (shop / "shop/prices.py").write_text("def parse_price():\n    pass\n")
    hook = SkillHook(shop, "mine")
    hook.on_task(f"{ROUNDING_TASK} dummy-key-123")
    hook.on_task("Write a haiku")
    for _ in range(2):
        hook.on_command("KEY=dummy-key-123 sed -n 9,13p shop/cart.py", "dummy-key-123")
    hook.on_file("shop/prices.py")
    with (store / "hook.log").open("a") as log:
        log.write('{"format": 1, "time"\n[]\n')
    summary = summarise_log(store)
    assert (summary.tasks, summary.tasks_answered, summary.observations_answered) == (2, 1, 1)
    assert summary.shown == {"global-total": 1, "total": 1}
    assert summary.withheld == {"learned by another model": 2, "already shown": 1, "stale": 1}
    assert "learned by: other" in summary.lines()[-1]
    assert "dummy-key" not in (store / "hook.log").read_text()


def test_the_log_is_bounded(shop):
    log = shop / ".skillforge/hook.log"
    log.write_text(" " * 1_000_000 + "\n")
    for _ in range(2):
        SkillHook(shop).on_task(ROUNDING_TASK)
    assert log.stat().st_size < 1000
    assert summarise_log(log.parent).tasks == 2


def test_variables_move_the_store_and_ask_for_a_call_log(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("SKILLFORGE_STORE", str((shop / ".skillforge").rename(tmp_path / "store")))
    monkeypatch.setenv("SKILLFORGE_HOOK_LOG", str(tmp_path / "journal"))
    hook = SkillHook(shop)
    hook.on_command("ls", "shop")
    hook.on_file("shop/prices.py")
    calls = map(json.loads, (tmp_path / "journal").read_text().splitlines())
    assert [(call["tool"], call["output"], call["shown"]) for call in calls] == [
        ("bash", "shop", []),
        ("file", "", ["parse"]),
    ]


def test_in_memory_touches_are_in_the_workspace_and_freshness_in_the_tree(shop, tmp_path):
    workspace = shutil.copytree(shop, tmp_path / "workspace")
    edit(workspace / "shop/cart.py", "max(cents, 0)", "cents")
    edit(workspace / "shop/cart.py", "class Cart:", "\n" * 20 + "class Cart:")
    chosen = [skill(shop, "chosen"), skill(shop, "theirs", model="other")]
    hook = InMemoryHook(shop, SkillIndex.of(chosen))
    hook.work_in(workspace)
    assert hook.on_file("shop/cart.py", TOTAL_LINES) == ""
    assert ids(hook.on_file(workspace / "shop/cart.py", (30, 32))) == ["chosen"]
    assert [(it.skill.id, it.freshness) for it in hook.shown()] == [("chosen", "fresh")]
    assert hook.local_skills() == chosen[:1]
    assert not (shop / ".skillforge/hook.log").exists()


def test_an_in_memory_hook_can_show_every_skill(shop):
    skills = [skill(shop, f"global-{n}", PARSE, "Unrelated. " * 100) for n in range(40)]
    hook = InMemoryHook(shop, SkillIndex.of(skills), k=None)
    assert len(ids(hook.on_task("Write a haiku"))) == 40
