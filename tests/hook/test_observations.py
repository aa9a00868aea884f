"""Local skills: which arrive for a touch, and how few."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from skillforge_runtime import SkillHook
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.hook.delivery import CONVERSATION_BUDGET, OBSERVATION_BUDGET
from skillforge_runtime.skills.skill import Proof
from support import write_files
from support.shop import ADD, PARSE, TOTAL, TOTAL_LINES, add_wide_file, edit, ids, save, skill

TRACEBACK = """Traceback (most recent call last):
  File "/testbed/shop/cart.py", line 10, in total
  File "/testbed/shop/prices.py", line 4, in parse_price
ValueError: too many decimals
"""


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("sed -n 9,13p shop/cart.py", "", ["total"]),
        ("cd shop && head -4 cart.py", "", ["add"]),
        ("grep -rn decimals .", "./shop/prices.py:4:        raise ValueError", ["parse"]),
        ("python -m shop", TRACEBACK, ["parse", "total"]),
        ("python -m shop", TRACEBACK.encode() + b"\xff", ["parse", "total"]),
        ("grep -rl cents .", "shop/cart.py", []),
        ("cat shop/plain.py", None, []),
        ("ls", "shop", []),
    ],
)
def test_a_command_gets_the_skills_of_what_it_touched(shop, command, output, expected):
    assert ids(SkillHook(shop).on_command(command, output)) == expected


def test_a_skill_comes_once_whichever_way_it_is_reached(shop):
    hook = SkillHook(shop)
    assert ids(hook.on_file(shop / "shop/cart.py", lines=TOTAL_LINES)) == ["total"]
    assert hook.on_command("sed -n 9,13p shop/cart.py", "") == ""
    assert ids(hook.on_tool("Read", {"file_path": "shop/cart.py"})) == ["add"]
    hook.reset()
    assert ids(hook.on_file("shop/cart.py", TOTAL_LINES)) == ["total"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sed -n 1,9p shop/wide.py", ["wide-0-0", "lesson"]),
        ("sed -n 4,5p shop/wide.py", ["wide-1-0"]),
        ("sed -i '1,9s/x + /x + /' shop/wide.py", ["wide-0-0", "lesson", "wide-1-0"]),
    ],
)
def test_a_measured_skill_off_the_task_waits_for_a_close_look_or_an_edit(shop, command, expected):
    measured = [it._replace(evidence="failure") for it in add_wide_file(shop, functions=4)[:2]]
    save(shop, *measured, skill(shop, "lesson", "shop/wide.py::wide_2", model="m"))
    hook = SkillHook(shop, "m", k=1)
    assert "shop/wide.py::wide_0" in hook.on_task("wide_0 in shop/wide.py returns the wrong x")
    assert ids(hook.on_command(command, "")) == expected


def test_of_two_twins_in_one_reply_only_the_first_names_the_other(shop):
    body = "(x):\n    y = x + 1\n    return y * 2\n"
    write_files(shop, {"shop/two.py": f"def a{body}def b{body}"})
    a, b = EntityId("shop/two.py::a"), EntityId("shop/two.py::b")
    twins = ("a", a, b), ("b", b, a)
    save(shop, *(skill(shop, id, it, evidence="twin", related=(to,)) for id, it, to in twins))
    assert ids(SkillHook(shop).on_command("sed -n 1,6p shop/two.py", "")) == ["a"]
    assert ids(SkillHook(shop).on_command("sed -n 4,6p shop/two.py", "")) == ["b"]


def test_three_at_most_the_nearest_and_best_proven_first(shop):
    save(
        shop,
        skill(shop, "file", "shop/cart.py", model="m", proof=Proof(3, 3, 0)),
        skill(shop, "class", "shop/cart.py::Cart"),
        skill(shop, "a-unverified", model="m"),
        skill(shop, "b-verified", model="m", proof=Proof(1, 1, 0)),
        skill(shop, "other-model", model="n", proof=Proof(1, 1, 0)),
        skill(shop, "disabled", disabled=True),
    )
    hook = SkillHook(shop, "m")
    assert ids(hook.on_file("shop/cart.py", TOTAL_LINES)) == ["b-verified", "a-unverified", "total"]
    assert ids(hook.on_file("shop/cart.py", TOTAL_LINES)) == ["class", "file"]


def test_rereading_a_whole_file_brings_no_more_but_a_close_look_does(shop):
    save(shop, *add_wide_file(shop))
    hook = SkillHook(shop)
    assert len(ids(hook.on_command("cat shop/wide.py", ""))) == 3
    assert hook.on_command("cat shop/wide.py", "") == ""
    assert hook.on_file("shop/wide.py", (1, 33)) == ""
    assert ids(hook.on_file("shop/wide.py", (22, 23))) == ["wide-7-0"]


def test_a_whole_file_read_favours_what_the_task_is_about(shop):
    skills = add_wide_file(shop)
    save(shop, *skills, skill(shop, "global-9", "shop/wide.py::wide_9", "Converts leap seconds."))
    hook = SkillHook(shop)
    assert ids(hook.on_task("Leap seconds are converted wrongly")) == ["global-9"]
    assert ids(hook.on_file("shop/wide.py"))[0] == "wide-9-0"


def test_a_wide_grep_brings_one_skill(shop):
    paths = [f"shop/part{n}.py" for n in range(10)]
    save(shop, *(it for path in paths for it in add_wide_file(shop, 1, path=path)))
    hits = "".join(f"{path}:2:    return x + 0\n" for path in paths)
    hook = SkillHook(shop)
    assert len(ids(hook.on_command("grep -rn return shop", hits))) == 1
    assert hook.on_command("grep -rn return shop", hits) == ""


def test_budgets_hold_and_reading_leaves_room_for_edits(shop):
    save(shop, *add_wide_file(shop, 20, skills_each=3, text="A long rule. " * 130))
    hook = SkillHook(shop)
    reads = [hook.on_file("shop/wide.py", (3 * n + 1, 3 * n + 2)) for n in range(10)]
    edits = [hook.on_command(f"sed -i '{3 * n + 2}s/x/x/' shop/wide.py", "") for n in range(10, 20)]
    assert reads[0] and not reads[-1] and edits[0] and not edits[-1]
    assert max(map(len, reads + edits)) <= OBSERVATION_BUDGET
    assert sum(map(len, reads + edits)) <= CONVERSATION_BUDGET


def test_the_agents_own_edit_does_not_silence_the_skill(shop):
    old, new = "max(cents, 0)", "max(cents, 1)"
    edit(shop / "shop/cart.py", old, new)
    arguments = {"file_path": str(shop / "shop/cart.py"), "old_string": old, "new_string": new}
    text = SkillHook(shop).on_tool("Edit", arguments)
    assert ids(text) == ["total"]
    assert f"{TOTAL} (measured, drifted" in text


def test_a_file_that_does_not_parse_still_has_its_skills(shop):
    edit(shop / "shop/prices.py", "> 2:", "> 2")
    assert f"{PARSE} (measured, drifted" in SkillHook(shop).on_file("shop/prices.py", (3, 3))


def test_lines_are_placed_in_a_file_that_does_not_parse(shop):
    edit(shop / "shop/cart.py", "if discount:", "if discount")
    hook = SkillHook(shop)
    assert ids(hook.on_file("shop/cart.py", (11, 11))) == ["total"]
    assert ids(hook.on_file("shop/cart.py", (3, 3))) == ["add"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Edit", {"file_path": "shop/cart.py", "old_string": "self.changed = True", "new": ""}),
        ("Bash", {"command": "sed -i '/self.changed/d' shop/cart.py"}),
        ("Write", {"file_path": "shop/cart.py", "content": "..."}),
    ],
)
def test_an_edit_that_leaves_no_text_to_find_is_placed_by_what_drifted(shop, tool, arguments):
    edit(shop / "shop/cart.py", "        self.changed = True\n", "")
    assert ids(SkillHook(shop).on_tool(tool, arguments)) == ["add"]


def test_skills_follow_a_method_to_another_class_of_its_file(shop):
    edit(shop / "shop/cart.py", "\n    def total", "class Totals:\n    def total")
    assert "Totals.total (measured)" in SkillHook(shop).on_file("shop/cart.py", TOTAL_LINES)


def test_a_rewritten_function_has_none(shop):
    write_files(shop, {"shop/prices.py": "def parse_price(text):\n    return Money.of(text)\n"})
    assert SkillHook(shop).on_file("shop/prices.py") == ""


def test_skills_follow_a_rename_and_a_move(shop):
    edit(shop / "shop/cart.py", "def add", "def put")
    (shop / "shop/prices.py").rename(shop / "shop/money.py")
    hook = SkillHook(shop)
    assert ADD.replace("add", "put") in hook.on_file("shop/cart.py", (3, 4))
    assert "shop/money.py::parse_price (measured)" in hook.on_file("shop/money.py", (2, 3))


def test_a_namesake_in_another_file_is_no_move(shop):
    (shop / "shop/copy.py").write_bytes((shop / "shop/prices.py").read_bytes())
    assert SkillHook(shop).on_file("shop/copy.py") == ""


def test_other_languages_match_by_file(shop):
    write_files(shop, {"web/cart.ts": "export const total = 1;\n"})
    save(shop, skill(shop, "typescript", "web/cart.ts"))
    assert ids(SkillHook(shop).on_file("web/cart.ts", (1, 1))) == ["typescript"]


def test_parallel_calls_show_each_skill_once(shop):
    hook = SkillHook(shop)
    with ThreadPoolExecutor(8) as pool:
        texts = pool.map(hook.on_file, ["shop/cart.py", "shop/prices.py"] * 8)
    assert sorted(ids("".join(texts))) == ["add", "parse", "total"]


def test_a_huge_observation_is_read_at_both_ends_only(shop):
    noise = "collected 1 item\n" * 1_500_000
    assert ids(SkillHook(shop).on_command("pytest", noise * 2 + TRACEBACK)) == ["parse", "total"]
    assert SkillHook(shop).on_command("pytest", noise + TRACEBACK + noise) == ""
