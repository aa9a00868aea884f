import shutil
from pathlib import Path

import pytest

from support.skills import invoke, skill_for

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_report(browser):
    """Every test also checks that the page asks for nothing else and logs no error."""
    context = browser.new_context(offline=True)
    trouble = []

    def open_report(library):
        url = Path(invoke(library, "report").stdout.strip()).as_uri()
        page = context.new_page()
        page.on("request", lambda request: request.url == url or trouble.append(request.url))
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.goto(url)
        return page

    yield open_report
    context.close()
    assert trouble == []


def test_from_the_map_to_a_skill_to_its_issue(fill, open_report):
    page = open_report(fill())
    expect(page.locator("#skill-list .skill")).to_have_count(2)
    page.locator(".file summary", has_text="cart.py").click()
    page.locator(".file").get_by_role("link", name="total").click()
    skill = page.locator("#skill-list .skill")
    expect(skill).to_have_count(1)
    expect(skill).to_contain_text("passed 2 of 2 times with it")
    expect(skill.locator(".tag")).to_have_text(
        ["local", "learned by gpt-5-mini", "verified", "fresh"]
    )
    skill.get_by_role("link", name="shop-1").click()
    expect(page.locator(".issue .diff .added").first).to_be_visible()
    expect(page.locator(".issue .skill")).to_contain_text("Money is whole cents.")


def test_filters_and_the_order_of_the_map(fill, open_report):
    page = open_report(fill())
    page.get_by_label("kind").select_option("global")
    expect(page.locator("#skill-list .text")).to_have_text(["Items stay sorted."])
    page.get_by_label("mark").select_option("verified")
    expect(page.get_by_role("status")).to_have_text("0 of 2 skills")
    page.get_by_label("Order of files").select_option("unreached")
    expect(page.locator(".file").first).to_contain_text("post.py")


def test_an_estimate_is_drawn_where_its_value_lies(fill, open_report):
    page = open_report(fill())
    plot = page.locator(".plot").nth(1)
    frame, dot = plot.bounding_box(), plot.locator("circle").bounding_box()
    assert (dot["x"] + dot["width"] / 2 - frame["x"]) / frame["width"] == pytest.approx(
        0.6, abs=0.01
    )


def test_markup_in_any_record_stays_text(fill, open_report):
    markup = "\"'></script></pre><img src=x onerror=console.log(1)><!--<script>"
    page = open_report(fill(markup))
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    expect(page.locator(".issue .skill .text")).to_contain_text(markup)
    expect(page.locator(".steps pre")).to_contain_text(markup)
    expect(page.locator("img")).to_have_count(0)


def test_it_fits_a_phone(fill, open_report):
    page = open_report(fill("x" * 200))
    page.set_viewport_size({"width": 375, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_ten_thousand_skills_are_searchable_and_drawn_a_page_at_a_time(library, open_report):
    skill = skill_for(library, "shop/post.py::ship", "")
    library.save(skill._replace(id=f"id-{n}", text=f"Note n{n}x.") for n in range(10_000))
    page = open_report(library)
    expect(page.get_by_role("status")).to_have_text("10,000 of 10,000 skills")
    assert page.evaluate("document.querySelectorAll('*').length") < 1500
    page.locator("#more-skills").click()
    expect(page.locator("#skill-list .skill")).to_have_count(50)
    page.get_by_label("Search skills").fill("N9876X note")
    expect(page.locator("#skill-list .text")).to_have_text(["Note n9876x."])
