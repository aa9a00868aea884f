import html
import re
import shutil
from pathlib import Path

from pytest_skillforge.report.contents import gather
from pytest_skillforge.settings import Settings
from support import synth, write_files
from support.skills import BASKET, invoke, replace_in, shop_library, skill_for


def page_of(library, *arguments, **options):
    path = invoke(library, "report", *arguments, **options).stdout.strip()
    return Path(path).read_text(encoding="utf-8")


def words_of(page):
    visible = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", page)
    return " ".join(html.unescape(visible).split())


def states(library):
    files = gather(library.root, Settings()).files
    return {function.name: function.state for file in files for function in file.functions}


def test_the_map_tells_skills_from_tests_from_blind_spots(fill):
    assert states(fill()) == {
        "total": "learned",
        "Basket.add": "measured",
        "Basket.__init__": "tested",
        "ship": "unreached",
    }


def chores(library):
    return {it.title: (it.command, it.items) for it in gather(library.root, Settings()).chores}


def test_nothing_empty_is_shown_and_a_tested_function_without_a_skill_is_no_gap(library):
    page = page_of(library)
    assert re.findall(r'<section id="(\w+)">', page) == ["act", "map"]
    assert set(re.findall(r'href="#(\w+)"', page)) == {"top", "act", "map"}
    assert "3 of 4 functions reached by passing tests" in words_of(page)
    assert chores(library) == {
        "Functions that no passing test was seen to run": (
            "skillforge-synth show shop/post.py::ship",
            ["shop/post.py::ship"],
        )
    }


def test_each_stale_skill_comes_with_the_command_that_settles_it(library):
    pinned = skill_for(library, "shop/post.py::ship", "Label first.", key="a", pinned=True)
    others = [
        skill_for(library, "shop/post.py::ship", "Returns the label.", key="b"),
        skill_for(library, "shop/post.py::ship", "Unwanted.", key="c", disabled=True),
    ]
    library.save([pinned, *others])
    write_files(library.root, {"shop/post.py": "def ship():\n    raise OSError\n"})
    [made, kept, *_] = chores(library).values()
    assert made == ("skillforge-synth refresh", ["shop/post.py::ship"])
    assert kept[0] == f"skillforge-synth skills --pin {pinned.id}"
    invoke(library, *kept[0].split()[1:])
    assert kept not in chores(library).values()


def test_failing_and_unsteady_tests_and_unguarded_lines_of_a_real_run(tmp_path):
    library = shop_library(tmp_path)
    tests = """
        from types import SimpleNamespace
        from shop.cart import total

        seen = []

        def test_total():
            seen.append(1)
            assert total([SimpleNamespace(price=5, count=2)]) == 10

        def test_second():
            assert total([SimpleNamespace(price=5, count=0)], 50) == 0
            assert seen

        def test_weak():
            total([SimpleNamespace(price=5, count=1)])

        def test_cart():  # named as its file is, yet no doctest
            assert False
        """
    source = """
        def total(items, discount=0):
            cents = sum(item.price * item.count for item in items)
            if cents == 5:
                cents += 1
            return cents
        """
    write_files(tmp_path, {"test_cart.py": tests, "shop/cart.py": source})
    synth(tmp_path, "run", "--sandbox", "local", "--", "-k", "not slow")
    found = chores(library)
    assert found["Failing tests"][0] == "pytest test_cart.py::test_cart"
    assert found["Tests that are flaky or depend on their order"][1] == [
        "test_cart.py::test_second"
    ]
    words = words_of(page_of(library))
    assert "shop/cart.py:4 total without cents += 1 run by 1 test" in words
    assert "selected by pytest -k 'not slow' ; a test that these arguments leave out" in words
    replace_in(tmp_path / "shop/cart.py", "+= 1", "+= 2")
    assert "Lines that no test guards" not in words_of(page_of(library))


def test_an_outdated_trace_claims_no_blind_spot_and_a_stale_skill_no_cover(fill):
    library = fill()
    write_files(library.root, {"shop/cart.py": f"def total(items):\n    return 0\n{BASKET}"})
    assert states(library)["total"] == states(library)["ship"] == "untraced"
    assert "Tests whose trace is out of date 1" in words_of(page_of(library))


def test_every_record_is_shown(fill):
    words = words_of(page_of(fill()))
    for expected in (
        "20 features \N{MINUS SIGN}7 recalled test_total",
        "repair 1 12,000 0 345 $0.2500",
        "Totals have fractions of a cent",
        "+ cents -= cents * discount / 100",
        "Look first. cat shop/cart.py exit 1 What it printed",
        "10 tasks of 12 planned",
        "full 60%",
        "full +20",
        "full inconclusive Better on 2 tasks and worse on 0; exact p = 1. It would take about",
        "3 skills excluded: from a later commit",
        "Two tasks did not finish.",
    ):
        assert expected in words


def test_an_unknown_price_is_not_shown_as_nothing(fill):
    assert "12,345 tokens price unknown" in words_of(page_of(fill(cost=None)))


def test_markup_in_any_record_stays_text(fill):
    page = page_of(fill("</script><marquee>{{7*7}}"))
    assert "<marquee" not in page
    assert page.count("</script>") == 2
    assert "cent</script><marquee>{{7*7}}" in words_of(page)


def test_a_key_in_a_trajectory_is_not_passed_on(fill):
    library = fill(" dummy-value-of-a-key")
    assert "printed dummy-value-of-a-key" in page_of(library)
    assert "dummy-value-of-a-key" not in page_of(library, env={"SHOP_KEY": "dummy-value-of-a-key"})


def test_a_fresh_clone_has_a_report_of_its_skills(fill, tmp_path):
    clone = shop_library(tmp_path / "clone")
    shutil.copytree(fill().folder, clone.folder)
    replace_in(clone.folder / "shop/cart.py.toml", "kind = 'global'", "kind = oops")
    page = page_of(clone, "--output", tmp_path / "out" / "report.html")
    assert "Money is whole" in page
    assert "No trace is stored" in page
    assert "<code>.skillforge/skills/shop/cart.py.toml, line " in page
    assert str(tmp_path) not in page


def test_without_a_store_it_says_what_to_run(tmp_path):
    assert "skillforge-synth run" in invoke(shop_library(tmp_path), "report", exit_code=1).stderr
