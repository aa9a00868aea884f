"""A suite that fails in the copy: the cause comes first, with its remedy."""

import json

import pytest

from pytest_skillforge.runners.causes import are_many, commonest
from pytest_skillforge.runners.registry import runner_for
from support import git, synth, write_files
from support.lab import best_backend, edited, lab_on, usable, verdict_of

APP = "def double(n):\n    return 2 * n\n"


def project(folder, body, files=(), head="import os, warnings, pytest, app"):
    """One test that passes, and four with this body."""
    tests = f"{head}\ndef test_good(): assert app.double(1) == 2\n" + "".join(
        f"def test_{n}():\n    app.double({n})\n    {body}\n" for n in range(4)
    )
    return write_files(
        folder, {"app.py": APP, "test_app.py": tests, "pytest.ini": "", **dict(files)}
    )


def doctor(root, *arguments, sandbox="local", **options):
    return synth(root, "doctor", "--sandbox", sandbox, *arguments, check=False, **options)


@pytest.mark.parametrize(
    ("failing", "total", "many"),
    [(0, 0, False), (1, 2, True), (2, 9, False), (3, 30, True), (18, 1461, False)],
)
def test_a_few_failures_are_no_alarm(failing, total, many):
    assert are_many(failing, total) is many


def test_causes_that_differ_in_names_or_numbers_count_as_one():
    causes = ["assert False"] * 2 + ["KeyError: 'a'", "KeyError: 'b'", "KeyError: 'b'"]
    assert commonest(causes) == ("KeyError: 'b'", 3)


def test_the_cause_and_the_remedy_come_before_the_counts(tmp_path):
    first, cause, remedy = synth(project(tmp_path, "import absent"), "trace").stdout.splitlines()[
        :3
    ]
    assert first.startswith("4 of 5 tests fail") and "in 4 of 4" in first
    assert cause.strip() == "ModuleNotFoundError: No module named 'absent'"
    assert remedy.startswith("Install absent for ")


@pytest.mark.slow
def test_doctor_fails_until_the_remedy_is_taken(tmp_path):
    read = "open(os.path.join(os.path.dirname(__file__), 'data', 'rates.csv'))"
    root = project(tmp_path, read, {".gitignore": "data/\n", "data/rates.csv": ""})
    git(root, "init", "--quiet")
    result = doctor(root)
    assert (result.returncode, "ok      suite" in result.stdout) == (1, False)
    assert "FAILED  suite: 4 of 5" in result.stdout
    assert f"--mount {root}/data/rates.csv" in result.stdout
    assert "ok      suite: 5 of 5" in doctor(root, "--mount", "data/rates.csv").stdout


@pytest.mark.slow
def test_tests_that_pass_once_the_machine_is_put_right_are_not_flaky(tmp_path):
    service = tmp_path / "service"
    root = project(tmp_path / "app", f"assert os.path.exists({str(service)!r})")
    result = synth(root, "run", "--no-measured", "--sandbox", "local")
    assert "Warning: 4 of 5 tests fail" in result.stderr
    assert "Run `pytest test_app.py::test_0` in the checkout" in result.stdout
    service.touch()
    assert "ok      suite: 5 of 5" in doctor(root).stdout


@pytest.mark.slow
def test_files_that_cannot_be_loaded_count_too(tmp_path):
    root = project(tmp_path, "pass", {f"test_{n}.py": "import absent" for n in range(3)})
    said = doctor(root).stdout
    assert "FAILED  suite: 3 of 4 test files cannot be loaded" in said
    assert "Install absent" in said


@pytest.mark.slow
def test_a_test_that_spoils_the_rest_is_told_from_a_broken_set_up(tmp_path):
    head = "import app\ndef test_spoil(): app.spoiled = True"
    said = doctor(project(tmp_path, "assert not hasattr(app, 'spoiled')", head=head)).stdout
    assert "pass without the rest of the suite" in said


@pytest.mark.slow
def test_another_runner_gets_the_same(tmp_path):
    tests = (
        "import unittest, app\nclass T(unittest.TestCase):\n    def test_a(self): app.double(1)\n"
    )
    tests += "".join(f"    def test_{n}(self): import absent\n" for n in range(3))
    root = write_files(tmp_path, {"app.py": APP, "test_app.py": tests})
    said = doctor(root, "--runner", "unittest").stdout
    assert "3 of 4 tests fail" in said and "Install absent" in said


@pytest.mark.slow
def test_doctor_answers_for_its_own_arguments(tmp_path):
    root = project(tmp_path, "warnings.warn('Old')")
    assert "ok      suite: 5 of 5" in doctor(root).stdout
    strict = doctor(root, "--", "-W", "error").stdout
    assert "FAILED  suite: 4 of 5" in strict and "UserWarning: Old" in strict
    assert "ok      suite: 5 of 5" in doctor(root).stdout
    assert " 0  traced now" in synth(root, "trace", "--", "-q", "-k", "good").stdout


@pytest.mark.slow
def test_doctor_is_not_content_when_most_tests_fail_only_in_the_sandbox(tmp_path):
    root = project(tmp_path, "os.environ['SHOP_URL']")
    said = doctor(root, sandbox=best_backend(), env={"SHOP_URL": "x"}).stdout
    assert "FAILED  sandbox: 4 of 5" in said and "--pass-env SHOP_URL" in said


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["bwrap", "local"])
def test_a_checkout_may_be_under_a_folder_with_brackets(tmp_path, backend):
    root = project(tmp_path / "[draft]" / "app[1]", "pass")
    assert "ok      sandbox" in doctor(root, sandbox=usable(backend)).stdout
    with lab_on(root, backend) as lab:
        changes = edited(lab, "app.py", "2 * n", "3 * n")
        verdict = verdict_of(lab, changes, ["test_app.py::test_good"], seconds=1)
        with lab.workspace({}) as workspace:
            told = runner_for(lab.snapshot).suite_command(())
            assert workspace.run(told, 120).exit_code == 0
    assert (verdict.outcome, verdict.warm) == ("failed", True)
    write_files(root, {"app.py": APP.replace("2 * n", "n + n")})
    assert len(json.loads(synth(root, "check", "--json").stdout)["selected"]) == 5
