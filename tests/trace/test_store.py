"""What normal runs leave in the store."""

import shutil

import pytest

from pytest_skillforge.guest.recording.database import Database
from support import write_files
from support.tracing import FLAG, PYPROJECT, run_pytest, start_pytest, stored

WORKERS = ("-p", "xdist.plugin", "-n", "2")
PROJECT = {
    **PYPROJECT,
    "one.py": "def one():\n    return 1\n",
    "two.py": "def two():\n    return 2\n",
    "test_app.py": """
        import os, one, two
        def test_one(): assert one.one() and not os.environ.get("FAIL")
        def test_stop():
            if os.environ.get("INTERRUPT"): raise KeyboardInterrupt
            if os.environ.get("CRASH"): os._exit(1)
        def test_two(): assert two.two()
        """,
}
ONE, STOP, TWO = (f"test_app.py::test_{name}" for name in ("one", "stop", "two"))


@pytest.fixture(scope="module")
def traced_once(tmp_path_factory):
    root = write_files(tmp_path_factory.mktemp("project"), PROJECT)
    run_pytest(root, FLAG, "-p", "no:cacheprovider")
    return root


@pytest.fixture
def root(traced_once, tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(traced_once, tmp_path / "project", ignore=ignore)


@pytest.mark.parametrize(
    ("arguments", "variable", "status"),
    [(["-k", "one"], "NONE", 0), ([ONE], "NONE", 0), (["-x"], "FAIL", 1), ([], "INTERRUPT", 2)],
)
def test_a_partial_run_neither_erases_nor_renews_the_rest(root, arguments, variable, status):
    write_files(
        root, {"one.py": "def one():\n    return 11\n", "two.py": "def two():\n    return 22\n"}
    )
    run_pytest(root, FLAG, *arguments, env={variable: "1"}, expect=status)
    trace = stored(root)
    assert list(trace.tests) == [ONE, STOP]
    assert trace.outdated == [TWO]
    assert not trace.lines_of(TWO)


@pytest.mark.slow
def test_different_outcomes_on_the_same_code_are_flaky_until_it_changes(root):
    run_pytest(root, FLAG, env={"FAIL": "1"}, expect=1)
    run_pytest(root, FLAG)
    assert stored(root).tests[ONE].flaky
    assert list(stored(root).passing) == [STOP, TWO]
    write_files(root, {"one.py": "def one():\n    return 111\n"})
    run_pytest(root, FLAG)
    assert ONE in stored(root).passing


def test_deleted_tests_go_away(root):
    write_files(root, {"test_new.py": "def test_a(): pass\ndef test_b(): pass\n"})
    run_pytest(root, FLAG, "test_new.py")
    (root / "test_app.py").unlink()
    write_files(root, {"test_new.py": "def test_a(): pass\n"})
    run_pytest(root, FLAG)
    assert list(Database(root / ".skillforge").read().results) == ["test_new.py::test_a"]


def test_the_last_test_of_a_file_goes_away_too(root):
    write_files(root, {"test_app.py": "# Moved.", "test_new.py": "def test_a(): pass"})
    run_pytest(root, FLAG)
    assert list(Database(root / ".skillforge").read().results) == ["test_new.py::test_a"]


def test_a_file_edited_during_the_run_is_not_trusted(root):
    edit = "import pathlib, one\ndef test_it():\n    pathlib.Path('one.py').write_text('\\n' * 9)\n"
    write_files(root, {"test_app.py": edit + "    one.one()\n"})
    run_pytest(root, FLAG)
    assert stored(root).outdated == ["test_app.py::test_it"]


def test_a_damaged_store_is_set_aside(root):
    (root / ".skillforge/trace.sqlite").write_bytes(b"not a database" * 100)
    run_pytest(root, FLAG)
    assert len(stored(root).passing) == 3
    assert (root / ".skillforge/trace.sqlite.damaged").exists()


@pytest.mark.slow
def test_a_plain_install_counts_while_it_equals_the_source(tmp_path):
    source = "def one():\n    return 1\n"
    files = {
        "project/pyproject.toml": "",
        "project/src/app/__init__.py": source,
        "project/test_app.py": "import app\ndef test_one(): app.one()\n",
        "site-packages/app/__init__.py": source,
    }
    root = write_files(tmp_path, files) / "project"
    options = (FLAG, "-p", "installed")
    write_files(root, {"installed.py": f"import sys; sys.path.append('{tmp_path}/site-packages')"})
    run_pytest(root, *options)
    assert stored(root).reach == {"src/app/__init__.py::one": 1}
    write_files(root, {"src/app/__init__.py": "# Edited.\n" + source})
    assert "differs from its source" in run_pytest(root, *options)
    assert not stored(root).tests


@pytest.mark.slow
def test_a_crashed_worker_is_reported_and_erases_nothing(root):
    output = run_pytest(root, FLAG, *WORKERS, env={"CRASH": "1"}, expect=1)
    assert "the trace is incomplete" in output
    assert len(stored(root).passing) == 3


@pytest.mark.slow
def test_two_parallel_sessions_at_once_both_keep_their_records(tmp_path):
    tests = (
        "import pytest, one\n@pytest.mark.parametrize('n', range(200))\ndef test(n): one.one()\n"
    )
    write_files(tmp_path, PROJECT | {"test_a.py": tests, "test_b.py": tests})
    sessions = [start_pytest(tmp_path, FLAG, *WORKERS, f"test_{name}.py") for name in "ab"]
    for session in sessions:
        assert "traced 200 tests" in session.communicate()[0]
    assert stored(tmp_path).reach == {"one.py::one": 400}


@pytest.mark.slow
def test_size_follows_real_hits_and_repeated_runs_do_not_add_to_it(tmp_path):
    files = dict(PYPROJECT)
    for n in range(500):
        files[f"part_{n}.py"] = f"def run():\n    return {n}\n"
        tests = "".join(f"def test_{k}(): part_{n}.run()\n" for k in range(10))
        files[f"test_{n}.py"] = f"import part_{n}\n{tests}"
    run_pytest(write_files(tmp_path, files), FLAG)
    database = Database(tmp_path / ".skillforge")
    assert sum(len(result.spans) for result in database.read().results.values()) == 2 * 5000
    assert (tmp_path / ".skillforge/trace.sqlite").stat().st_size < 400 * 5000


@pytest.mark.slow
def test_old_versions_are_swept_out(root):
    # Many, since a sweep waits for the store to grow, and it also lists pytest's own modules.
    parts = [f"part{number}" for number in range(60)]
    for version in range(12):
        write_files(root, {f"{part}.py": f"SIZE = {10**version}\n" for part in parts})
        one = f"import {', '.join(parts)}\ndef one():\n    return {10**version}\n"
        write_files(root, {"one.py": one})
        run_pytest(root, FLAG)
    spans = Database(root / ".skillforge").read().spans.values()
    assert len({span.digest for span in spans if span.path == "one.py"}) <= 7
    assert len(stored(root).passing) == 3
