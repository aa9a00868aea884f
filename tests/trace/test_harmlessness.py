import re
import sqlite3

import pytest

from support import write_files
from support.tracing import (
    FLAG,
    KEEP_BYTECODE,
    PYPROJECT,
    functions,
    holds,
    needs,
    plugin_python,
    run_pytest,
    stored,
)

APP = {
    **PYPROJECT,
    "app.py": "def add(a, b):\n    return a + b\n\n\ndef unused():\n    return 0\n",
    "test_app.py": "import app\ndef test_one(): app.add(1, 2)\ndef test_two(): app.add(2, 1)\n",
}


def has_monitoring():
    return holds("sys.version_info >= (3, 12)", plugin_python())


def notices(output):
    return [line for line in output.splitlines() if line.startswith("skillforge:")]


def test_without_the_flag_nothing_is_imported_or_written(tmp_path):
    check = """
        import sys
        def test_modules():
            ours = {name for name in sys.modules if "skillforge" in name}
            assert ours == {"pytest_skillforge", "pytest_skillforge.plugin"}
            assert not {"coverage", "sqlite3"} & set(sys.modules)
        """
    output = run_pytest(write_files(tmp_path, {"test_it.py": check}))
    assert not notices(output)
    assert not (tmp_path / ".skillforge").exists()


def test_no_warning_of_any_kind(tmp_path):
    strict = ("-X", "dev", "-W", "error")
    output = run_pytest(write_files(tmp_path, APP), FLAG, "-W", "error", python_options=strict)
    assert "Warning" not in output
    assert notices(output) == ["skillforge: traced 2 tests."]
    assert (tmp_path / ".skillforge/.gitignore").exists()


def test_an_unwritable_store_costs_one_notice(tmp_path):
    write_files(tmp_path, APP | {".skillforge": "a file where the folder should be"})
    output = run_pytest(tmp_path, FLAG, "-W", "error")
    assert "2 passed" in output
    [notice] = notices(output)
    assert "not stored" in notice


def test_a_newer_store_is_left_alone(tmp_path):
    database = write_files(tmp_path, APP | {".skillforge/x": ""}) / ".skillforge/trace.sqlite"
    connection = sqlite3.connect(database)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    before = database.read_bytes()
    assert "format 99" in run_pytest(tmp_path, FLAG)
    assert database.read_bytes() == before


@pytest.mark.parametrize("core", ["ctrace", pytest.param("sysmon", marks=pytest.mark.slow)])
def test_the_coverage_report_stays_the_same(tmp_path, core):
    def report(*flags):
        options = ("-p", "pytest_cov.plugin", "--cov=app", "--cov-report=term-missing", *flags)
        output = run_pytest(tmp_path, *options, env={"COVERAGE_CORE": core})
        return re.search(r"^app\.py .*75%.*", output, re.M)[0], notices(output)

    write_files(tmp_path, APP)
    (plain, _), (traced, said) = report(), report(FLAG)
    assert traced == plain
    assert said == ["skillforge: traced 2 tests."]
    assert stored(tmp_path).reach == {"app.py::add": 2}
    assert stored(tmp_path).ran_at_import("app.py", 5)


@pytest.mark.slow
def test_a_trace_function_stands_down_beside_coverage(tmp_path):
    options = ("-p", "pytest_cov.plugin", "--cov=app", FLAG)
    output = run_pytest(write_files(tmp_path, APP), *options, env=KEEP_BYTECODE)
    assert ("not tracing" in output) != has_monitoring()
    assert bool(stored(tmp_path).tests) == has_monitoring()


def test_a_suite_that_imports_coverage_gets_its_c_tracer(tmp_path):
    tests = "def test_it():\n    import coverage.tracer\n    assert coverage.tracer.CTracer\n"
    output = run_pytest(
        write_files(tmp_path, PYPROJECT | {"test_it.py": tests}), FLAG, env=KEEP_BYTECODE
    )
    assert notices(output) == ["skillforge: traced 1 test."]


@pytest.mark.parametrize("env", [{}, KEEP_BYTECODE], ids=["default", "kept bytecode"])
def test_a_debugger_keeps_its_events(tmp_path, env):
    tests = """
        import sys, app
        seen = []
        def debugger(frame, event, argument): seen.append(frame.f_code.co_name)
        def test_attach(): sys.settrace(debugger)
        def test_debugged():
            app.add(1, 2)
            assert "add" in seen and sys.gettrace() is debugger
        def test_detach(): sys.settrace(None)
        def test_afterwards(): app.add(1, 2)
        """
    output = run_pytest(write_files(tmp_path, APP | {"test_app.py": tests}), FLAG, env=env)
    trace = stored(tmp_path)
    assert trace.lines_of("test_app.py::test_afterwards") == {"app.py": {2}}
    assert not trace.tests["test_app.py::test_afterwards"].partial
    if has_monitoring() or not env:
        assert functions(trace, "test_app.py::test_debugged") == {"add"}
    else:
        assert trace.tests["test_app.py::test_debugged"].partial == "displaced"
        assert "partly traced: 3 tests" in output


@pytest.mark.slow
@pytest.mark.parametrize("taken", [(4,), (3, 4)])
def test_monitoring_ids_that_others_hold_are_respected(tmp_path, taken):
    other = f"""
        import sys
        for tool in {taken} if hasattr(sys, "monitoring") else ():
            sys.monitoring.use_tool_id(tool, "other")
        """
    output = run_pytest(write_files(tmp_path, APP | {"other.py": other}), "-p", "other", FLAG)
    stands_down = has_monitoring() and len(taken) == 2
    assert ("not tracing" in output) == stands_down
    assert len(stored(tmp_path).tests) == (0 if stands_down else 2)


def test_tests_that_tamper_with_their_surroundings(tmp_path):
    tests = """
        import builtins, os, sqlite3, sys, time, warnings
        import pytest, app

        def broken(*_, **__): raise AssertionError("the tracer used this")

        def test_replaces_everything():
            with pytest.MonkeyPatch.context() as patch:
                for target in "builtins.open os.stat os.getpid os.path.realpath time.time".split():
                    patch.setattr(target, broken)
                patch.setattr(sqlite3, "connect", broken)
                exec(compile("app.add(1, 2)", "/elsewhere/new.py", "exec"))

        def test_moves_for_good(tmp_path):
            os.chdir(tmp_path)
            os.environ.pop("PATH")
            app.add(1, 2)

        def test_overflows():
            def recurse(): recurse()
            with pytest.raises(RecursionError):
                recurse()

        def test_import_warnings_blame_the_importer():
            with pytest.warns(DeprecationWarning) as caught:
                import old
            assert caught[0].filename == __file__

        def test_afterwards(): app.add(1, 2)
        """
    old = "import warnings\nwarnings.warn('old', DeprecationWarning, stacklevel=2)\n"
    run_pytest(write_files(tmp_path, APP | {"test_app.py": tests, "old.py": old}), FLAG)
    assert stored(tmp_path).reach == {"app.py::add": 3}


def test_a_test_that_passes_on_a_rerun_is_flaky(tmp_path):
    needs("pytest_rerunfailures")
    tests = "tries = []\ndef test_it():\n    tries.append(1)\n    assert len(tries) > 1\n"
    write_files(tmp_path, APP | {"test_app.py": tests})
    run_pytest(tmp_path, FLAG, "-p", "pytest_rerunfailures", "--reruns", "1")
    record = stored(tmp_path).tests["test_app.py::test_it"]
    assert (record.outcome, record.flaky) == ("passed", True)


def test_a_mocked_builtin_is_not_called_during_an_import(tmp_path):
    test = """
        from unittest import mock
        import app, sys

        def test_it():
            callers = set()
            def spy(*given, real=list):
                callers.add(sys._getframe(1).f_globals["__name__"])
                return real(*given)
            with mock.patch("builtins.list", spy):
                app.add(1, 2)
                import late
                assert callers <= {"importlib._bootstrap"}  # which calls it since 3.15
        """
    root = write_files(tmp_path, APP | {"test_app.py": test, "late.py": "import app"})
    run_pytest(root, FLAG, "--assert=plain")


@pytest.mark.slow
def test_falling_back_on_a_trace_function_is_explained(tmp_path):
    test = "import app, dis\ndef test_it(): dis.dis(app.add)"
    said = notices(run_pytest(write_files(tmp_path, APP | {"test_app.py": test}), FLAG))
    slower = "skillforge: tracing was slower than usual: dis may read bytecode."
    assert (slower in said) != has_monitoring()
