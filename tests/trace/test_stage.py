"""`ensure_trace`, `trace` and `spans`."""

import json
import shutil
import sqlite3
import sys

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from support import synth, write_files
from support.tracing import FLAG, PYPROJECT, plugin_python, run_pytest, stored, suite_python, trace

CORE = """
LIMIT = 3

def register(function):
    return function

@register
def clamp(number):
    number = abs(number)
    return min(number, LIMIT)
"""
PROJECT = {
    **PYPROJECT,
    "core.py": CORE,
    "words.py": "def shout(text):\n    return text.upper()\n",
    "tests/conftest.py": "",
    "tests/test_core.py": "import core\ndef test_clamp(): assert core.clamp(1)\n",
    "tests/test_words.py": "import words\ndef test_shout(): assert words.shout('a')\n",
}
CLAMP, SHOUT = "tests/test_core.py::test_clamp", "tests/test_words.py::test_shout"


@pytest.fixture(scope="module")
def traced_once(tmp_path_factory):
    root = write_files(tmp_path_factory.mktemp("project"), PROJECT)
    trace(root)
    return root


@pytest.fixture
def root(traced_once, tmp_path):
    return shutil.copytree(traced_once, tmp_path / "project")


def test_the_checkout_is_not_written_to(traced_once):
    files = {
        it.relative_to(traced_once).as_posix() for it in traced_once.rglob("*") if it.is_file()
    }
    assert {path for path in files if not path.startswith(".skillforge/")} == set(PROJECT)


def test_with_nothing_changed_pytest_does_not_start(root, capsys):
    traced, rows = trace(root)
    assert (rows["traced now"].count, list(traced.passing)) == (0, [CLAMP, SHOUT])
    assert "Tracing" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "outdated"),
    [
        ({"README.md": "New."}, []),
        ({"core.py": CORE.replace("abs(number)", "number")}, [CLAMP]),
        ({"core.py": "# Moves every line.\n" + CORE}, []),
        ({"tests/test_words.py": PROJECT["tests/test_words.py"] + "X = 1\n"}, [SHOUT]),
        ({"core.py": CORE.replace("= 3", "= 4")}, [CLAMP]),
        ({"core.py": CORE.replace("return function", "return print")}, [CLAMP]),
        ({"core.py": CORE.replace("return function", "return open(function)")}, [CLAMP, SHOUT]),
        ({"core.py": "def ("}, [CLAMP, SHOUT]),
        ({"tests/conftest.py": "X = 1"}, [CLAMP, SHOUT]),
        ({"conftest.py": ""}, [CLAMP, SHOUT]),
        ({"pytest.ini": ""}, [CLAMP, SHOUT]),
    ],
)
def test_what_a_change_outdates(root, change, outdated):
    assert stored(write_files(root, change)).outdated == outdated


def test_only_changed_and_new_tests_are_traced_again(root):
    change = {"core.py": "# Moved.\n" + CORE.lstrip(), "tests/test_new.py": "def test_new(): pass"}
    traced, rows = trace(write_files(root, change))
    assert (rows["traced now"].count, rows["passing tests"].count) == (1, 3)
    assert traced.lines_of(CLAMP) == {"core.py": {9, 10}}
    assert traced.ran_at_import("core.py", 2)
    assert not traced.ran_at_import("core.py", 1)


def test_a_trace_from_a_normal_run_is_reused_within_the_selection(tmp_path):
    run_pytest(write_files(tmp_path, PROJECT), FLAG, "-p", "no:cacheprovider")
    _, rows = trace(tmp_path, "-k", "shout", python=plugin_python())
    assert (rows["traced now"].count, rows["passing tests"].count) == (0, 1)
    assert len(stored(tmp_path).tests) == 2


def test_the_funnel_names_files_that_tests_run_but_that_are_not_source(root):
    write_files(root, {"words.py": "# @generated\n" + PROJECT["words.py"], "docs/conf.py": ""})
    _, rows = trace(root)
    assert [row.examples for row in rows.values() if row.dropped] == [("words.py",)]


def test_tests_inside_a_source_file_are_no_entities(tmp_path):
    source = """
        def slug(text): return text.lower()
        def test_slug(): assert slug("A") == "a"
        class TestSlug:
            def sample(self): return "B"
            def test_it(self): assert slug(self.sample()) == "b"
        """
    traced, _ = trace(write_files(tmp_path, PYPROJECT | {"slug.py": source}), "slug.py")
    assert traced.reach == {"slug.py::slug": 2}


def test_ids_work_from_the_root_when_pytest_has_another(tmp_path):
    package = {f"packages/app/{path}": text for path, text in PROJECT.items()}
    write_files(tmp_path, {"pyproject.toml": "", **package})
    expected = ["packages/app/" + CLAMP, "packages/app/" + SHOUT]
    assert list(trace(tmp_path, "packages/app")[0].passing) == expected
    shutil.rmtree(tmp_path / ".skillforge")
    run_pytest(tmp_path, FLAG, *expected)
    assert list(stored(tmp_path).passing) == expected


def test_crashes_failures_and_broken_files_cost_only_themselves(tmp_path):
    trouble = {
        "tests/test_broken.py": "import missing_package",
        "tests/test_crash.py": "import os\ndef test_bad(): 1 / 0\ndef test_dies(): os._exit(0)",
    }
    traced, rows = trace(write_files(tmp_path, PROJECT | trouble), "-x")
    assert list(traced.passing) == [CLAMP, SHOUT]
    assert rows["tests that ended the run"].examples == ("tests/test_crash.py::test_dies",)
    assert rows["tests that fail"].examples == ("tests/test_crash.py::test_bad",)
    assert rows["files that pytest could not collect"].examples == ("tests/test_broken.py",)


@pytest.mark.slow
def test_a_test_mended_by_a_data_file_is_tried_again_and_not_flaky(root):
    write_files(root, {"tests/test_data.py": "def test_data(): open('data.txt').close()"})
    assert len(trace(root)[0].passing) == 2
    assert len(trace(write_files(root, {"data.txt": ""}))[0].passing) == 3


@pytest.mark.slow
def test_the_suites_own_flag_and_cov_options_do_not_get_in_the_way(tmp_path):
    options = ("-p", "pytest_skillforge.plugin", FLAG, "-p", "pytest_cov.plugin", "--cov=core")
    traced, _ = trace(write_files(tmp_path, PROJECT), *options, python=sys.executable)
    assert traced.lines_of(CLAMP) == {"core.py": {8, 9}}


@pytest.mark.parametrize(
    ("files", "message", "advice"),
    [
        ({"app.py": ""}, "found no tests", "--repo"),
        (
            {"test_it.py": "def test_it(): assert 1 == 2"},
            "(?s)No test passes.*1 == 2",
            suite_python,
        ),
        (
            {"conftest.py": "import missing_package"},
            "(?s)could not collect.*missing_package",
            suite_python,
        ),
    ],
    ids=["no tests", "no test passes", "collection fails"],
)
def test_a_suite_with_nothing_to_learn_from(tmp_path, files, message, advice):
    with pytest.raises(SkillForgeError, match=message) as caught:
        trace(write_files(tmp_path, PYPROJECT | files))
    assert advice in caught.value.next_step


@pytest.mark.slow
def test_a_damaged_store_is_made_again_and_a_newer_one_refused(root):
    database = root / ".skillforge/trace.sqlite"
    database.write_bytes(b"not a database" * 100)
    assert trace(root)[1]["traced now"].count == 2
    connection = sqlite3.connect(database)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    with pytest.raises(SkillForgeError, match="Upgrade"):
        trace(root)


def test_the_commands(tmp_path):
    write_files(tmp_path, PROJECT)
    assert "Nothing is traced yet" in synth(tmp_path, "spans", check=False).stderr
    result = synth(tmp_path, "trace", "--python", suite_python)
    assert "passing tests" in result.stdout + result.stderr
    first, _ = map(json.loads, synth(tmp_path, "spans", "--json").stdout.splitlines())
    assert (first["test"], first["outcome"]) == (CLAMP, "passed")
    assert (first["files"], first["entities"]) == ({"core.py": [[8, 9]]}, ["core.py::clamp"])
    write_files(tmp_path, {"words.py": "\ndef shout(text):\n    return text\n"})
    result = synth(tmp_path, "spans", "tests", "--entity", "core.py::clamp")
    assert result.stdout.splitlines()[1:] == ["  core.py: 8-9", "    clamp"]
    assert "1 of 2 tests" in result.stderr
