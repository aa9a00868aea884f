"""What counts as passed, failed and inconclusive, in a fork and in a new process alike."""

import sys

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.runners.verdict import Frame
from support import write_files
from support.lab import edited, eventually, lab_on, processes_with, unique_pause, verdict_of

FILES = {
    "calc.py": """
        def double(number):
            return number * 2
    """,
    "data.txt": "pristine",
    "tests/test_calc.py": """
        import os, pathlib, tempfile, unittest
        import pytest
        import calc

        def test_double():
            assert calc.double(3) == 6

        def test_other():
            assert calc.double(4) == 8

        def test_unrelated():
            pass

        @pytest.mark.parametrize("text", ["a b", "a]::[b", "x|y", "é", "a"])
        def test_ids(text):
            print("tests/test_calc.py::test_ids[a] PASSED")
            os.write(1, b'{"event": "done"}\\n')
            assert text != "a"

        @pytest.mark.parametrize("number", range(3000))
        def test_many_tests_with_a_name_that_makes_for_a_long_command_line(number):
            pass

        class TestCase(unittest.TestCase):
            def test_method(self):
                self.assertEqual(calc.double(1), 2)

        @pytest.fixture
        def tidy():
            yield
            assert calc.double(1) == 2

        def test_teardown(tidy):
            pass

        def test_litters():
            folders = (".", tempfile.gettempdir(), pathlib.Path.home())
            places = [pathlib.Path(it, "litter") for it in folders]
            assert not any(it.exists() for it in places)
            assert open("data.txt").read() == "pristine" and os.path.exists("tests/test_broken.py")
            for it in places:
                (it / "deep").mkdir(parents=True)
                it.chmod(0)
            before = os.stat("data.txt")
            pathlib.Path("data.txt").write_text("polluted")
            os.utime("data.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
            os.rename("tests", "moved")
            os.chmod(".", 0o700)
    """,
    "tests/test_broken.py": "import absent_module",
}
FILE = "tests/test_calc.py::"
DOUBLE, OTHER, UNRELATED = (f"{FILE}test_{it}" for it in ("double", "other", "unrelated"))
BOTH_WAYS = pytest.mark.parametrize(
    "fresh", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["warm", "fresh"]
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with lab_on(write_files(tmp_path_factory.mktemp("verdicts"), FILES), memory_mb=512) as lab:
        yield lab


def with_body(lab, body, tests=(DOUBLE,), **options):
    return verdict_of(
        lab, edited(lab, "calc.py", "return number * 2", body), tests, seconds=0, **options
    )


@pytest.mark.parametrize("fresh", [False, True])
def test_a_failure_says_what_and_where(lab, fresh):
    verdict = with_body(lab, "raise KeyError(number)", [UNRELATED, DOUBLE], fresh=fresh)
    (failure,) = verdict.failures
    assert (verdict.outcome, verdict.passed) == ("failed", (UNRELATED,))
    assert verdict.warm == (not fresh and sys.platform == "linux")
    assert (failure.test, failure.exception, failure.message) == (DOUBLE, "KeyError", "3")
    assert failure.frames == (Frame(FILE[:-2], 6, "test_double"), Frame("calc.py", 2, "double"))
    assert ("raise KeyError(number)" in failure.report) == fresh


@BOTH_WAYS
@pytest.mark.parametrize(
    ("body", "outcome", "reason"),
    [
        ("return number + number", "passed", ""),
        ("raise SystemExit(0)", "failed", ""),
        ("raise BaseException", "failed", ""),
        ("return double(number)", "failed", ""),
        ("import pytest; pytest.skip('no')", "inconclusive", "skipped"),
        ("import pytest; pytest.xfail('no')", "inconclusive", "skipped"),
        ("import pytest; pytest.exit('no', 0)", "inconclusive", "crash"),
        ("import os; os._exit(0)", "inconclusive", "crash"),
        ("import os; os.kill(os.getpid(), 9)", "inconclusive", "crash"),
        ("return bytearray(number * 2**30)", "inconclusive", "memory"),
        ("while True: print('flood' * 100)", "inconclusive", "timeout"),
        ("return (", "inconclusive", "collection error"),
        pytest.param(
            "import time; time.sleep(999)", "inconclusive", "timeout", marks=pytest.mark.slow
        ),
    ],
)
def test_only_an_explicit_pass_is_a_pass(lab, body, outcome, reason, fresh):
    if reason == "memory" and sys.platform != "linux":
        pytest.skip("only Linux enforces the limit")
    verdict = with_body(lab, body, fresh=fresh)
    assert (verdict.outcome, verdict.reason) == (outcome, reason)
    assert verdict_of(lab, {}, [DOUBLE], seconds=0).outcome == "passed"


@BOTH_WAYS
def test_ids_stay_distinct_and_printed_results_are_ignored(lab, fresh):
    tests = [f"{FILE}test_ids[{it}]" for it in ("a]::[b", "a", "x|y", r"\xe9", "a b")]
    verdict = verdict_of(lab, {}, tests, seconds=0, fresh=fresh)
    assert [it.test for it in verdict.failures] == [tests.pop(1)]
    assert list(verdict.passed) == tests


@pytest.mark.slow
@BOTH_WAYS
def test_more_ids_than_a_command_line_holds(lab, fresh):
    name = "test_many_tests_with_a_name_that_makes_for_a_long_command_line"
    tests = [f"{FILE}{name}[{number}]" for number in range(3000)]
    assert len(verdict_of(lab, {}, tests, seconds=10, fresh=fresh).passed) == 3000


@BOTH_WAYS
def test_unittest_methods_and_teardowns_count(lab, fresh):
    tests = [f"{FILE}TestCase::test_method", f"{FILE}test_teardown"]
    failures = with_body(lab, "return 0", tests, fresh=fresh).failures
    assert [(it.test, it.exception) for it in failures] == [(it, "AssertionError") for it in tests]


def test_a_run_can_stop_at_the_first_failure(lab):
    verdict = with_body(lab, "return 0", [OTHER, DOUBLE, UNRELATED], max_failures=1)
    assert (verdict.outcome, verdict.passed) == ("failed", ())
    assert [it.test for it in verdict.failures] == [OTHER]


def test_missing_tests_and_files_that_do_not_import(lab):
    assert verdict_of(lab, {}, [DOUBLE, f"{FILE}test_gone"], seconds=0).reason == "missing test"
    assert verdict_of(lab, {}, ["tests/test_gone.py::test_it"], seconds=0).reason == "missing test"
    verdict = verdict_of(lab, {}, ["tests/test_broken.py::test_it"], seconds=0)
    assert verdict.reason == "collection error" and "absent_module" in verdict.detail


@BOTH_WAYS
def test_files_that_a_test_wrote_do_not_reach_the_next_run(lab, fresh):
    for _ in range(2):
        assert (
            verdict_of(lab, {}, [f"{FILE}test_litters"], seconds=0, fresh=fresh).outcome == "passed"
        )


@BOTH_WAYS
def test_children_do_not_outlive_their_verdict(lab, fresh):
    pause = unique_pause()
    body = f"import subprocess; subprocess.Popen(['sleep', '{pause}'], start_new_session=True)"
    assert with_body(lab, body, fresh=fresh).outcome == "failed"
    assert eventually(lambda: not processes_with(pause))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["bwrap", "local"])
def test_bytecode_never_hides_a_change_of_equal_length(backend, tmp_path):
    files = {
        "calc.py": FILES["calc.py"],
        "test_a.py": "import calc\ndef test(): assert calc.double(1) == 2",
    }
    with lab_on(write_files(tmp_path, files), backend) as lab:
        bodies = [f"return number * {factor}" for factor in "2323"]
        outcomes = [with_body(lab, it, ["test_a.py::test"], fresh=True).outcome for it in bodies]
    assert outcomes == ["passed", "failed", "passed", "failed"]


def test_outcomes_of_tests_that_are_not_known_by_id(lab):
    new = {"tests/new/test_new.py": b"def test_a(): pass\ndef test_b(): assert 0\n"}
    outcomes = lab.outcomes(new, [*new, "tests/test_broken.py", "tests/gone.py"], timeout=120)
    assert outcomes == {
        "tests/new/test_new.py::test_a": True,
        "tests/new/test_new.py::test_b": False,
    }


def test_a_change_cannot_leave_the_copy(lab):
    with pytest.raises(SkillForgeError, match="outside the repository"):
        verdict_of(lab, {"../escaped.py": b""}, [DOUBLE], seconds=0)


@pytest.mark.slow
def test_a_loop_in_one_test_does_not_get_the_time_of_all(tmp_path):
    test = """
        import calc
        def test_long(): calc.double(1)
        def test_other(): pass
    """
    tests = ["test_a.py::test_long", "test_a.py::test_other"]
    busy = b"import time\ndef double(number):\n    while time.process_time() < 30: pass\n"
    with lab_on(write_files(tmp_path, {"calc.py": FILES["calc.py"], "test_a.py": test})) as lab:
        verdict = verdict_of(lab, {"calc.py": busy}, tests, seconds=600)
    assert (verdict.reason, verdict.unfinished) == ("timeout", tests[0])


@pytest.mark.slow
def test_a_slow_test_among_quick_ones_is_no_timeout(tmp_path):
    test = """
        import time, calc
        def test_slow():
            while time.process_time() < 5: pass
        def test_quick(): assert calc.double(1) == 2
    """
    tests = ["test_a.py::test_slow", "test_a.py::test_quick"]
    with lab_on(write_files(tmp_path, {"calc.py": FILES["calc.py"], "test_a.py": test})) as lab:
        verdict = verdict_of(lab, {"calc.py": b"def double(number): return 0"}, tests, seconds=5)
    assert (verdict.outcome, verdict.passed) == ("failed", (tests[0],))


def test_a_new_process_spells_out_what_was_compared(tmp_path):
    test = """
        def test_words(): assert [f"word-{it}" for it in range(9)] == ["another word"] * 9
        def test_huge(): assert list(range(10**5)) == list(range(1, 10**5))
    """
    with lab_on(write_files(tmp_path, {"test_a.py": test})) as lab:
        tests = ["test_a.py::test_words", "test_a.py::test_huge"]
        words, huge = verdict_of(lab, {}, tests, seconds=0, fresh=True).failures
    for text in (words.message, words.report):
        assert f"assert {[f'word-{it}' for it in range(9)]} == {['another word'] * 9}" in text
        assert "Use -v" not in text
    assert "20, 21, 22" in huge.message
    assert len(huge.message) < 1500


@pytest.mark.slow
def test_a_fixture_that_another_test_paid_for_is_no_timeout(tmp_path):
    test = """
        import time, pytest, calc
        @pytest.fixture(scope="session")
        def costly():
            while time.process_time() < 2: pass
        def test(costly): assert calc.double(1) == 2
    """
    with lab_on(write_files(tmp_path, {"calc.py": FILES["calc.py"], "test_a.py": test})) as lab:
        assert with_body(lab, "return 0", ["test_a.py::test"]).outcome == "failed"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plugins", "options"),
    [
        ([], "-x --lf --sw -k nothing --pdb -s --rootdir=tests -W error"),
        (["xdist.plugin", "pytest_rerunfailures"], "-n 2 --dist loadfile --reruns 3"),
        (["pytest_cov.plugin", "pytest_randomly"], "--cov=calc --cov-fail-under=100"),
    ],
)
def test_the_users_options_do_not_spoil_verdicts(plugins, options, tmp_path):
    options += "".join(f" -p {it}" for it in plugins)
    test = """
        import calc
        runs = []
        def test_a(): runs.append("a"); assert calc.double(1) == 2 or runs.count("a") > 1
        def test_b(): runs.append("b"); assert calc.double(1) == 2
        def test_c(): assert runs == ["a", "b"]
    """
    files = {"calc.py": FILES["calc.py"], "tests/test_a.py": test}
    write_files(tmp_path, files | {"pytest.ini": f"[pytest]\naddopts = {options}\n"})
    tests = [f"tests/test_a.py::test_{it}" for it in "abc"]
    with lab_on(tmp_path) as lab:
        with lab.workspace({}) as workspace:
            if any(workspace.run(f"python -c 'import {it}'", 60).exit_code for it in plugins):
                pytest.skip(f"needs {plugins}")
        for fresh in (False, True):
            verdict = with_body(lab, "return 0", tests, fresh=fresh)
            assert [it.test for it in verdict.failures] == tests[:2], verdict.detail
            assert (verdict.passed, verdict.warm) == ((tests[2],), not fresh)
