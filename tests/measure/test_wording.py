from dataclasses import replace
from pathlib import Path

import pytest

from pytest_skillforge.languages.probes import shorten_code
from pytest_skillforge.repo.tree import Checkout
from pytest_skillforge.runners.registry import runner_for
from pytest_skillforge.stages.measure.quotes import tidy_message
from pytest_skillforge.stages.measure.records import Finding, Measurement, Symptom
from pytest_skillforge.stages.measure.skill_text import global_skill, local_skill
from pytest_skillforge.stages.measure.symptoms import outlets_among
from skillforge_runtime.base.ids import EntityId, TestId

SUBJECT, TEST = EntityId("a.py::f"), TestId("t.py::test_it")
RUNNER = runner_for(Checkout(Path(__file__).parent))


def broke(code, exception="KeyError", message="'k'", stack=(), test=TEST, kind="write", passed=0):
    stack = tuple(map(EntityId, stack))
    symptom = Symptom(TestId(test), exception, message, stack, *stack[-1:])
    return Finding(code, kind, f"`{code}`", "broke", (symptom,), passed=passed)


def measured(*findings):
    return Measurement(SUBJECT, "", findings)


def lines(*findings, sound_files=()):
    return global_skill(measured(*findings), TEST, RUNNER, sound_files).text.splitlines()


@pytest.mark.parametrize(
    "finding",
    [
        broke("x", "Failed", "DID NOT RAISE ValueError", passed=3),
        broke("x", "TypeError", "g() missing 1 required keyword-only argument", (SUBJECT,)),
        broke("x", stack=(SUBJECT, "b.py::g"), kind="handler"),
        replace(
            broke(
                "a.b = 1",
                "AttributeError",
                "'A' object has no attribute 'b'",
                ("b.py::g",),
                passed=3,
            ),
            assigned="b",
        ),
    ],
)
def test_what_reading_would_tell_is_left_out(finding):
    assert lines(finding) == [f"Check: pytest {TEST}"]
    assert local_skill(measured(finding), ()) is None


def test_a_distant_symptom_displaces_plain_ones_and_is_told_once():
    far = ("b.py::g",)
    assert lines(broke("x", stack=(SUBJECT,)), broke("y", stack=far), broke("z", stack=far)) == [
        "Without `y`, `g` (b.py) raises KeyError: 'k'",
        f"Check: pytest {TEST}",
    ]


@pytest.mark.parametrize(
    ("message", "ending"),
    [
        ("assert 'a' == 'b'", "fails: assert 'a' == 'b'"),
        ("assert 0 == 9", "fails."),
        ("assert 'ab...yz' == 'b'", "fails."),
    ],
)
def test_an_assertion_is_quoted_only_when_it_can_be_read(message, ending):
    assert lines(broke("x", "AssertionError", message))[0] == f"Without `x`, test_it {ending}"


def test_a_function_that_raises_for_everyone_is_no_dependent():
    finding = broke("x", stack=("b.py::fail",), kind="step")
    assert (
        "`fail` (b.py)" in local_skill(measured(finding), outlets_among([measured(finding)])).text
    )
    assert local_skill(measured(finding), outlets_among([measured(finding)] * 6)) is None


def test_several_tests_give_way_to_their_file_only_if_it_is_sound():
    findings = broke("x", test="t.py::test_a[a b]"), broke("y", test="t.py::test_b")
    assert lines(*findings, sound_files={"t.py"})[-1] == "Check: pytest t.py"
    assert lines(*findings)[-1] == "Check: pytest t.py::test_a t.py::test_b"


def test_messages_lose_what_differs_between_runs():
    message = "<C object at 0x7f01> in /repo/a.py, /tmp/pytest-1/t0/x.txt\nmore"
    assert tidy_message(message, Path("/repo")) == "<C> in a.py, .../x.txt"


def test_long_code_is_cut_between_arguments():
    code = "self.result = helpers.combine(first_value, [second_value, third_value, fourth])"
    assert shorten_code(code) == "self.result = helpers.combine(first_value, [second_value, ...])"
