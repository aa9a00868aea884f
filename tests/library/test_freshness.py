import os

import pytest

from pytest_skillforge.library.freshness import FreshnessCounts, count_freshness
from skillforge_runtime.skills import moves
from skillforge_runtime.skills.freshness import FreshnessChecker
from support import git, write_files
from support.skills import BASKET, SHIP, TOTAL, replace_in, skill_for

CART, ADD, SUM = "shop/cart.py", "shop/cart.py::Basket.add", "shop/cart.py::total"
REWRITTEN = "def total(items, discount=0):\n    return Pricing(discount).quote(items).amount\n"
GUARDED = TOTAL.replace("    cents =", "    assert 0 <= discount <= 100\n    cents =", 1)


@pytest.mark.parametrize("thorough", [False, True])
@pytest.mark.parametrize(
    ("entity", "files", "expected"),
    [
        (SUM, {CART: f"# moved down\n{BASKET}{TOTAL}"}, ("fresh", SUM)),
        (SUM, {CART: GUARDED}, ("drifted", SUM)),
        (SUM, {CART: f"{TOTAL}    if ("}, ("drifted", SUM)),
        (SUM, {CART: REWRITTEN}, ("stale", SUM)),
        (SUM, {CART: BASKET}, ("stale", SUM)),
        (SUM, {CART: None}, ("stale", SUM)),
        (SUM, {CART: TOTAL.replace("total", "due")}, ("fresh", f"{CART}::due")),
        (SUM, {CART: GUARDED.replace("total", "due")}, ("drifted", f"{CART}::due")),
        (SUM, {CART: BASKET, "shop/price.py": TOTAL}, ("fresh", "shop/price.py::total")),
        (SUM, {CART: None, "src/a/b.py": GUARDED}, ("drifted", "src/a/b.py::total")),
        (SUM, {CART: BASKET, "shop/price.py": REWRITTEN}, ("stale", SUM)),
        (SUM, {CART: None, "shop/a.py": TOTAL, "shop/b.py": TOTAL}, ("stale", SUM)),
        (SUM, {CART: None, "build/lib/shop/cart.py": TOTAL}, ("stale", SUM)),
        (SUM, {CART: None, "env/pyvenv.cfg": "", "env/cart.py": TOTAL}, ("stale", SUM)),
        (ADD, {CART: BASKET.replace("Basket", "Cart")}, ("fresh", f"{CART}::Cart.add")),
        (ADD, {CART: BASKET.replace("def add", "def put")}, ("fresh", f"{CART}::Basket.put")),
        (ADD, {CART: TOTAL, "shop/b.py": BASKET}, ("fresh", "shop/b.py::Basket.add")),
        (f"{CART}::Basket", {CART: BASKET.replace("Basket", "Cart")}, ("fresh", f"{CART}::Cart")),
        ("shop/post.py", {"shop/post.py": None, "mail/post.py": SHIP}, ("fresh", "mail/post.py")),
    ],
)
def test_judging(library, entity, files, expected, thorough):
    skill = skill_for(library, entity, "A lesson.")
    write_files(library.root, {name: text for name, text in files.items() if text is not None})
    for name in (name for name, text in files.items() if text is None):
        (library.root / name).unlink()
    assert FreshnessChecker(library.root, thorough=thorough).check(skill) == expected


def test_a_thorough_search_finds_what_was_both_moved_and_renamed(library):
    skill = skill_for(library, SUM, "A lesson.")
    write_files(library.root, {CART: BASKET, "shop/price.py": TOTAL.replace("total", "due")})
    assert FreshnessChecker(library.root, thorough=True).check(skill)[1] == "shop/price.py::due"


def test_deleting_a_function_is_not_a_rename_to_its_twin(library):
    twin = TOTAL.replace("total", "subtotal")
    write_files(library.root, {CART: TOTAL + twin})
    library.save([skill_for(library, SUM, "A lesson.")])
    write_files(library.root, {CART: twin})
    assert FreshnessChecker(library.root, thorough=True).check(*library.skills()) == ("stale", SUM)


def test_the_quick_search_is_bounded(library, monkeypatch):
    skill = skill_for(library, SUM, "A lesson.")
    write_files(library.root, {CART: BASKET, "far/away.py": TOTAL})
    monkeypatch.setattr(moves, "_MAX_FILES", 2)
    assert FreshnessChecker(library.root).check(skill)[0] == "stale"
    assert FreshnessChecker(library.root, thorough=True).check(skill)[0] == "fresh"


def test_one_judge_follows_an_agent_through_its_edits(library):
    skill, checker = skill_for(library, SUM, "A lesson."), FreshnessChecker(library.root)
    path = library.root / CART
    assert checker.check(skill)[0] == "fresh"
    before = path.stat()
    replace_in(path, "// 100", "// 101")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert checker.check(skill)[0] == "drifted"
    path.write_text(BASKET)
    assert checker.check(skill)[0] == "stale"
    write_files(library.root, {"shop/price.py": TOTAL})
    assert checker.check(skill) == ("fresh", "shop/price.py::total")


def test_a_fingerprint_of_a_later_version_is_not_held_against_a_skill(library):
    skill = skill_for(library, SUM, "A lesson.")._replace(fingerprint="2:later")
    assert FreshnessChecker(library.root).check(skill)[0] == "drifted"


def test_the_freshness_counts_leave_out_disabled_skills(library, saved):
    write_files(library.root, {CART: GUARDED})
    assert count_freshness(saved, library.root) == FreshnessCounts(fresh=1, drifted=1, stale=1)
    assert count_freshness(saved, library.root).stale_share == pytest.approx(1 / 3)
    saved[0] = saved[0]._replace(disabled=True)
    assert count_freshness(saved, library.root).stale_share == 0


def test_following_a_move_keeps_the_id_the_comments_and_the_drift(library, saved, cart_file):
    library.save([saved[2]._replace(related=(SUM,))])
    replace_in(
        cart_file, f"[[skill]]\nid = '{saved[1].id}", f"# Why\n[[skill]]\nid = '{saved[1].id}"
    )
    write_files(library.root, {CART: BASKET, "shop/price.py": GUARDED})
    assert library.follow_moves() == {SUM: "shop/price.py::total"}
    _, ship, total = library.skills()
    assert total == saved[1]._replace(entity="shop/price.py::total")
    assert ship.related == (total.entity,)
    assert "# Why" in (library.folder / "shop/price.py.toml").read_text()
    assert total.id not in cart_file.read_text()
    assert library.follow_moves() == {}


def test_a_moved_skill_is_not_made_twice(library, saved):
    write_files(library.root, {CART: BASKET, "shop/price.py": TOTAL})
    library.follow_moves()
    library.save([skill_for(library, "shop/price.py::total", "New words.")], retire=[saved[1].id])
    assert [(it.id, it.text) for it in library.skills()[2:]] == [(saved[1].id, "New words.")]


def test_a_deleted_skill_does_not_return_with_its_renamed_function(library, saved, cart_file):
    cart_file.unlink()
    replace_in(library.root / CART, "def total", "def due")
    library.follow_moves()
    assert library.save([skill_for(library, f"{CART}::due", "New words.")]) == []


def test_new_code_under_a_vacated_name_gets_a_skill_of_its_own(library, saved):
    write_files(library.root, {CART: BASKET, "shop/price.py": TOTAL})
    library.follow_moves()
    assert library.save([saved[1]]) == []
    write_files(library.root, {CART: BASKET + REWRITTEN})
    newcomer = skill_for(library, SUM, "About the newcomer.")
    assert len(library.save([newcomer])) == 1
    assert library.save([newcomer]) == []
    texts = {skill.entity: skill.text for skill in library.skills()}
    assert (texts[SUM], texts["shop/price.py::total"]) == (newcomer.text, saved[1].text)


def test_a_deleted_skill_does_not_return_once_its_code_is_edited_and_moved(
    library, saved, cart_file
):
    cart_file.unlink()
    write_files(library.root, {CART: BASKET, "shop/price.py": GUARDED})
    library.follow_moves()
    assert library.save([skill_for(library, "shop/price.py::total", "Measured anew.")]) == []


@pytest.mark.parametrize(("ignored", "expected"), [("backup/", "stale"), ("*", "fresh")])
def test_a_copy_that_git_ignores_is_no_move(library, ignored, expected):
    skill = skill_for(library, SUM, "A lesson.")
    git(library.root, "init")
    write_files(library.root, {CART: BASKET, "backup/cart.py": TOTAL, ".gitignore": ignored})
    assert FreshnessChecker(library.root).check(skill)[0] == expected
