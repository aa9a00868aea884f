import html
import re
import shutil
from pathlib import Path

from pytest_skillforge.repo.tree import Checkout
from pytest_skillforge.report.contents import gather
from pytest_skillforge.runners.registry import runner_for
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.measure.records import Measurement
from pytest_skillforge.stages.measure.skill_text import global_skill
from skillforge_runtime.base.ids import EntityId, TestId
from support import write_files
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


def test_a_skill_that_only_names_a_test_leaves_its_function_unpractised(library):
    entity, test = EntityId("shop/cart.py::total"), TestId("tests/test_cart.py::test_total")
    draft = global_skill(Measurement(entity, "", ()), test, runner_for(Checkout(library.root)))
    library.save([skill_for(library, entity, draft.text, kind="global")])
    assert states(library)["total"] == "tested"


def test_an_outdated_trace_claims_no_blind_spot_and_a_stale_skill_no_cover(fill):
    library = fill()
    write_files(library.root, {"shop/cart.py": f"def total(items):\n    return 0\n{BASKET}"})
    assert states(library)["total"] == states(library)["ship"] == "untraced"
    assert "The code has changed under 1 test" in words_of(page_of(library))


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
    assert "fixed: .skillforge/skills/shop/cart.py.toml, line 7" in page
    assert str(tmp_path) not in page


def test_without_a_store_it_says_what_to_run(tmp_path):
    assert "skillforge-synth run" in invoke(shop_library(tmp_path), "report", exit_code=1).stderr
