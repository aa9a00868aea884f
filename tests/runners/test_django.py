"""The `lending` site: its databases in verdicts, and every stage through `manage.py test`."""

import json
import shlex
import sys

import pytest

from pytest_skillforge.runners.unittest.project import ProjectLayout
from support import ROOT, copy_fixture, git, synth, write_files
from support.history import commit
from support.lab import edited, lab_on, settings_for, trace_with, verdict_of
from support.model_server import SUBMIT, model_server, shell
from support.student import Student, asked, fenced, listed, practise

pytest.importorskip("django")

DESK, TESTS = "loans/desk.py", "loans/tests.py"
ORIGINAL = (ROOT / "fixtures/lending" / DESK).read_text()
SUNDAY = f"{TESTS}::LendingTests::test_due_on_a_sunday"
EMPTIES = f"{TESTS}::AllOrNothingTests::test_a_refusal_lends_nothing"
IN_A_FILE = 'DATABASES["default"]["TEST"] = {"NAME": str(BASE_DIR / "kept.sqlite3")}\n'
WITH_PYTEST = """
    [pytest]
    addopts = -p pytest_django.plugin --reuse-db
    pythonpath = .
    python_files = tests.py
    DJANGO_SETTINGS_MODULE = branch.settings
"""


@pytest.fixture
def site(tmp_path):
    return copy_fixture("lending", tmp_path)


def add_settings(site, text):
    with (site / "branch/settings.py").open("a") as file:
        file.write(text)


def test_a_parallel_suite_with_its_own_runner_and_settings_is_traced(site):
    runner = """
        from django.test import override_settings
        from django.test.runner import DiscoverRunner

        class Runner(DiscoverRunner):
            def run_suite(self, suite, **options):
                with override_settings(ROOT_URLCONF="branch.urls"):
                    return super().run_suite(suite, **options)
    """
    settings = "from .settings import *\nTEST_RUNNER = 'branch.runner.Runner'\ndel ROOT_URLCONF"
    write_files(site, {"branch/runner.py": runner, "branch/ci.py": settings})
    run = trace_with(site, settings_for(), "--parallel", "2", "--settings", "branch.ci")
    results = run.records.results
    assert [it.outcome for it in results.values()] == ["passed"] * 6

    def uses_the_test_data(test):
        shares = (run.records.shares[id] for id in results[test].fixtures)
        return any(run.records.spans[id].path == DESK for it in shares for id in it.spans)

    assert set(filter(uses_the_test_data, results)) == {it for it in results if "Lending" in it}


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["django", "pytest"])
@pytest.mark.parametrize("database", ["", IN_A_FILE], ids=["memory", "file"])
def test_each_warm_verdict_starts_from_the_migrated_database(site, runner, database):
    """`EMPTIES` deletes the shelves that a migration made, and `SUNDAY` needs them."""
    add_settings(site, database)
    write_files(site, {"kept.sqlite3": "the user's own"})
    if runner == "pytest":
        pytest.importorskip("pytest_django")
        write_files(site, {"pytest.ini": WITH_PYTEST})
    with lab_on(site) as lab:
        wrong = edited(lab, DESK, "days=1", "days=2")
        for changes, tests, failing in (
            ({}, [EMPTIES], []),
            ({}, [SUNDAY], []),
            (wrong, [EMPTIES, SUNDAY], [SUNDAY]),
            ({}, [EMPTIES, SUNDAY], []),
        ):
            verdict = verdict_of(lab, changes, tests, seconds=1)
            assert (verdict.warm, verdict.reason) == (True, "")
            assert [it.test for it in verdict.failures] == failing
        # The server has run the migration already, so a change to it cannot be swapped in.
        migration = edited(lab, "loans/migrations/0001_initial.py", "=21", "=14")
        verdict = verdict_of(lab, migration, [SUNDAY], seconds=1)
        assert (verdict.warm, verdict.outcome) == (False, "failed")


@pytest.mark.slow
def test_a_suite_that_installs_only_the_named_apps_is_warm_too(site, monkeypatch):
    """As Django's own does."""
    monkeypatch.setattr(ProjectLayout, "is_django_itself", True)
    script = """
        import sys, django
        from django.conf import settings
        from django.test.runner import DiscoverRunner
        from branch.settings import DATABASES

        labels = sys.argv[1:] or ["loans", "broken"]
        apps = [it.split(".")[0] for it in labels]
        settings.configure(INSTALLED_APPS=apps, DATABASES=DATABASES)
        django.setup()
        sys.exit(DiscoverRunner().run_tests(labels))
    """
    write_files(site, {"tests/broken/__init__.py": "raise SystemExit"})
    (site / "loans").rename(site / "tests/loans")
    write_files(site, {"tests/runtests.py": script})
    with lab_on(site) as lab:
        wrong = edited(lab, f"tests/{DESK}", "days=1", "days=2")
        for changes, outcome in (({}, "passed"), (wrong, "failed")):
            verdict = verdict_of(lab, changes, [f"tests/{SUNDAY}"], seconds=1)
            assert (verdict.warm, verdict.outcome, verdict.detail) == (True, outcome, "")


@pytest.mark.slow
def test_a_failed_system_check_is_shown_with_the_command(site):
    add_settings(site, "INSTALLED_APPS += ['django.contrib.admin']\n")
    said = synth(site, "trace", "--python", sys.executable, check=False).stderr
    assert "`python manage.py test` did not come to run any test" in said
    assert "django.contrib.contenttypes" in said


@pytest.mark.slow
def test_check_runs_the_tests_whose_test_data_an_edit_changes(site):
    git(site, "init", "--quiet")
    git(site, "add", ".")
    git(site, "commit", "--quiet", "--message", "Start")
    synth(site, "trace", "--python", sys.executable)
    write_files(site, {DESK: ORIGINAL.replace("title.strip()", "title")})
    ran = synth(site, "check", "--json", "--python", sys.executable, check=False)
    found = json.loads(ran.stdout)
    assert {it.split("::")[1] for it in found["selected"]} == {"LendingTests"}
    assert f"{TESTS}::LendingTests::test_account" in found["failed"]
    assert (ran.returncode, found["total"]) == (1, 6)


def solver(request):
    test = "python manage.py test loans.tests.LendingTests"
    mend = f"printf %s {shlex.quote(ORIGINAL)} > {DESK}"
    return shell(f"{mend}; {test} && echo SUBMIT") if request.turn == 0 else SUBMIT


@pytest.mark.slow
def test_a_blind_rewrite_is_practised_and_graded(site):
    mistake = """
        def due_date(book, today):
            return today + timedelta(days=book.shelf.loan_days)
    """
    units = [{"entity": f"{DESK}::due_date", "role": "Sets the day."}]
    student = Student(
        select=lambda _: json.dumps({"purpose": "Lending.", "units": units}),
        rewrite=lambda _: fenced(mistake),
        issue=lambda _: "A book that is lent on a Sunday falls due on a day when we are closed.",
        repair=solver,
        distill=lambda _: json.dumps({"global_skills": [], "local_skills": []}),
    )
    with model_server(student) as server:
        options = ("--focus", f"{DESK}::due_date", "--tests", 1, "--no-measured")
        practise(site, server, *options, "--no-probe-issues", "--python", sys.executable)
    [issue] = listed(site, "issues")
    assert issue["FAIL_TO_PASS"] == [SUNDAY]
    assert "`python manage.py test` runs tests" in asked(server, "repair")[0].text
    assert "It stops at: `self.assertEqual(desk.due_date(" in asked(server, "issue")[0].text
    assert listed(site, "status")[0]["issues"]["resolved"] == 1


@pytest.mark.slow
def test_eval_takes_swe_benchs_names(site, tmp_path):
    fixed, tests = ORIGINAL, (site / TESTS).read_text()
    git(site, "init", "--quiet")
    git(site, "add", ".")
    base = commit(site, "Start", {DESK: fixed.replace("== SUNDAY", "== 7")})
    hidden = tests.replace(
        "sunday(self):", 'sunday(self):\n        """We are closed on Sundays."""'
    )
    commit(site, "Fix", {DESK: fixed, TESTS: hidden})
    task = {
        "instance_id": "lending-1",
        "base_commit": base,
        "problem_statement": "Books fall due on Sundays.",
        "patch": git(site, "show", "--format=", "HEAD", "--", DESK),
        "test_patch": git(site, "show", "--format=", "HEAD", "--", TESTS),
        "FAIL_TO_PASS": ["We are closed on Sundays."],
        "PASS_TO_PASS": [
            "A novel is lent for three weeks.",
            "test_fines (loans.tests.FineTests)",
            "test_account (loans.tests.LendingTests.test_account)",
        ],
    }
    (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
    with model_server(solver) as server:
        options = ("--tasks", tmp_path / "tasks.jsonl", "--arm", "none-again", "--json")
        ran = practise(site, server, *options, "--python", sys.executable, command="eval")
    assert "missing or differ" not in ran.stderr
    assert {it["resolved"] for it in json.loads(ran.stdout)["outcomes"]} == {True}
    [written] = site.glob(".skillforge/eval/results/*/tasks.jsonl")
    graded = json.loads(written.read_text())
    assert json.loads(graded["FAIL_TO_PASS"]) == task["FAIL_TO_PASS"]  # as the harness needs them
    assert len(json.loads(graded["PASS_TO_PASS"])) == 3
