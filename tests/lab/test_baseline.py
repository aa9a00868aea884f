"""Which tests are relied on, and the proof that they run the copy."""

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.funnel import Funnel
from pytest_skillforge.base.parallel import run_all
from pytest_skillforge.base.store import Store
from pytest_skillforge.lab.baseline import Baseline
from pytest_skillforge.lab.preflight import prove_copy_is_tested
from skillforge_runtime.syntax.python.parsing import entities_in
from support import write_files
from support.lab import CALC, DOUBLE, TEST_CALC, ids, lab_on


def baseline_of(lab, tests):
    funnel = Funnel()
    return Baseline(
        lab, Store.of(lab.snapshot.root), funnel, dict.fromkeys(ids(*tests), 0.01)
    ), funnel


def dropped(funnel):
    return {row.label: row.examples for row in funnel.record().rows}


def prove(root, backend=None, **options):
    with lab_on(root, backend, **options) as lab:
        baseline, _ = baseline_of(lab, [DOUBLE])
        prove_copy_is_tested(lab, baseline, [(it, [DOUBLE]) for it in entities_in("calc.py", CALC)])
        return baseline.copy_is_tested


def test_unsteady_tests_are_named_and_the_answers_are_kept(tmp_path):
    counter = tmp_path / "runs"
    source = f"""
        import os, pytest
        state = []
        def test_steady():
            with open({str(counter)!r}, "a") as file: file.write("x")
        def test_alternating():
            with open({str(tmp_path / "turns")!r}, "a") as file:
                assert file.write("x") and file.tell() % 2
        def test_crashing(): os._exit(0)
        def test_first(): state.append(1)
        def test_dependent(): assert state
        def test_skipping(): pytest.skip("not here")
    """
    names = ["steady", "alternating", "crashing", "first", "dependent", "skipping"]
    steady, alternating, crashing, first, dependent, skipping = tests = [
        f"test_a.py::test_{name}" for name in names
    ]
    root = write_files(tmp_path / "repo", {"test_a.py": source})
    with lab_on(root, "local") as lab:
        baseline, funnel = baseline_of(lab, tests)
        answers = run_all("Asking", baseline.stable, [ids(*tests)[::-1]] * 3, 3)
        assert answers == [[first, steady]] * 3
        assert counter.read_text() == "xxx"
        assert dropped(funnel) == {
            "tests that are flaky or depend on their order": (alternating, dependent),
            "tests that hang or crash in the sandbox": (crashing,),
            "tests that pass outside but not in the sandbox": (skipping,),
        }
        assert (
            f"In the sandbox, {dependent} passed in the suite's order, but in reverse order it "
            "failed: AssertionError: assert []"
        ) in funnel.record().notes
    with lab_on(root, "local") as lab:
        assert baseline_of(lab, tests)[0].stable(ids(steady, dependent, "unknown")) == [steady]
        assert counter.read_text() == "xxx"
    write_files(root, {"new.py": ""})
    with lab_on(root, "local") as lab:
        assert baseline_of(lab, [steady])[0].stable(ids(steady)) == [steady]
        assert counter.read_text() == "xxxxxx"


@pytest.mark.slow
def test_a_test_that_leans_on_another_files_import_is_left_out(tmp_path):
    files = {
        "pkg/__init__.py": "",
        "pkg/lazy.py": "",
        "test_a.py": "import pkg.lazy\ndef test(): pass",
        "test_b.py": "import pkg\ndef test(): assert pkg.lazy",
    }
    tests = ["test_a.py::test", "test_b.py::test"]
    with lab_on(write_files(tmp_path, files)) as lab:
        assert baseline_of(lab, tests)[0].stable(ids(*tests)) == tests[:1]


def test_a_file_that_an_earlier_test_writes_is_not_blamed_on_the_sandbox(tmp_path):
    files = {"test_a.py": "def test(): open('/tmp/no-earlier-test-built/page.tex')"}
    with lab_on(write_files(tmp_path, files)) as lab:
        baseline, _ = baseline_of(lab, ["test_a.py::test"])
        assert baseline.stable(ids("test_a.py::test")) == []
    [remedy] = baseline.remedies()
    assert "an earlier test" in remedy


@pytest.mark.slow
def test_tests_that_need_access_are_given_its_flag(tmp_path, monkeypatch):
    monkeypatch.setenv("SERVICE_URL", "anything")
    data = write_files(tmp_path, {"data.csv": ""}) / "data.csv"
    source = f"""
        import os
        def test_variable(): os.environ["SERVICE_URL"]
        def test_file(): open({str(data)!r}).close()
        def test_network(): raise ConnectionRefusedError(111, "Connection refused")
    """
    root = write_files(tmp_path / "repo", {"test_a.py": source})
    tests = [f"test_a.py::test_{name}" for name in ("variable", "file", "network")]
    with lab_on(root, "bwrap") as lab:
        baseline, funnel = baseline_of(lab, tests)
        assert baseline.stable(ids(*tests)) == []
    notes = " ".join(funnel.record().notes)
    for flag in ("--pass-env SERVICE_URL", f"--mount {data}", "need --allow-network"):
        assert flag in notes
    with lab_on(root, "bwrap", pass_env=("SERVICE_URL",), mount=(str(data),)) as lab:
        assert baseline_of(lab, tests)[0].stable(ids(*tests)) == tests[:2]


def test_a_variable_that_the_code_reads_is_named_though_the_failure_is_silent(
    tmp_path, monkeypatch
):
    for name in ("SQLITE", "REGION"):
        monkeypatch.setenv(name, "1")
    source = """
        import os
        CHOSEN = all([os.environ.get("SQLITE"), os.getenv("REGION")]) or os.getenv("NEVER_SET")
        def test(): raise SystemError("no driver")
    """
    with lab_on(write_files(tmp_path, {"test_a.py": source}), pass_env=("REGION",)) as lab:
        baseline, _ = baseline_of(lab, ["test_a.py::test"])
        assert baseline.stable(ids("test_a.py::test")) == []
    [remedy] = baseline.remedies()
    assert "try --pass-env SQLITE. " in remedy


def test_a_planted_raise_fails_a_test(tmp_path):
    assert prove(write_files(tmp_path, {"calc.py": CALC, "tests/test_calc.py": TEST_CALC}))


@pytest.mark.slow
def test_the_path_that_was_really_imported_is_named(tmp_path):
    other = write_files(tmp_path / "other", {"calc.py": CALC})
    detour = f"import sys; sys.path.insert(0, {str(other)!r})"
    files = {"calc.py": CALC, "tests/test_calc.py": detour + TEST_CALC}
    with pytest.raises(SkillForgeError, match=f"they import {other}/calc.py"):
        prove(write_files(tmp_path / "repo", files), mount=(str(other),))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("def test_double(): pass", "No test failed with an error planted in calc.py::double"),
        (
            "import os; os.environ['SERVICE_URL']",
            "(?s)do not pass inside it.*--pass-env SERVICE_URL",
        ),
    ],
)
def test_a_suite_that_proves_nothing_stops_the_run(test, message, tmp_path, monkeypatch):
    monkeypatch.setenv("SERVICE_URL", "anything")
    with pytest.raises(SkillForgeError, match=message):
        prove(write_files(tmp_path, {"calc.py": CALC, "tests/test_calc.py": test}))
