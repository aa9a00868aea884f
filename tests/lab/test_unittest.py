"""unittest's outcomes, fixtures and ids, in a trace and in verdicts, with no pytest installed."""

import subprocess

import pytest

from pytest_skillforge.stages.repair.grading import grade
from pytest_skillforge.stages.repair.records import RepairTask
from skillforge_runtime.base.ids import TestId
from support import write_files
from support.lab import PYTHON, edited, lab_on, settings_for, trace_with, verdict_of

FILES = {
    "kit.py": '''
        def for_module():
            return "module"

        def for_class():
            return "class"

        def after_class():
            return "after"

        def square(number):
            """
            >>> square(3)
            9
            """
            return number * number
    ''',
    "tests/helper.py": """
        class Shared:
            def test_inherited(self):
                pass
    """,
    "tests/test_broken.py": "def (",
    "tests/test_kit.py": """
        import doctest, unittest, kit
        from helper import Shared

        def setUpModule():
            kit.for_module()

        def load_tests(loader, tests, pattern):
            tests.addTests([doctest.DocTestSuite(kit), Kinds("test_passes")])
            return tests

        class Fixed(Shared, unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                assert kit.for_class() == "class"
            @classmethod
            def tearDownClass(cls):
                assert kit.after_class() == "after"
            def test_second(self):
                pass

        class Kinds(unittest.TestCase):
            def test_passes(self):
                pass
            def test_subtests(self):
                for number, square in ((2, 4), (3, 9), (0, 0)):
                    with self.subTest(number=number):
                        self.assertEqual(kit.square(number), square)
            def test_a_subtest_fails(self):
                with self.subTest():
                    self.fail()
            def test_cleanup_fails(self):
                self.addCleanup(self.fail)
            @unittest.expectedFailure
            def test_known(self):
                self.fail()
            @unittest.expectedFailure
            def test_surprise(self):
                pass

        class Broken(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                raise OSError
            def test_one(self): pass
            def test_two(self): pass

        class Absent(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                raise unittest.SkipTest("no server")
            def test_one(self): pass

        Made = type("Dynamic", (unittest.TestCase,), {"test_one": lambda self: None})
    """,
}
FILE = "tests/test_kit.py"
OUTCOMES = {
    "Absent::test_one": "skipped",
    "Broken::test_one": "error",
    "Broken::test_two": "error",
    "Fixed::test_inherited": "passed",
    "Fixed::test_second": "passed",
    "Kinds::test_a_subtest_fails": "failed",
    "Kinds::test_cleanup_fails": "failed",
    "Kinds::test_known": "xfailed",
    "Kinds::test_passes": "passed",
    "Kinds::test_passes[2]": "passed",
    "Kinds::test_subtests": "passed",
    "Kinds::test_surprise": "xpassed",
    "Made::test_one": "passed",
    "load_tests[kit.square]": "passed",
}
FIXED = [f"{FILE}::Fixed::test_inherited", f"{FILE}::Fixed::test_second"]
SUBTESTS = f"{FILE}::Kinds::test_subtests"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_files(tmp_path_factory.mktemp("kit"), FILES)
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    return root


@pytest.fixture(scope="module")
def run(root):
    return trace_with(root, settings_for(python=None), "--failfast")


@pytest.fixture(scope="module")
def lab(root):
    with lab_on(root, python=None) as lab:
        yield lab


def test_each_kind_of_result_has_its_outcome(run):
    found = {test: result.outcome for test, result in run.records.results.items()}
    assert found == {f"{FILE}::{name}": outcome for name, outcome in OUTCOMES.items()}
    assert set(run.whole_files[FILE]) == set(found)
    assert run.uncollected == ("tests/test_broken.py",)


def test_class_and_module_fixtures_count_for_each_of_their_tests(run):
    def through_fixtures(test):
        shares = (run.records.shares[id] for id in run.records.results[test].fixtures)
        spans = (run.records.spans[id] for share in shares for id in share.spans)
        return {line for span in spans if span.path == "kit.py" for line in span.lines}

    assert [through_fixtures(test) for test in FIXED] == [{2, 5, 8}] * 2
    assert through_fixtures(SUBTESTS) == {2}


@pytest.mark.parametrize("fresh", [False, True])
def test_verdicts_agree_with_the_trace(lab, fresh):
    tests = [f"{FILE}::{name}" for name in reversed(OUTCOMES)]
    verdict = verdict_of(lab, {}, tests, seconds=0, fresh=fresh)
    assert verdict.warm is not fresh
    found = {it.test: "failed" for it in verdict.failures} | dict.fromkeys(verdict.passed, "passed")
    decided = {"passed": "passed", "failed": "failed", "error": "failed"}
    assert found == {
        f"{FILE}::{name}": decided[it] for name, it in OUTCOMES.items() if it in decided
    }
    assert verdict.skipped[f"{FILE}::Absent::test_one"] == "no server"


@pytest.mark.parametrize(
    ("word", "failing"), [('"class"', FIXED), ('"after"', FIXED[1:])], ids=["set-up", "teardown"]
)
def test_a_failing_class_fixture_fails_tests(lab, word, failing):
    verdict = verdict_of(lab, edited(lab, "kit.py", word, "None"), FIXED, seconds=0)
    assert (verdict.warm, [it.test for it in verdict.failures]) == (True, failing)


def test_a_failure_names_its_subtest_and_its_line(lab):
    changes = edited(lab, "kit.py", "number * number", "number + number")
    [failure] = verdict_of(lab, changes, [SUBTESTS], seconds=0, fresh=True).failures
    assert failure.symptom == "AssertionError: 6 != 9\nIn the subtest (number=3)"
    assert ">   self.assertEqual(kit.square(number), square)" in failure.report.splitlines()


def test_a_crash_is_blamed_on_the_test_that_ran_though_classes_are_regrouped(lab):
    changes = edited(lab, "kit.py", "return number * number", "import os; os._exit(9)")
    tests = [FIXED[0], SUBTESTS, FIXED[1]]
    verdict = verdict_of(lab, changes, tests, seconds=0)
    assert (verdict.reason, verdict.unfinished, list(verdict.passed)) == ("crash", SUBTESTS, FIXED)


def test_a_patch_that_disarms_unittest_is_refused(lab):
    bug = edited(lab, "kit.py", "number * number", "0")
    disarm = b"import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n"
    task = RepairTask("task", "", bug, (TestId(SUBTESTS),), (), 0)
    graded = grade(task, {"kit.py": bug["kit.py"] + disarm}, lab, None, settings_for(python=None))
    assert graded.why_unresolved == "kit.py now reaches into the test runner"


def test_a_file_that_does_not_parse_does_not_hide_the_others(lab):
    found = lab.outcomes({}, ["tests/test_broken.py", FILE], timeout=120)
    assert found == {f"{FILE}::{name}": it == "passed" for name, it in OUTCOMES.items()}
