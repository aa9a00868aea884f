"""The tests that show a bug are out of a practice workspace, also where they are calls."""

from types import SimpleNamespace

from pytest_skillforge.repo import Overlay
from pytest_skillforge.stages.repair.practice_task import practice_task
from skillforge_runtime.base import TestId
from support.braces import NO_FILES, code

TESTS = """
    import { pad, trim } from "./a.js";
    describe("trim", () => {
      it("keeps words", () => {
        trim("a");
      });
      it("drops spaces", () => {
        trim(" a");
      });
    });
    describe("pad", () => {
      for (const input of ["secret"]) {
        it(input, () => {
          pad(input);
        });
      }
    });
"""
LEFT = """
    import { trim } from "./a.js";
    describe("trim", () => {
      it("keeps words", () => {
        trim("a");
      });
    });
"""


def test_a_failing_test_goes_with_a_table_and_a_group_that_have_no_others():
    files = {"package.json": '{"scripts": {"test": "vitest"}}', "a.test.js": code("", TESTS)}
    tree = Overlay(NO_FILES, {path: text.encode() for path, text in files.items()})
    issue = SimpleNamespace(
        **dict.fromkeys(["instance_id", "problem_statement", "pass_to_pass", "seconds"]),
        fail_to_pass=[TestId(f"a.test.js::{it}") for it in ("trim::drops spaces", "pad::secret")],
        changes=lambda _: {},
        withheld=lambda _: {},
    )
    assert practice_task(tree, issue).start == {"a.test.js": code("", LEFT).encode()}
