"""The stage on a small project, through the real trace, lab and library."""

import json
import shutil
import sys
import uuid
from pathlib import Path

import pytest

from pytest_skillforge.base.funnel import Funnel
from pytest_skillforge.base.store import Store
from pytest_skillforge.library.curation import curate
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.pipeline import open_context
from pytest_skillforge.repo.tree import Checkout
from pytest_skillforge.report.contents import gather
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.measure import unguarded
from pytest_skillforge.stages.measure.records import MEASUREMENTS, breaking_probes
from pytest_skillforge.stages.measure.stage import measure
from pytest_skillforge.stages.measure.unguarded import unguarded_lines
from skillforge_runtime.base.ids import EntityId
from support import git, write_files
from support.host_events import shell
from support.shop import run_hook
from support.skills import skill_for

LEDGER = Path(__file__).parents[2] / "fixtures" / "ledger"
HIDDEN = shutil.ignore_patterns(".*")
PROJECT = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        pythonpath = ["."]
        addopts = "--disable-plugin-autoload"
    """,
    "shop/__init__.py": "",
    "shop/stock.py": """
        def receive(stock, name, count):
            name = name.lower()
            stock[name] = count


        def label(name):
            if name == "tea":
                return "Tea"
            return name.title()


        def width():
            return 20


        def fee(amount):
            if amount > 100:
                return 0
            return 0


        def never_called():
            return 1
    """,
    "shop/till.py": """
        from shop.stock import width


        def sell(stock, name):
            return stock[name] - 1


        def rule():
            return "-" * width()
    """,
    "tests/test_shop.py": """
        from shop.stock import fee, label, receive
        from shop.till import rule, sell


        def test_selling_what_was_received():
            stock = {}
            receive(stock, "TEA", 3)
            assert sell(stock, "tea") == 2


        def test_label():
            assert label("tea") == "Tea"


        def test_rule():
            assert len(rule()) == 20


        def test_fee():
            assert fee(200) == 0


        def test_broken_fee():
            assert fee(200) == 1
    """,
}


class Run:
    def __init__(self, root, changed_only=False, **settings):
        self.root = root
        funnel, store = Funnel(), Store.of(root)
        library = SkillLibrary(store, root)
        chosen = Settings(sandbox="local", python=sys.executable, jobs=2, **settings)
        with store.writing(), open_context(root, chosen, store, funnel, timed=True) as context:
            measure(context, library, changed_only=changed_only)
            self.breaking = [
                (probe, probe.changes(context.snapshot))
                for probe in breaking_probes(
                    store, context.snapshot, EntityId("shop/stock.py::receive")
                )
            ]
        self.rows = {row.label: row for row in funnel.record().rows if row.stage == "measure"}
        self.notes = funnel.record().notes
        self.skills = {it.entity.name: it for it in library.skills()}
        self.unguarded = {it.entity.name: it for it in unguarded_lines(store, Checkout(root))}
        self.probes = self.rows["probes run"].count if "probes run" in self.rows else 0

    def text(self, name):
        return self.skills[name].text


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    root = write_files(tmp_path_factory.mktemp("shop"), PROJECT)
    git(root, "init", "-q")
    run = Run(root)
    commit(root)
    return root, run


@pytest.fixture
def first(measured):
    return measured[1]


@pytest.fixture
def root(measured, tmp_path):
    return shutil.copytree(measured[0], tmp_path / "shop")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def commit(root):
    git(root, "add", ".")
    git(root, "commit", "-qm", "Work")


def project(folder, **files):
    """`app` is app.py, and `test_app` is tests/test_app.py."""
    paths = {f"{'tests/' * name.startswith('test')}{name}.py": it for name, it in files.items()}
    return write_files(folder, {"pyproject.toml": PROJECT["pyproject.toml"], **paths})


def skill_files(root):
    folder = root / ".skillforge" / "skills"
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_what_reading_would_not_show_becomes_a_skill(first):
    (skill,) = first.skills.values()
    assert (skill.entity, skill.kind, skill.origin) == (
        "shop/stock.py::receive",
        "local",
        "measured",
    )
    assert skill.text == (
        "Without `name = name.lower()` the failure shows up later, in `sell` (shop/till.py): "
        "`KeyError: 'tea'`."
    )
    assert (skill.evidence, skill.related) == ("failure", ("shop/till.py::sell",))
    assert skill.test == "tests/test_shop.py::test_selling_what_was_received"


def test_an_unguarded_branch_is_listed_unless_a_failing_test_runs_it(first):
    (line,) = first.unguarded.values()
    assert line == ("shop/stock.py::label", 8, 'the branch for `name == "tea"`', 1, "")


def test_a_comment_costs_nothing_and_moves_the_probes_with_it(root, first):
    before = skill_files(root)
    edit(root / "shop/stock.py", "def receive", "# Goods in.\n\n\ndef receive")
    edit(root / "tests/test_shop.py", "def test_label", "# Labels.\ndef test_label")
    again = Run(root)
    assert (first.probes > 1, again.probes) == (True, 0)
    assert skill_files(root) == before
    assert [it.line for it, _ in again.breaking] == [it.line + 3 for it, _ in first.breaking]
    probe, changes = again.breaking[0]
    assert probe.failing_tests == ("tests/test_shop.py::test_selling_what_was_received",)
    assert changes["shop/stock.py"] == (root / "shop/stock.py").read_bytes().replace(
        b"    name = name.lower()\n", b""
    )


def test_refresh_runs_no_test_in_the_sandbox_where_no_skill_can_come_of_the_edit(root):
    for cache in ("probes", "baseline"):
        shutil.rmtree(root / ".skillforge" / cache)
    before = skill_files(root)
    edit(root / "shop/stock.py", "return name.title()", "return name.capitalize()")
    assert Run(root, changed_only=True).probes == 0
    assert not (root / ".skillforge" / "baseline").exists()
    assert skill_files(root) == before


def test_a_skill_follows_what_the_code_that_it_names_does_now(root):
    before = skill_files(root)
    edit(root / "shop/till.py", "stock[name] - 1", "-1 + stock[name]")
    assert Run(root, changed_only=True).probes > 0
    assert skill_files(root) == before
    edit(root / "shop/till.py", "stock[name]", "max(stock.values())")
    assert Run(root, changed_only=True).skills == {}


def test_a_skill_outlasts_a_failing_test_but_not_a_deleted_one(root):
    edit(root / "shop/till.py", "- 1", "- 2")
    assert list(Run(root).skills) == ["receive"]
    edit(root / "tests/test_shop.py", "test_selling_what_was_received", "helper")
    assert Run(root).skills == {}


def test_a_deleted_function_takes_its_skill_and_its_findings_along(root):
    edit(root / "shop/stock.py", "def receive(stock, name, count):", "class receive:\n  def no():")
    assert Run(root).skills == {}
    assert Store.of(root).records(MEASUREMENTS).get("shop/stock.py::receive") is None


def test_filler_of_format_1_is_retired_unless_a_person_chose_it(root, first):
    library = SkillLibrary(Store.of(root), root)
    filler = [
        skill_for(library, f"shop/stock.py::{it}", "Run by: pytest", kind="global")
        for it in ("fee", "width")
    ]
    library.save([*filler, skill_for(library, "shop/till.py::rule", "A lesson.", model="m")])
    curate(library, [("pin", filler[1].id)])
    again = Run(root)
    assert set(again.skills) == {"receive", "width", "rule"}
    assert again.rows["measured skills of format 1 retired"].count == 1
    assert any("were retired" in note for note in again.notes)


@pytest.mark.slow
def test_a_new_test_that_notices_a_branch_takes_it_off_the_list(root):
    new = """
        from shop.stock import label

        class Untitled(str):
            title = None

        def test_tea_needs_no_title():
            assert label(Untitled("tea")) == "Tea"
    """
    refreshed = Run(write_files(root, {"tests/test_more.py": new}), changed_only=True)
    assert (refreshed.probes, refreshed.unguarded) == (0, {})
    again = Run(root)
    assert (again.probes, again.unguarded) == (1, {})


@pytest.mark.slow
def test_without_time_skills_of_a_fresh_clone_are_kept_and_the_next_run_carries_on(root, first):
    shutil.rmtree(root / ".skillforge" / "probes")
    before = skill_files(root)
    edit(root / "shop/till.py", "stock[name] - 1", "-1 + stock[name]")
    stopped = Run(root, max_minutes=0)
    assert stopped.probes == 0
    assert stopped.rows["functions not probed yet (--max-minutes)"].examples == (
        "shop/stock.py::receive",
    )
    assert any("carry on" in note for note in stopped.notes)
    assert skill_files(root) == before
    assert Run(root).probes == first.probes
    assert skill_files(root) == before


@pytest.mark.slow
def test_measured_skills_can_be_turned_off(root):
    shutil.rmtree(root / ".skillforge" / "skills")
    assert Run(root, measured=False).skills == {}


@pytest.mark.slow
@pytest.mark.parametrize("fresh_clone", [False, True])
def test_a_part_of_the_suite_takes_nothing_from_the_skills_that_it_reaches(tmp_path, fresh_clone):
    root = shutil.copytree(LEDGER, tmp_path / "ledger", ignore=HIDDEN)
    before = Run(root).skills
    if fresh_clone:
        shutil.rmtree(root / ".skillforge" / "probes")
    after = Run(root, pytest_args=("tests/test_money.py",)).skills
    assert {key: after.get(key) for key in before} == before


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    root = tmp_path_factory.mktemp("measured") / "ledger"
    shutil.copytree(LEDGER, root, ignore=HIDDEN)
    return Run(root, pytest_args=("--disable-plugin-autoload",))


def test_a_cache_that_another_method_reads_is_named(ledger):
    assert ledger.text("Book.post") == (
        "`Book.balance` reads `_totals`. Without `self._totals.clear()`, "
        "tests/test_statements.py::test_a_report_follows_each_import fails."
    )


def test_a_correction_that_another_module_checks_is_named(ledger):
    assert ledger.text("allocate") == (
        "Without `shares[weights.index(max(weights))] += amount - sum(shares)` the failure shows "
        "up later, in `Book.post` (src/ledger/book.py): `LedgerError: unbalanced: bill`."
    )
    assert len(ledger.skills) == 2


def test_an_assertion_helper_in_the_source_is_no_distant_failure(tmp_path):
    files = {name: it for name, it in PROJECT.items() if "tests/" not in name}
    files["shop/till.py"] = "def assert_sold(stock, item):\n    assert item in stock, 'gone'\n"
    files["tests/test_shop.py"] = """
        from shop.stock import receive
        from shop.till import assert_sold

        def test_selling():
            receive(stock := {}, "Tea", 2)
            assert_sold(stock, "tea")

        def test_receiving():
            receive(stock := {}, "tea", 2)
            assert stock == {"tea": 2}
    """
    assert Run(write_files(tmp_path, files)).skills == {}


def test_a_special_case_for_one_caller_in_another_module_names_that_caller(tmp_path):
    app = """
        import json

        def loads(text):
            if not text:
                return None
            return json.loads(text)
    """
    reader = """
        import json, app

        def optional(text):
            return [app.loads(text)]

        def namesake(text):
            return json.loads(text)
    """
    tests = """
        import app, pytest

        @pytest.mark.parametrize("number", [1, 2, 3])
        def test_numbers(number): assert app.loads(str(number)) == number
    """
    more = """
        import reader

        def test_empty(): assert [reader.namesake("1"), *reader.optional("")] == [1, None]
    """
    run = Run(project(tmp_path, app=app, reader=reader, test_app=tests, test_reader=more))
    assert {name: it.text for name, it in run.skills.items()} == {
        "loads": "`optional` (reader.py) relies on the branch for `not text`: without it "
        "tests/test_reader.py::test_empty fails."
    }


def test_a_slow_suite_gets_only_the_probes_and_tests_that_can_give_a_skill(tmp_path, monkeypatch):
    monkeypatch.setattr(unguarded, "_SLOWEST_SUITE", 0)
    app = """
        def load(shelf, items):
            shelf.cached = None
            shelf.items = items
            items.reverse()

        def alone(items):
            items.reverse()
    """
    reader = """
        def total(shelf):
            return shelf.cached or sum(shelf.items)
    """
    tests = """
        import app, types

        def test_load(): app.load(types.SimpleNamespace(), [])
        def test_alone(): app.alone([])
    """
    slow = """
        import app, reader, time, types

        def test_total():
            time.sleep(0.3)
            app.load(shelf := types.SimpleNamespace(cached=9), [1])
            assert reader.total(shelf) == 1
    """
    run = Run(project(tmp_path, app=app, reader=reader, test_app=tests, test_reader=slow))
    assert {name: it.text for name, it in run.skills.items()} == {
        "load": "`total` (reader.py) reads `cached`. Without `shelf.cached = None`, "
        "tests/test_reader.py::test_total fails."
    }
    assert run.probes == 1
    assert any("only where the tests take under a minute" in note for note in run.notes)


def test_a_failure_that_does_not_come_again_is_not_blamed_on_the_probe(tmp_path):
    """The test fails the first time that the probe is on, as a flaky one might."""
    marker = tmp_path / "failed-once"
    app = "def tidy(text):\n    text = text.strip()\n    return text\n"
    reader = f"""
        import os

        def check(text):
            if text != "a" and not os.path.exists({str(marker)!r}):
                open({str(marker)!r}, "w").close()
                raise OSError("now and then")
    """
    tests = "import app, reader\ndef test_it(): reader.check(app.tidy(' a'))"
    run = Run(project(tmp_path / "app", app=app, reader=reader, test_app=tests))
    assert run.rows["failures that did not come again"].examples == ("app.py::tidy",)
    assert run.skills == {}


def test_a_test_that_needs_another_to_run_first_is_no_witness(tmp_path):
    files = {
        "pyproject.toml": PROJECT["pyproject.toml"],
        "app.py": """
            READY = []

            def prepare():
                READY.append(1)

            def harmless(items):
                items.reverse()
                return len(items)
        """,
        "tests/test_app.py": """
            import app

            def test_before():
                app.prepare()

            def test_dependent():
                assert app.harmless([1]) == 1
                assert app.READY

            def test_after():
                app.prepare()
        """,
    }
    run = Run(write_files(tmp_path, files))
    assert run.rows["inconclusive probes (unreliable tests)"].examples == ("app.py::harmless",)
    assert run.skills == run.unguarded == {}


def test_what_a_cache_an_import_or_the_hash_seed_may_guard_is_not_called_unguarded(tmp_path):
    app = """
        import functools

        def tidy(text):
            text = text.strip()
            return text

        @functools.cache
        def title():
            return tidy(" a ")

        def slug(text):
            text = text.lower()
            return text

        def ordered(items):
            items = sorted(items)
            return list(items)

        def spare(text):
            text = text.expandtabs()
            return text

        HOME = slug("Home")
    """
    early = """
        import app

        def test_fills_the_cache(): app.title()
        def test_slug(): assert app.slug("a") == "a"
        def test_ordered(): assert app.ordered({1, 2}) == [1, 2]
        def test_spare(): assert app.spare("a") == "a"
    """
    late = "import app\ndef test_values(): assert (app.title(), app.HOME) == ('a', 'home')"
    assert list(Run(project(tmp_path, app=app, test_a=early, test_z=late)).unguarded) == ["spare"]


def test_a_test_inside_a_source_file_is_no_blind_spot(tmp_path):
    inline = "def fee():\n    return 5\n\ndef test_fee():\n    assert fee() == 5\n"
    settings = PROJECT["pyproject.toml"].rstrip(" ") + '        python_files = ["*.py"]'
    Run(root := write_files(tmp_path, {"pyproject.toml": settings, "fees.py": inline}))
    [mapped] = gather(root, Settings()).files
    assert [function.name for function in mapped.functions] == ["fee"]


def test_twins_are_found_with_no_time_to_probe(tmp_path):
    source = (LEDGER.parent / "courier/courier/broker.py").read_text()
    assert "def deliver" in source
    root = shutil.copytree(LEDGER.parent / "courier", tmp_path / "courier", ignore=HIDDEN)
    write_files(root, {"courier/copy.py": source})
    run = Run(root, max_minutes=0)
    assert run.probes == 0
    assert run.skills["Broker.deliver"].evidence == "twin"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("src/ledger/book.py", "_totals", "_sums"),
        ("src/ledger/book.py", "def balance", "def total"),
        ("tests/test_statements.py", "test_a_report_follows_each_import", "test_reports"),
    ],
)
def test_a_skill_is_withheld_once_the_other_code_that_it_names_is_different(
    ledger, tmp_path, path, old, new
):
    root = shutil.copytree(ledger.root, tmp_path / "ledger")

    def told():
        return "Book.balance" in json.dumps(
            run_hook(
                root,
                "codex",
                shell("codex", root, "cat src/ledger/book.py") | {"session_id": uuid.uuid4().hex},
            )
        )

    assert told() and told()
    text = (root / path).read_text()
    start = text.index("def balance") if old == "_totals" else 0
    (root / path).write_text(text[:start] + text[start:].replace(old, new))
    assert not told()
