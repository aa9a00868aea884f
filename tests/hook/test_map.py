"""The code map: what it covers, how it follows the code, and how its pointers arrive."""

import json
import os
import shutil
import time

import pytest

from skillforge_runtime import SkillHook
from skillforge_runtime.base.locks import FileLock
from skillforge_runtime.codemap import stored, update
from skillforge_runtime.codemap.code_map import CodeMap
from skillforge_runtime.codemap.task_query import TaskText
from skillforge_runtime.hook.log_summary import summarise_log
from support import git, synth, write_files
from support.host_events import compaction, prompt, shell
from support.lab import is_reloading
from support.shop import (
    ADD,
    FILES,
    PARSE,
    PARSING_TASK,
    ROUNDING_TASK,
    TOTAL,
    edit,
    ids,
    overwrite_unnoticed,
    pointers,
    run_hook,
    save,
    skill,
)

SUITE = """
    from shop.prices import parse_price

    def test_parse_price(request):
        assert request.config.getini("xfail_strict")
        assert parse_price("1,200.5") == 120050
"""


@pytest.fixture
def bare(tmp_path):
    """A repository with a store and no skills."""
    root = write_files(tmp_path / "bare", FILES)
    (root / ".skillforge").mkdir()
    return root


def told(root, task=PARSING_TASK, **options):
    return pointers(SkillHook(root, **options).on_task(task))


def eventually(found):
    deadline = time.monotonic() + 60
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def test_skills_come_first_and_share_the_places(shop):
    hook = SkillHook(shop, k=2)
    text = hook.on_task(ROUNDING_TASK)
    assert ids(text) == ["global-total"]
    assert len(pointers(text)) == 1 and TOTAL not in pointers(text)
    assert text.index("[global-total]") < text.index(", line ")
    assert hook.on_task(ROUNDING_TASK) == ""
    assert SkillHook(shop, global_skills=False).on_task(ROUNDING_TASK) == ""


def test_a_skill_that_shares_some_words_with_a_task_on_another_subject_is_withheld(shop):
    text = "The warehouse keeps a reservation until the courier confirms the parcel."
    save(shop, skill(shop, "global-stock", ADD, text))
    task = "Book a hotel reservation near the warehouse district until Friday, and a courier"
    assert SkillHook(shop).on_task(task) == ""
    assert ids(SkillHook(shop).on_task("The warehouse reservation is lost")) == ["global-stock"]


def test_a_skill_is_found_by_its_code_and_a_definition_by_its_measured_skill(shop):
    assert ids(SkillHook(shop).on_task("The fraction has too many decimals")) == ["global-parse"]
    save(shop, skill(shop, "far", ADD, "Else `checkout` raises StaleBasket.", evidence="reader"))
    best = CodeMap(str(shop), str(shop / ".skillforge")).pointers("StaleBasket", 1, "none")
    assert [it.entity for it in best] == [ADD]


@pytest.mark.parametrize("host", ["claude-code", "cursor"])
def test_a_command_hook_points_once_and_truly_after_compaction(bare, host):
    def lines(*events):
        replies = json.dumps([run_hook(bare, host, event) for event in events])
        return pointers(replies.replace("\\n", "\n")).get(PARSE)

    task, look = prompt(host, bare, PARSING_TASK), shell(host, bare, "ls")
    assert lines(task, look) == 1
    assert lines(task, prompt(host, bare, "thanks, go on"), look) is None
    edit(bare / "shop/prices.py", "def parse", "\n\ndef parse")
    assert lines(compaction(host, bare), look) == 3
    assert summarise_log(bare / ".skillforge").tasks_answered == 2


def test_without_a_store_nothing_is_said_or_written(bare):
    (bare / ".skillforge").rmdir()
    assert run_hook(bare, "codex", prompt("codex", bare, PARSING_TASK)) is None
    assert SkillHook(bare).on_task(PARSING_TASK) == ""
    assert os.listdir(bare) == ["shop"]


@pytest.mark.parametrize("in_git", [False, True])
def test_tests_and_foreign_or_ignored_code_stay_out(bare, in_git):
    source = FILES["shop/prices.py"]
    others = ["tests/helpers.py", "shop/test_a.py", "shop/_vendor/a.py", "out/a.py", "old/a.py"]
    write_files(bare, dict.fromkeys([*others, "shop/prices.pyi"], source))
    write_files(bare, {".gitignore": "/out/\n", "shop/pb.py": "# @generated\ndef parse_price(): 1"})
    write_files(bare, {"pyproject.toml": '[tool.skillforge]\nexclude = ["old"]\n'})
    if in_git:
        git(bare, "init")
    assert [it for it in told(bare) if "parse_price" in it] == [PARSE]


def test_only_a_changed_file_is_mapped_again(bare, monkeypatch):
    assert told(bare)[PARSE] == 1
    replaced, replace = [], update.MapWriter.replace
    monkeypatch.setattr(
        update.MapWriter, "replace", lambda *it: (replaced.append(it[1]), replace(*it))
    )
    (bare / "shop/prices.py").rename(bare / "shop/money.py")
    assert next(iter(told(bare))) == "shop/money.py::parse_price"
    assert replaced == ["shop/money.py", "shop/prices.py"]


def test_a_large_map_is_true_at_once_and_catches_up_in_the_background(bare, monkeypatch):
    write_files(bare, {f"shop/m{n}.py": "x = 1\n" for n in range(update._MOST_WATCHED)})
    assert told(bare)[PARSE] == 1
    with FileLock(str(bare / ".skillforge/map/lock"), patience=0):  # no update can help
        edit(bare / "shop/prices.py", "def parse", "x = (\n@cached\ndef parse")
        assert told(bare)[PARSE] == 3
        (bare / "shop/prices.py").rename(bare / "shop/money.py")
        assert PARSE not in told(bare)
    monkeypatch.setattr(stored, "_TRUSTED_SECONDS", 0)
    eventually(lambda: "shop/money.py::parse_price" in told(bare))


def test_a_task_that_comes_during_the_first_build_is_answered_later(bare, monkeypatch):
    monkeypatch.setattr("skillforge_runtime.hook.skill_hook.SECONDS_A_TASK_WAITS", 0)
    monkeypatch.setattr(update, "_BYTES_AT_ONCE", 0)
    hook = SkillHook(bare)
    assert hook.on_task(PARSING_TASK) == ""
    assert PARSE in pointers(eventually(lambda: hook.on_command("ls")))
    assert hook.on_command("ls") == ""


@pytest.mark.slow
def test_a_command_hook_hands_such_a_task_to_the_builder(bare):
    (bare / ".skillforge/map").mkdir()
    with FileLock(str(bare / ".skillforge/map/lock"), patience=0):
        assert run_hook(bare, "codex", prompt("codex", bare, PARSING_TASK)) is None
    assert PARSE in str(eventually(lambda: run_hook(bare, "codex", shell("codex", bare, "ls"))))


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("manifest.json", lambda path: path.write_text("[")),
        ("manifest.json", lambda path: edit(path, '"format": ', '"format": 9')),
        ("*/*", lambda path: path.write_bytes(b"")),
        ("*/meta.json", overwrite_unnoticed),
        ("*/*.store", overwrite_unnoticed),
        ("*/sources", overwrite_unnoticed),
        ("lock", lambda path: (shutil.rmtree(path.parent), path.parent.write_text("in the way"))),
    ],
)
def test_a_damaged_or_unwritable_map_still_answers(bare, pattern, damage, caplog):
    expected = told(bare)
    assert eventually(lambda: not is_reloading())
    for path in list((bare / ".skillforge/map").glob(pattern)):
        damage(path)
    assert told(bare) == expected
    edit(bare / "shop/prices.py", "def parse", "\ndef parse")
    assert told(bare)[PARSE] == 2
    assert not caplog.records


def test_a_linked_map_folder_is_never_cleared(bare, tmp_path):
    (tmp_path / "elsewhere/precious").mkdir(parents=True)
    (bare / ".skillforge/map").symlink_to(tmp_path / "elsewhere")
    assert PARSE in told(bare)
    assert os.listdir(tmp_path / "elsewhere") == ["precious"]


def test_long_names_stay_under_600_characters(bare):
    write_files(bare, {f"shop/{'deep/' * 30}p{n}.py": FILES["shop/prices.py"] for n in range(5)})
    assert 0 < len(SkillHook(bare).on_task(PARSING_TASK)) < 600


def test_search_needs_no_run_and_leaves_git_clean(bare):
    (bare / ".skillforge").rmdir()
    git(bare, "init")
    before = git(bare, "status", "--porcelain")
    found = json.loads(synth(bare, "search", "--json", "--limit", "1", "fraction").stdout)
    assert (found["entity"], found["origin"], found["line"]) == (PARSE, "map", 1)
    assert found.keys() >= {"id", "kind", "text", "model", "verified", "freshness", "test"}
    assert git(bare, "status", "--porcelain") == before


def test_a_trace_adds_a_command_with_the_users_options_while_its_test_exists(bare):
    write_files(bare, {"tests/test_prices.py": SUITE, "conftest.py": ""})
    synth(bare, "trace", "--", "-q", "tests", "-o", "xfail_strict=true")
    command = "pytest -o xfail_strict=true tests/test_prices.py"
    told = SkillHook(bare).on_task(f"{PARSING_TASK}, so Cart.total is wrong")
    assert f"- {PARSE}, line 1 to 5; test: {command}\n" in told and told.count("test:") == 1
    found = synth(bare, "search", "parse_price").stdout
    assert f"{PARSE}, line 1; test: {command}::test_parse_price\n" in found
    edit(bare / "tests/test_prices.py", "test_parse_price", "test_parse_price_again")
    edit(bare / "shop/prices.py", "    if len", "    # Cents.\n    if len")
    assert f"- {PARSE}, line 1 to 6\n" in SkillHook(bare).on_task(PARSING_TASK)


@pytest.mark.parametrize(
    "text",
    [" \n", "a.\ud800b `x\udfff`", "text:(* AND", "<!--", "x" * 10**6, "/.py:1", "修复"],
    ids=lambda text: ascii(text[:12]),
)
def test_odd_tasks_get_silence(bare, text, caplog):
    assert SkillHook(bare).on_task(text) == ""
    assert not caplog.records


@pytest.mark.parametrize(
    "trace",
    [
        '  File "/a/book.py", line 1, in post\n    x()\n  File "C:\\a\\money.py", line 2, in split',
        "a/book.py:1: in post\na/money.py:2: in split",
        "    at Money.split (/a/money.js:2:7)\n    at post (/a/book.js:1:3)",
    ],
)
def test_the_innermost_frame_is_first(trace):
    frames = TaskText(f"Crash\n{trace}").frames
    assert frames.index("money.split") < frames.index("book.post")
