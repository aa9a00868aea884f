"""`check` as a user runs it."""

import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from skillforge_runtime import SkillHook
from support import NO_PLUGINS, clean_environment, git, synth, write_files
from support.host_events import shell
from support.tracing import run_pytest, stored
from support.workshop import edit

FILES = {
    "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n",
    "calc.py": """
        def double(x):
            return x * 2


        def half(x):
            return x // 2
    """,
    "tests/test_calc.py": """
        import pytest

        from calc import double, half


        def test_half():
            assert half(4) == 2


        @pytest.mark.parametrize("x", [1, 2, 3])
        def test_double(x):
            assert double(x) == x + x
    """,
    "tests/test_other.py": "def test_other():\n    assert True is not False\n",
}
DOUBLES = [f"tests/test_calc.py::test_double[{it}]" for it in (1, 2, 3)]
HALF = "tests/test_calc.py::test_half"
BREAK = "calc.py", "x * 2", "x * 3"
MEND = "calc.py", "x * 3", "x + x"


def project(root, files=None):
    write_files(root, FILES | (files or {}))
    git(root, "init", "-q")
    commit(root)
    return root


def commit(root):
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Change")


def check(root, *arguments, env=None):
    result = synth(root, "check", "--json", *arguments, check=False, env=env)
    found = json.loads(result.stdout)
    assert result.returncode == bool(found["failed"] or found["error"]), result
    return found


def test_from_the_first_run_through_a_failure_to_its_fix(tmp_path):
    root = project(tmp_path)
    first = synth(root, "check").stdout
    assert re.fullmatch(r"OK: ran 5 of 5 tests in .* no trace yet.*\n", first)
    assert git(root, "status", "--short", "--ignored", "--", ":!.skillforge") == ""
    skill = 'format = 2\n[[skill]]\nkind = "local"\nentity = "calc.py::double"\n'
    skill += 'text = "Keep it even."\n'
    write_files(root, {".skillforge/skills/calc.py.toml": skill})

    edit(root, "calc.py", "    return x * 2", "    if x < 0:\n        return 0\n    return x * 3")
    assert synth(root, "check", "--list").stdout.split() == DOUBLES
    failed = synth(root, "check", check=False)
    assert failed.returncode == 1
    assert re.sub(r"[\d.]+ s", "T", failed.stdout).splitlines() == [
        "FAILED: ran 3 of 5 tests in T; 3 failed.",
        "",
        DOUBLES[0],
        "  tests/test_calc.py:12: assert double(x) == x + x",
        "  AssertionError: assert 3 == (1 + 1)",
        "   +  where 3 = double(1)",
        "  Reaches the changed calc.py::double",
        "  Note on it: Keep it even.",
        "  Failed alike: ::test_double[2], ::test_double[3]",
        "",
        "No test ran these changed lines: calc.py:3",
    ]

    again = check(root, "-x")
    assert (again["selected"], again["failed"], again["failed_before"]) == (
        DOUBLES,
        DOUBLES[:1],
        [],
    )
    edit(root, *MEND)
    fixed = check(root)
    assert (fixed["selected"], fixed["total"]) == (DOUBLES, 5)
    assert fixed["uncovered"] == {"calc.py": [3]}
    hook = [sys.executable, "-c", "from skillforge_runtime._command import main; main()"]
    event = json.dumps(shell("claude-code", root, "sed -i 's|x // 2|x // 2|' calc.py"))
    first, second = (
        subprocess.run([*hook, "claude-code"], input=event, capture_output=True, text=True).stdout
        for _ in range(2)
    )
    assert "1 test reaches calc.py::half" in first and "skillforge-synth check`" in first
    assert second == ""
    # Its lines have moved, and it has not run since.
    edit(root, "calc.py", "x // 2", "x / 2")
    assert check(root, "--list")["selected"] == [HALF]


@pytest.mark.slow
def test_an_old_failure_is_marked_and_runs_last(tmp_path):
    root = project(tmp_path, {"tests/test_a.py": "def test_old():\n    assert 0\n"})
    check(root)
    edit(root, *BREAK)
    found = check(root)
    assert found["selected"] == [*DOUBLES, "tests/test_a.py::test_old"]
    assert found["failed_before"] == ["tests/test_a.py::test_old"]
    text = synth(root, "check", check=False).stdout
    assert "Already failed before the edit: tests/test_a.py::test_old" in text


@pytest.mark.slow
def test_new_renamed_and_broken_test_files(tmp_path):
    root = project(tmp_path)
    check(root)
    (root / "tests/test_other.py").rename(root / "tests/test_moved.py")
    write_files(root, {"tests/deep/test_new.py": "def test_new():\n    assert 0\n"})
    found = check(root)
    assert set(found["selected"]) == {"tests/test_moved.py::test_other", *found["failed"]}
    assert (found["failed"], found["total"]) == (["tests/deep/test_new.py::test_new"], 6)
    write_files(root, {"tests/deep/test_new.py": "import missing_module\n"})
    for _ in range(2):
        assert check(root)["failed"] == ["tests/deep/test_new.py"]
    (root / "tests/deep/test_new.py").unlink()
    assert check(root)["failed"] == []
    (root / "calc.py").rename(root / "maths.py")
    text = synth(root, "check", check=False).stdout
    assert text.startswith("FAILED") and "No module named 'calc'" in text


@pytest.mark.slow
def test_an_import_that_fails_is_found_though_no_statement_uses_it(tmp_path):
    root = project(tmp_path)
    check(root)
    edit(root, "calc.py", "def double", "from os import missing\n\n\ndef double")
    for _ in range(2):
        assert check(root)["failed"] == ["tests/test_calc.py"]


@pytest.mark.slow
def test_a_run_that_is_killed_loses_no_test(tmp_path):
    root = project(tmp_path)
    check(root)
    edit(root, "calc.py", "return x * 2", "return x * 2 if x < 2 else __import__('os')._exit(3)")
    assert check(root)["failed"] == [DOUBLES[1]]
    assert set(check(root, "--list")["selected"]) >= set(DOUBLES[1:])


@pytest.mark.slow
def test_branches_and_since(tmp_path):
    root = project(tmp_path)
    check(root)
    git(root, "checkout", "-qb", "work")
    edit(root, "calc.py", "x * 2", "x + x")
    commit(root)
    assert check(root)["selected"] == DOUBLES
    assert check(root)["selected"] == []
    assert check(root, "--since", "HEAD~1")["selected"] == DOUBLES
    git(root, "checkout", "-q", "-")
    assert check(root)["selected"] == DOUBLES
    assert "is not a commit" in synth(root, "check", "--since", "nowhere", check=False).stderr


@pytest.mark.slow
def test_a_changed_dependency_or_option_runs_everything(tmp_path):
    library = write_files(tmp_path / "library", {"helper.py": "VALUE = 1\n"})
    test = "import helper\n\n\ndef test_helper():\n    assert helper.VALUE == 1\n"
    root, env = (
        project(tmp_path / "repo", {"tests/test_helper.py": test}),
        {"PYTHONPATH": str(library)},
    )
    check(root, env=env)
    assert check(root, "--", "-q", "-k", "half", "tests", env=env)["selected"] == []
    assert len(check(root, "--list", "--", "-W", "error", env=env)["selected"]) == 6
    write_files(library, {"helper.py": "VALUE = 22\n"})
    found = check(root, env=env)
    assert found["failed"] == ["tests/test_helper.py::test_helper"]
    assert found["reason"] == f"a dependency changed: {library}/helper.py"


ORDERED = {
    "store.py": """
        ITEMS = []


        def add(item):
            ITEMS.append(item)


        def first():
            return ITEMS[0]
    """,
    "tests/test_store.py": """
        from store import add, first


        def test_add():
            add(1)


        def test_first():
            assert first() == 1
    """,
}


@pytest.mark.slow
def test_a_test_that_needs_an_earlier_one_does_not_fail_good_code(tmp_path):
    root = project(tmp_path, ORDERED)
    check(root)
    edit(root, "store.py", "ITEMS[0]", "ITEMS[-1]")
    found = check(root)
    assert (found["selected"], found["failed"]) == (["tests/test_store.py::test_first"], [])
    edit(root, "store.py", "ITEMS[-1]", "ITEMS[-1] + 1")
    assert check(root)["failed"] == ["tests/test_store.py::test_first"]


@pytest.mark.slow
def test_a_test_that_an_earlier_one_spoils_keeps_failing(tmp_path):
    test = "import store\n\n\ndef test_empty():\n    assert 2 not in store.ITEMS\n"
    root = project(tmp_path, ORDERED | {"tests/test_then.py": test})
    check(root)
    edit(root, "store.py", "append(item)", "extend([item, 2])")
    for _ in range(2):
        assert check(root)["failed"] == ["tests/test_then.py::test_empty"]


@pytest.mark.slow
@pytest.mark.parametrize("workers", [[], ["-p", "xdist", "-n", "2"]])
def test_the_pytest_flag_shares_the_trace(tmp_path, workers, monkeypatch):
    # This flag needs SkillForge's dependencies, which another Python under test lacks.
    monkeypatch.setattr("support.tracing.suite_python", sys.executable)
    root = project(tmp_path)
    run_pytest(root, "--skillforge-trace", *workers[:2])
    assert "passed" not in run_pytest(root, "--skillforge-check", *workers)
    edit(root, *BREAK)
    assert re.search(
        r"3 failed(, 2 deselected)? in", run_pytest(root, "--skillforge-check", *workers, expect=1)
    )
    edit(root, *MEND)
    assert "3 passed" in run_pytest(root, "--skillforge-check", *workers)
    assert check(root, "--", *workers[:2])["selected"] == []


@pytest.mark.slow
@pytest.mark.parametrize("by_flag", [False, True])
def test_an_edit_of_the_same_size_and_time_is_not_run_from_old_bytecode(
    tmp_path, by_flag, monkeypatch
):
    monkeypatch.setattr("support.tracing.suite_python", sys.executable)
    root = project(tmp_path)
    run_pytest(root, "--skillforge-trace") if by_flag else check(root)
    before = (root / "calc.py").stat()
    edit(root, *BREAK)
    os.utime(root / "calc.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    if by_flag:
        assert "3 failed" in run_pytest(root, "--skillforge-check", expect=1)
    else:
        assert check(root)["failed"] == DOUBLES


@pytest.mark.slow
def test_unittest(tmp_path):
    test = """
        import unittest

        from calc import double, half


        class Calc(unittest.TestCase):
            def test_double(self):
                self.assertEqual(double(1), 2)

            def test_half(self):
                self.assertEqual(half(2), 1)
    """
    root = write_files(tmp_path, {"calc.py": FILES["calc.py"], "test_calc.py": test})
    assert check(root, "--runner", "unittest")["total"] == 2
    edit(root, *BREAK)
    found = check(root, "--runner", "unittest")
    assert found["selected"] == found["failed"] == ["test_calc.py::Calc::test_double"]


@pytest.mark.slow
def test_many_failures_stay_within_the_budget(tmp_path):
    tests = "".join(
        f"def test_{n}():\n    raise {(n % 2 and 'Key') or 'Value'}Error(chr({97 + n}) * 900)\n"
        for n in range(25)
    )
    root = project(tmp_path, {"tests/test_many.py": tests})
    text = synth(root, "check", check=False).stdout
    assert len(text) <= 2000 and "25 failed" in text and "Also failed" in text


def run_as_told(root, command):
    path = f"{Path(sys.executable).parent}:{clean_environment()['PATH']}"
    variables = clean_environment(PATH=path, PYTEST_PLUGINS="pytest_cov.plugin", **NO_PLUGINS)
    return subprocess.run(
        command, shell=True, cwd=root, env=variables, capture_output=True, text=True
    )


@pytest.mark.slow
def test_the_commands_that_we_hand_out_pass_on_good_code_and_fail_on_broken(tmp_path):
    options = "addopts = '--cov=. --cov-fail-under=99 --doctest-modules'\n"
    files = ORDERED | {
        "pyproject.toml": FILES["pyproject.toml"] + options,
        "conftest.py": "def pytest_addoption(parser):\n    parser.addoption('--mode')\n",
        "words.py": '''
            def shout(text):
                """
                >>> shout("a")
                'A'
                """
                return text.upper()
        ''',
        "dash.py": "def minus(x):\n    return -x\n",
        "-odd/test_dash.py": """
            from dash import minus


            def test_minus(pytestconfig):
                assert minus(1) == -1 and pytestconfig.option.mode
        """,
    }
    root = project(tmp_path, files)
    synth(root, "trace", "--", "--mode=on", env={"PYTEST_PLUGINS": "pytest_cov.plugin"})
    for name in ("first", "shout", "minus"):
        command = re.search(rf"::{name}, line \d+; test: (.*)", synth(root, "search", name).stdout)[
            1
        ]
        assert (result := run_as_told(root, command)).returncode == 0, command + result.stdout

    def told():
        arguments = {"file_path": str(root / "calc.py"), "old_string": "x", "new_string": "x * 3"}
        return hook.on_tool("Edit", arguments)

    hook = SkillHook(root)
    edit(root, *BREAK)
    line = told().strip()
    assert line.startswith("3 tests reach calc.py::double") and "\n" not in line
    assert told() == ""
    spans = synth(root, "spans", "--entity", "calc.py::double", "--json").stdout.splitlines()
    assert [json.loads(it)["test"] for it in spans] == DOUBLES
    command = line.split("`")[1]
    assert shlex.split(command)[1:] == ["check", "--", "--mode=on"]
    assert "ran 3 of 9 tests" in (result := run_as_told(root, command)).stdout
    assert result.returncode == 1
    edit(root, *MEND)
    assert run_as_told(root, command).returncode == 0


def test_an_agent_that_ran_tests_with_its_edit_is_not_told_to(tmp_path):
    root = project(tmp_path)
    check(root)
    edit(root, *BREAK)
    hook, command = SkillHook(root), "sed -i 's/x . 2/x * 3/' calc.py"
    assert hook.on_command(f"{command} && python -m pytest -q", "3 failed") == ""
    assert hook.on_tool("Bash", {"command": f"{command}\npytest"}, "3 failed") == ""
    assert "3 tests reach calc.py::double" in hook.on_command(command, "")


def test_seconds_leaves_the_later_tests_for_the_next_check(tmp_path):
    root = project(tmp_path)
    check(root)
    with closing(sqlite3.connect(root / ".skillforge/trace.sqlite")) as db, db:
        db.execute("UPDATE results SET seconds = 12")
    edit(root, "calc.py", "x * 2", "2 * x")
    arguments = {"file_path": str(root / "calc.py"), "old_string": "x * 2", "new_string": "2 * x"}
    command = SkillHook(root).on_tool("Edit", arguments).split("`")[1]
    assert command.endswith(" check --seconds 20")
    listed = check(root, "--list", "--seconds", "1")
    assert (listed["selected"], listed["postponed"]) == (DOUBLES[:1], DOUBLES[1:])
    assert re.fullmatch(
        r"OK: ran 2 of 5 tests in .*\nLeft out by --seconds: 1 of the affected tests \(15 s\)\.\n",
        run_as_told(root, command).stdout,
    )
    rest = check(root)
    assert (rest["selected"], rest["postponed"]) == (DOUBLES[2:], [])


def test_a_test_that_reads_what_an_earlier_one_built_is_selected_with_it(tmp_path):
    building = """
        import os, pytest
        from calc import double

        @pytest.fixture
        def page(tmp_path_factory):
            built = tmp_path_factory.getbasetemp() / "page"
            if not built.exists():
                built.with_suffix(".part").write_text(str(double(2)))
                os.replace(built.with_suffix(".part"), built)
            return built

        def test_builds(page): assert page.exists()
        def test_copies(page): page.with_name("copy").write_text(page.read_text())
        def test_reads_the_copy(page): assert page.with_name("copy").read_text() == "4"
        def test_own_file(tmp_path): (tmp_path / "own").write_text("")
    """
    files = {"pyproject.toml": FILES["pyproject.toml"], "calc.py": FILES["calc.py"]}
    root = write_files(tmp_path, {**files, "test_site.py": building})
    assert check(root)["failed"] == []
    names = [f"test_site.py::test_{it}" for it in ("builds", "copies", "reads_the_copy")]
    assert stored(root).tests_running("calc.py", 2) == names[:1]
    edit(root, "calc.py", "x // 2", "x // 2 + 0")  # so that the records are carried over an edit
    assert check(root)["selected"] == []
    edit(root, "calc.py", "x * 2", "x * 3")
    result = check(root)
    assert (result["selected"], result["failed"]) == (names, names[2:])


def test_a_python_repository_loads_nothing_for_other_languages(tmp_path):
    root = project(tmp_path, {"docs/theme.js": "let dark = true;\n"})
    imports = synth(root, "check", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "pytest_skillforge.check.stage" in imports
    assert re.findall(r"tree_sitter|genai_prices|\.(?:go|node|javascript)\b", imports) == []
