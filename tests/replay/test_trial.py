"""Which undone fixes become issues, as real test runs decide."""

import pytest

from support import git, synth
from support.history import SETTINGS, commit
from support.student import listed

# Name -> the body before the fix, after it and today; the fix's test; a later test.
CASES = {
    "real": ("return a", "return abs(a)", "return abs(a)", "real(-1) == 1", "real(1) == 1"),
    "masked": (
        "return a",
        "return abs(a)",
        "a = max(a, -a)\n    return abs(a)",
        "masked(-1) == 1",
        "masked(1) == 1",
    ),
    "gone": (
        "return math.magnitude(a)",
        "return math.fabs(a)",
        "return math.fabs(a)",
        "gone(-1) == 1",
        "True",
    ),
    "crashing": (
        "return 1 // a",
        "return 1 // (a or 1) + 1",
        "return 1 // (a or 1) + 1",
        "crashing(1) == 2",
        "crashing(0) == 2",
    ),
    # Wrong only the first time that the bug runs.
    "flaky": ("return once(a)", "return a", "return a", "flaky(1) == 1", "True"),
}
HEAD = """\
import math
import os


def once(a):
    if os.path.exists({mark!r}):
        return a
    open({mark!r}, "w").close()
"""


@pytest.mark.slow
def test_only_the_bug_that_people_met_is_kept(tmp_path):
    root, bodies = tmp_path / "repo", {name: case[0] for name, case in CASES.items()}
    tests = ["from m import *\n"]

    def save(subject):
        functions = (f"def {name}(a):\n    {body}\n" for name, body in bodies.items())
        code = "\n\n".join([HEAD.format(mark=str(tmp_path / "mark")), *functions])
        files = {"m.py": code, "tests/test_m.py": "\n\n".join(tests), "pytest.ini": SETTINGS}
        commit(root, subject, files)

    root.mkdir()
    git(root, "init", "--quiet")
    save("Start")
    for name, (_, fixed, _, check, _) in CASES.items():
        bodies[name] = fixed
        tests.append(f"def test_{name}():\n    assert {check}\n")
        save(f"Fix {name.upper()[:4]}")
    for name, (_, _, today, _, check) in CASES.items():
        bodies[name] = today
        tests.append(f"def test_{name}_later():\n    assert {check}\n")
    save("Add more")
    funnel = synth(root, "synth", "--replay", "--sandbox", "local").stdout
    assert [issue["entities"] for issue in listed(root, "issues")] == [["m.py::real"]]
    assert "-2  undone, but the old code no longer fits" in funnel
    assert "-1  undone, but today's tests of the fix pass" in funnel
    assert "-1  undone, but the tests do not fail the same way twice" in funnel
