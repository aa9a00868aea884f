"""The options in `tests/conftest.py`, on which `.ci/run` depends to miss no test."""

import pytest

from support import ROOT

PASSES = "def test_passes(): pass"
NEEDS_AN_EXTRA = "import pytest; pytest.importorskip('an_extra')\ndef test_extra(): pass"


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makeconftest((ROOT / "tests/conftest.py").read_text())
    return pytester.runpytest_subprocess


@pytest.mark.parametrize("workers", [(), ("-p", "xdist.plugin", "-n1")], ids=["alone", "xdist"])
def test_a_later_leg_runs_exactly_what_has_not_passed(pytester, run, workers):
    pytester.makepyfile(test_plain=PASSES, test_extra=NEEDS_AN_EXTRA)
    strict = run(*workers, "--require-dependencies")
    assert strict.ret == pytest.ExitCode.TESTS_FAILED
    strict.stdout.fnmatch_lines(["test_extra.py must run here.*an_extra*"])

    run(*workers, "--passed-file=passed").assert_outcomes(passed=1, skipped=1)
    pytester.makepyfile(an_extra="")
    assert run(*workers, "--passed-file=passed", "--require-dependencies").ret == 0
    assert (pytester.path / "passed").read_text().splitlines() == [
        "test_plain.py::test_passes",
        "test_extra.py::test_extra",
    ]


def test_a_leg_in_which_every_test_skips_fails(pytester, run):
    pytester.makepyfile(test_skips="import pytest\ndef test_it(): pytest.skip('Linux only')")
    assert run().ret == 0
    assert run("--require-a-pass").ret == pytest.ExitCode.TESTS_FAILED
    assert run("--require-dependencies").ret == pytest.ExitCode.TESTS_FAILED
    pytester.makepyfile(test_plain=PASSES)
    assert run("--require-dependencies").ret == 0
