import json

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.evaluate.swebench import Instance, read_instances, write_instances
from pytest_skillforge.repo.patches import apply_patch, make_patch, moved_under

TASK = {
    "instance_id": "shop-1",
    "base_commit": "abc1234",
    "problem_statement": "Caf\u00e9 totals\u2028are wrong",
    "patch": "--- a/shop.py\n+++ b/shop.py\n",
    "FAIL_TO_PASS": ["tests/test_shop.py::test_total[a b]"],
}
OTHER = TASK | {"instance_id": "shop-2"}


def lines(*records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


def read(tmp_path, content):
    path = tmp_path / "tasks.jsonl"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_instances(path)


@pytest.mark.parametrize(
    "content",
    [
        lines(TASK, OTHER, ensure_ascii=False),
        lines(TASK, OTHER).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lines(TASK, OTHER).encode("utf-16"),
        lines(TASK, OTHER, indent=2),
        lines(TASK).encode("utf-8-sig") + lines(OTHER, TASK).encode("utf-8-sig"),
        json.dumps([TASK, OTHER]),
        lines(TASK | {"FAIL_TO_PASS": json.dumps(TASK["FAIL_TO_PASS"])}, OTHER),
        lines({key.lower(): value for key, value in TASK.items()}, OTHER),
        lines(TASK | {"test_patch": None, "PASS_TO_PASS": "", "created_at": 4.2}, OTHER),
    ],
)
def test_a_task_file_means_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == [Instance(**TASK), Instance(**OTHER)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", "holds no tasks"),
        (lines(TASK) + lines(OTHER)[:40], "line 2 is not valid JSON"),
        ("instance_id,patch\n", "line 1 is not valid JSON"),
        (lines(TASK) + "\n" + lines({"instance_id": "x"}), "line 3: base_commit is missing"),
        (lines(TASK | {"FAIL_TO_PASS": "test_a, test_b"}), "FAIL_TO_PASS is wrong"),
        (lines(TASK | {"problem_statement": " "}), "problem_statement is wrong"),
        (lines(TASK, TASK | {"patch": "other"}), "line 2: an earlier, different task"),
        ("[1]", "line 1 is not a JSON object"),
    ],
)
def test_a_bad_task_file_names_the_line_and_the_cause(tmp_path, content, cause):
    with pytest.raises(SkillForgeError, match=cause):
        read(tmp_path, content)


def test_written_tasks_are_read_back_unchanged(tmp_path):
    instances = [Instance(**TASK), Instance(**OTHER, bug_patch="planted")]
    write_instances(tmp_path / "tasks.jsonl", instances)
    assert read_instances(tmp_path / "tasks.jsonl") == instances


def test_a_patch_is_applied_byte_for_byte():
    before = {"a.py": b"one\r\ntwo\r\n", "gone.py": b"x\n", "old.py": b"moved\n"}
    changes = {"a.py": b"one\r\n2", "gone.py": None, "new dir/b.py": b"y\n"}
    rename = "diff --git a/old.py b/moved.py\nrename from old.py\nrename to moved.py"
    applied = apply_patch(before.get, make_patch(before.get, changes) + rename)
    assert applied == changes | {"old.py": None, "moved.py": b"moved\n"}


def test_a_patch_of_a_package_applies_at_the_top_of_its_monorepo():
    before = {"a.py": b"-- a/a.py\n", "gone.py": b"x\n", "old.txt": b"\xe9\n"}
    after = {"a.py": b"++ b/a.py\n", "gone.py": None, "new.py": b"y\n", "old.txt": b"\xe8\n"}
    patch = moved_under("libs/shop/", make_patch(before.get, after, exact=True))
    applied = apply_patch(lambda path: before.get(path.removeprefix("libs/shop/")), patch)
    assert applied == {f"libs/shop/{path}": content for path, content in after.items()}


def test_an_exact_patch_carries_any_bytes():
    before = {"old.bin": b"\0", "latin.txt": b"caf\xe9\n", "a.py": b"1\n"}
    changes = {"old.bin": None, "latin.txt": b"th\xe9\n", "new.bin": bytes(range(256)), "a.py": b""}
    assert apply_patch(before.get, make_patch(before.get, changes, exact=True)) == changes


@pytest.mark.parametrize(
    "patch",
    [
        "not a patch",
        make_patch({"a.py": b"other\n"}.get, {"a.py": b"new\n"}),
        make_patch({}.get, {"../outside.py": b"new\n"}),
    ],
)
def test_a_patch_that_does_not_fit_is_refused(patch):
    assert apply_patch({"a.py": b"old\n"}.get, patch) is None
