"""The index is a cache: whatever happens to it, the skill files decide what is found."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from skillforge_runtime import SkillHook
from skillforge_runtime.search.index import refresh_index, search_skills
from support import ROOT, clean_environment, git
from support.lab import eventually, is_reloading
from support.shop import (
    ADD,
    ROUNDING_TASK,
    TOTAL_LINES,
    edit,
    ids,
    overwrite_unnoticed,
    save,
    skill,
)


def answers(root):
    hook = SkillHook(root)
    return ids(hook.on_task(ROUNDING_TASK) + hook.on_file("shop/cart.py", TOTAL_LINES))


def generation_of(root):
    return json.loads((root / ".skillforge/index/manifest.json").read_text())["edition"]


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, env=clean_environment(PYTHONPATH=str(ROOT / "tests")))


def test_a_change_is_found_at_once(shop):
    def found():
        return [match.skill.text for match in search_skills(shop, "warehouse reservation")]

    save(shop, skill(shop, "global-a_b-c", ADD, "Makes a warehouse reservation."))
    assert found() == ["Makes a warehouse reservation. [global-a_b-c]"]
    save(shop, skill(shop, "global-a_b-c", ADD, "Drops a warehouse reservation."))
    assert found() == ["Drops a warehouse reservation. [global-a_b-c]"]
    save(shop, retire=["global-a_b-c"])
    assert found() == []


def test_a_current_index_is_not_built_again(shop):
    edition = generation_of(shop)
    refresh_index(shop / ".skillforge")
    assert answers(shop) == ["global-total", "total"]
    assert generation_of(shop) == edition


def test_a_running_hook_sees_an_edit_made_by_hand(shop):
    hook = SkillHook(shop)
    hook.on_task(ROUNDING_TASK)
    edit(shop / ".skillforge/skills/shop/cart.py.toml", "half to even", "half upwards")
    assert "half upwards" in hook.on_file("shop/cart.py", TOTAL_LINES)


def test_a_broken_skill_file_is_named_and_spares_the_others(shop, caplog):
    (shop / ".skillforge/skills/broken.toml").write_text("[[skill]]\ntext = \n")
    assert answers(shop) == ["global-total", "total"]
    assert "broken.toml, line 2" in caplog.text


def test_a_fresh_clone_works_and_stays_clean(shop, tmp_path):
    git(shop, "init")
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Add skills")
    git(tmp_path, "clone", shop, "clone")
    assert not (tmp_path / "clone/.skillforge/index").exists()
    assert answers(tmp_path / "clone") == ["global-total", "total"]
    assert git(tmp_path / "clone", "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("manifest.json", lambda path: path.unlink()),
        ("manifest.json", lambda path: path.write_text("[")),
        ("manifest.json", lambda path: edit(path, '"format": ', '"format": 9')),
        ("*/*", lambda path: path.write_bytes(b"")),
        ("*/*.idx", lambda path: path.unlink()),
        ("*/meta.json", overwrite_unnoticed),
        ("*/*.term", lambda path: path.write_bytes(b"\xff" * path.stat().st_size)),
        ("*/local", overwrite_unnoticed),
    ],
)
@pytest.mark.parametrize("in_use", [False, True])
def test_a_damaged_index_is_rebuilt(shop, pattern, damage, in_use):
    if in_use:
        answers(shop)
    paths = list((shop / ".skillforge/index").glob(pattern))
    assert paths
    assert eventually(lambda: not is_reloading())
    for path in paths:
        damage(path)
    assert answers(shop) == ["global-total", "total"]
    assert len([path for path in (shop / ".skillforge/index").iterdir() if path.is_dir()]) == 1


def test_where_no_index_can_be_written_memory_serves(shop):
    shutil.rmtree(shop / ".skillforge/index")
    (shop / ".skillforge/index").write_text("in the way")
    assert answers(shop) == ["global-total", "total"]


def test_a_linked_index_folder_is_never_cleared(shop, tmp_path):
    (tmp_path / "elsewhere/precious").mkdir(parents=True)
    shutil.rmtree(shop / ".skillforge/index")
    (shop / ".skillforge/index").symlink_to(tmp_path / "elsewhere")
    assert answers(shop) == ["global-total", "total"]
    assert os.listdir(tmp_path / "elsewhere") == ["precious"]


WRITER = """
import pathlib, sys
from support.lab import eventually, is_reloading
from support.shop import ADD, save, skill
root = pathlib.Path(sys.argv[1])
for n in range(4):
    save(root, skill(root, f"global-{sys.argv[2]}{n}", ADD, "Makes a warehouse reservation."))
"""
KILLED_BUILDER = """
import os, sys
from skillforge_runtime.search.index import refresh_index
os.replace = lambda *_: os._exit(9)
refresh_index(sys.argv[1])
"""


def test_two_writers_and_a_killed_one_lose_nothing_while_a_reader_searches(shop, caplog):
    (shop / ".skillforge/index/manifest.json").unlink()
    assert python(KILLED_BUILDER, shop / ".skillforge").wait() == 9
    writers = [python(WRITER, shop, name) for name in "ab"]
    while any(writer.poll() is None for writer in writers):
        assert answers(shop) == ["global-total", "total"]
    assert [writer.returncode for writer in writers] == [0, 0]
    assert len(search_skills(shop, "warehouse reservation", limit=20)) == 8
    assert not caplog.records
