"""The stage on a small project, through the real trace, lab and library."""

import shutil
import sys
from pathlib import Path

import pytest

from pytest_skillforge.base.funnel import Funnel
from pytest_skillforge.base.store import Store
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.pipeline import open_context
from pytest_skillforge.report.contents import gather
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.measure.records import MEASUREMENTS, breaking_probes
from pytest_skillforge.stages.measure.stage import measure
from skillforge_runtime.base.ids import EntityId
from support import write_files

LEDGER = Path(__file__).parents[2] / "fixtures" / "ledger"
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
    def __init__(self, root, **settings):
        funnel, store = Funnel(), Store.of(root)
        library = SkillLibrary(store, root)
        chosen = Settings(sandbox="local", python=sys.executable, jobs=2, **settings)
        with store.writing(), open_context(root, chosen, store, funnel) as context:
            measure(context, library)
            self.breaking = [
                (probe, probe.changes(context.snapshot))
                for probe in breaking_probes(
                    store, context.snapshot, EntityId("shop/stock.py::receive")
                )
            ]
        self.rows = {row.label: row for row in funnel.record().rows if row.stage == "measure"}
        self.notes = funnel.record().notes
        self.skills = {(it.kind, it.entity.partition("::")[2]): it for it in library.skills()}
        self.probes = self.rows["probes run"].count if "probes run" in self.rows else 0

    def text(self, kind, name):
        return self.skills[kind, name].text


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    root = write_files(tmp_path_factory.mktemp("shop"), PROJECT)
    return root, Run(root)


@pytest.fixture
def first(measured):
    return measured[1]


@pytest.fixture
def root(measured, tmp_path):
    return shutil.copytree(measured[0], tmp_path / "shop")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def skill_files(root):
    folder = root / ".skillforge" / "skills"
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_reached_function_has_a_global_skill(first):
    names = {name for kind, name in first.skills if kind == "global"}
    assert names == {"receive", "label", "width", "fee", "sell", "rule"}
    assert {(it.origin, it.model) for it in first.skills.values()} == {("measured", None)}


def test_a_failure_in_another_module_is_named(first):
    for kind in ("global", "local"):
        assert "`sell` (shop/till.py)" in first.text(kind, "receive")
        assert "KeyError" in first.text(kind, "receive")
        assert first.skills[kind, "receive"].related == ("shop/till.py::sell",)
    command = "pytest tests/test_shop.py::test_selling_what_was_received"
    assert first.text("global", "receive").endswith(command)


def test_a_function_without_decisions_gets_its_caller_and_a_test(first):
    assert first.text("global", "width") == (
        "Called by `rule` (shop/till.py).\nRun by: pytest tests/test_shop.py::test_rule"
    )
    assert ("local", "width") not in first.skills


def test_a_branch_that_no_test_notices_is_a_local_skill(first):
    assert 'No traced test guards the `if name == "tea"` branch' in first.text("local", "label")


def test_nothing_is_called_unnoticed_while_a_failing_test_runs_it(first):
    assert ("local", "fee") not in first.skills


def test_a_comment_costs_nothing_and_moves_the_probes_with_it(root, first):
    before = skill_files(root)
    edit(root / "shop/stock.py", "def receive", "# Goods in.\n\n\ndef receive")
    edit(root / "tests/test_shop.py", "def test_label", "# Labels.\ndef test_label")
    again = Run(root)
    assert (first.probes > 5, again.probes) == (True, 0)
    assert skill_files(root) == before
    assert [it.line for it, _ in again.breaking] == [it.line + 3 for it, _ in first.breaking]
    probe, changes = again.breaking[0]
    assert probe.failing_tests == ("tests/test_shop.py::test_selling_what_was_received",)
    assert changes["shop/stock.py"] == (root / "shop/stock.py").read_bytes().replace(
        b"    name = name.lower()\n", b""
    )


def test_only_what_changed_is_probed_again_and_what_vanished_is_retired(root):
    edit(root / "shop/stock.py", "def fee(amount):", "def charge(amount):")
    edit(root / "tests/test_shop.py", "import fee, ", "import ")
    edit(root / "shop/stock.py", "return 20", "return 10 + 10")
    again = Run(root)
    assert again.probes == 2  # and the decision that no test in that file guarded
    assert ("global", "fee") not in again.skills
    assert Store.of(root).records(MEASUREMENTS).get("shop/stock.py::fee") is None


@pytest.mark.slow
def test_a_new_test_that_notices_a_branch_withdraws_the_claim(root):
    new = """
        from shop.stock import label

        class Untitled(str):
            title = None

        def test_tea_needs_no_title():
            assert label(Untitled("tea")) == "Tea"
    """
    write_files(root, {"tests/test_more.py": new})
    again = Run(root)
    assert again.probes == 1
    assert ("local", "label") not in again.skills
    assert "test_tea_needs_no_title" in again.text("global", "label")


@pytest.mark.slow
def test_without_time_skills_of_a_fresh_clone_are_kept_and_the_next_run_carries_on(root, first):
    shutil.rmtree(root / ".skillforge" / "probes")
    before = skill_files(root)
    stopped = Run(root, max_minutes=0)
    assert stopped.probes == 0
    assert stopped.rows["functions not probed yet (--max-minutes)"].count == 6
    assert any("carry on" in note for note in stopped.notes)
    assert skill_files(root) == before
    assert Run(root).probes == first.probes
    assert skill_files(root) == before


@pytest.mark.slow
def test_measured_skills_can_be_turned_off(root):
    shutil.rmtree(root / ".skillforge" / "skills")
    assert Run(root, measured=False).skills == {}


@pytest.mark.slow
def test_a_selection_of_tests_does_not_thin_out_other_skills(root):
    before = skill_files(root)
    assert Run(root, pytest_args=("-k", "rule")).probes == 0
    assert skill_files(root) == before


@pytest.mark.slow
@pytest.mark.parametrize("fresh_clone", [False, True])
def test_a_part_of_the_suite_takes_nothing_from_the_skills_that_it_reaches(tmp_path, fresh_clone):
    root = shutil.copytree(LEDGER, tmp_path / "ledger", ignore=shutil.ignore_patterns(".*"))
    before = Run(root).skills
    if fresh_clone:
        shutil.rmtree(root / ".skillforge" / "probes")
    after = Run(root, pytest_args=("tests/test_money.py",)).skills
    assert {key: after.get(key) for key in before} == before


def test_skills_go_with_their_tests_but_outlast_a_failure(root):
    edit(root / "tests/test_shop.py", "test_label", "helper")
    edit(root / "tests/test_shop.py", "== 20", "== 21")
    names = {name for _, name in Run(root).skills}
    assert ("label" in names, "rule" in names) == (False, True)


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    root = tmp_path_factory.mktemp("measured") / "ledger"
    shutil.copytree(LEDGER, root, ignore=shutil.ignore_patterns(".*"))
    return Run(root, pytest_args=("--disable-plugin-autoload",))


def test_state_that_another_method_reads_displaces_a_plain_store(ledger):
    text = ledger.text("local", "Book.post")
    assert text.startswith("Keep `self._totals.clear()`: `Book.balance` reads `self._totals`.")
    assert "self.entries[reference] = entry" not in text


def test_a_special_case_that_only_another_module_needs_is_named(ledger):
    assert ledger.text("local", "allocate").startswith(
        "Keep the `if amount < 0` branch: it serves `share_cost` (src/ledger/statements.py), "
        "and no test in tests/test_money.py runs it."
    )
    assert ("local", "report_line") not in ledger.skills


def test_a_role_is_found_where_no_traceback_shows_one(ledger):
    assert ledger.text("global", "Book.balance").startswith("Called by `report_line`")
    assert ledger.text("global", "share_cost").startswith("Calls `allocate`")


@pytest.mark.slow
def test_what_runs_at_import_is_probed_but_never_called_unguarded(tmp_path):
    files = {
        "pyproject.toml": PROJECT["pyproject.toml"],
        "app.py": """
            import json

            def loads(text):
                return text

            def parse(text):
                return json.loads(text)

            def slug(text):
                text = text.lower()
                text = text.strip()
                return text

            HOME = slug(" Home ")
        """,
        "tests/test_app.py": """
            import app

            def test_slug(): assert app.slug("A") == "a"
            def test_home(): assert app.HOME == "home"
            def test_loads(): assert app.loads("1") == "1"
            def test_parse(): assert app.parse("1") == 1
        """,
    }
    run = Run(write_files(tmp_path, files))
    assert "Without `text = text.lower()`, test_slug fails" in run.text("global", "slug")
    assert ("local", "slug") not in run.skills
    assert run.text("global", "loads").startswith("Run by")  # `parse` calls a namesake


@pytest.mark.slow
def test_a_probe_without_a_steady_test_does_not_reopen_a_finished_run(tmp_path):
    files = {
        "pyproject.toml": PROJECT["pyproject.toml"],
        "app.py": "def one():\n    return 1\n\ndef two():\n    return 2\n",
        "tests/test_app.py": """
            import app
            seen = []
            def test_first(): seen.append(app.one())
            def test_dependent(): assert app.two() and seen
        """,
    }
    root = write_files(tmp_path, files)
    assert "probes that no stable test reaches" in Run(root).rows
    assert Run(root).rows["functions unchanged since the last run"].count == 2


def test_a_test_that_needs_another_to_run_first_is_no_witness(tmp_path):
    files = {
        "pyproject.toml": PROJECT["pyproject.toml"],
        "app.py": """
            READY = []

            def prepare():
                READY.append(1)

            def harmless(items):
                items.sort()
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
    assert run.text("global", "harmless") == "Run by: pytest tests/test_app.py::test_dependent"
    assert ("local", "harmless") not in run.skills


def test_a_test_inside_a_source_file_is_neither_a_caller_nor_a_blind_spot(tmp_path):
    inline = """
        def fee(amount):
            if amount > 100:
                return 0
            return 5


        def test_fee():
            assert (fee(200), fee(1)) == (0, 5)
    """
    settings = PROJECT["pyproject.toml"].rstrip(" ") + '        python_files = ["*.py"]'
    root = write_files(tmp_path, {"pyproject.toml": settings, "fees.py": inline})
    assert "Called by" not in Run(root).text("global", "fee")
    [mapped] = gather(root, Settings()).files
    assert [function.name for function in mapped.functions] == ["fee"]


@pytest.mark.slow
def test_a_long_selection_is_not_repeated_in_skills(tmp_path):
    run = Run(write_files(tmp_path, PROJECT), pytest_args=("-k", " or ".join(["label"] * 9)))
    assert run.text("local", "label").startswith("No traced test among those selected guards")


@pytest.mark.slow
def test_what_only_the_first_test_runs_for_the_others_is_not_called_unguarded(tmp_path):
    files = {
        "pyproject.toml": PROJECT["pyproject.toml"],
        "app.py": """
            import functools
            KNOWN = {}

            def get():
                if not KNOWN:
                    KNOWN["k"] = 1
                return KNOWN.get("k")

            def tidy(text):
                text = text.strip()
                return text

            @functools.cache
            def title():
                return tidy(" a ")
        """,
        "tests/test_app.py": """
            import app

            def test_first(): app.get(), app.title()
            def test_get(): assert app.get() == 1
            def test_title(): assert app.title() == "a"
        """,
    }
    run = Run(write_files(tmp_path, files))
    assert run.rows["probes that a sample of tests survived"].count >= 2
    assert [name for kind, name in run.skills if kind == "local"] == []


@pytest.mark.slow
def test_findings_go_when_a_new_case_or_a_changed_caller_outdates_them(tmp_path):
    files = {
        "pyproject.toml": PROJECT["pyproject.toml"],
        "app.py": """
            def tidy(text):
                text = text.strip()
                return text

            def clean(text):
                text = text.lower()
                return text

            def handle(text):
                return {"a": 1}[clean(text)]
        """,
        "tests/test_app.py": """
            import app
            CASES = ["a"]

            def test_tidy(): assert all(app.tidy(case) == "a" for case in CASES)
            def test_clean(): assert app.clean("a") == "a"
            def test_handle(): assert app.handle("A") == 1
        """,
    }
    root = write_files(tmp_path, files)
    before = Run(root)
    assert before.text("local", "tidy").startswith("No traced test guards")
    assert "handle" in before.text("global", "clean")
    edit(root / "tests/test_app.py", '["a"]', '["a", " a"]')
    edit(root / "app.py", "[clean(text)]", "[text.lower()]")
    after = Run(root)
    assert ("local", "tidy") not in after.skills
    assert "handle" not in after.text("global", "clean")


@pytest.mark.slow
def test_the_named_command_runs_a_test_that_is_about_the_function(tmp_path):
    files = {
        "pyproject.toml": PROJECT["pyproject.toml"],
        "app.py": """
            def size(items):
                return len(items)

            def double(number):
                '''
                >>> double(2)
                4
                '''
                return 2 * number
        """,
        "tests/test_app.py": """
            import app, pytest

            @pytest.fixture(scope="session", autouse=True)
            def warm_up(): app.size([])

            def test_nothing(): pass
            def test_size(): assert app.size([1]) == 1
        """,
    }
    run = Run(write_files(tmp_path, files), pytest_args=("--doctest-modules",))
    assert run.text("global", "size") == "Run by: pytest tests/test_app.py::test_size"
    assert run.text("global", "double") == "Run by: pytest --doctest-modules app.py::app.double"
