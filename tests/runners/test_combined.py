"""A repository with tests in several languages gets them all, in one store."""

import json

import pytest

from pytest_skillforge.repo.tree import Checkout
from pytest_skillforge.runners.registry import runner_for
from pytest_skillforge.settings.suite import SuiteSettings
from support import go, node, synth, write_files
from support.lab import lab_on, verdict_of

PYTHON = {
    "calc.py": "def double(number):\n    return number * 2\n",
    "test_calc.py": "import calc\n\ndef test_double():\n    assert calc.double(3) == 6\n",
}
GO = {
    "agent/go.mod": go.MODULE,
    "agent/half.go": "package m\n\nfunc Half(n int) int {\n\treturn n / 2\n}\n",
    "agent/half_test.go": """
        package m

        import "testing"

        func TestHalf(t *testing.T) {
            if Half(4) != 2 {
                t.Fatal("wrong")
            }
        }
    """,
}
WEB = {
    "web/package.json": node.package("vitest run", type="module"),
    "web/src/third.ts": "export function third(n: number) {\n  return n / 3;\n}\n",
    "web/src/third.test.ts": """
        import { expect, it } from "vitest";
        import { third } from "./third";

        it("divides", () => {
          expect(third(6)).toBe(2);
        });
    """,
}
TESTS = {
    "calc.py": "test_calc.py::test_double",
    "agent/half.go": "agent/half_test.go::TestHalf",
    "web/src/third.ts": "web/src/third.test.ts::divides",
}
FAULTS = {"calc.py": "* 2", "agent/half.go": "/ 2", "web/src/third.ts": "/ 3"}


def rows(root, *arguments, **options):
    return [
        json.loads(it) for it in synth(root, *arguments, "--json", **options).stdout.splitlines()
    ]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    go.require_go()
    files = {**PYTHON, **GO, **WEB, ".gitignore": "node_modules\n"}
    root = write_files(tmp_path_factory.mktemp("mixed"), files)
    node.install(root / "web")
    synth(go.committed(root), "trace")
    return root


@pytest.mark.slow
def test_one_trace_holds_every_language(mixed):
    assert {it["test"]: [*it["files"]] for it in rows(mixed, "spans")} == {
        test: [source] for source, test in TESTS.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize("source", TESTS)
def test_an_edit_runs_only_the_tests_of_its_language(mixed, source):
    assert rows(mixed, "check")[0]["failed"] == []
    original = (mixed / source).read_text()
    (mixed / source).write_text(original.replace(FAULTS[source], "* 7"))
    try:
        [result] = rows(mixed, "check", check=False)
    finally:
        (mixed / source).write_text(original)
    assert (result["selected"], result["failed"]) == ([TESTS[source]], [TESTS[source]])
    assert result["total"] == len(TESTS)


@pytest.mark.slow
def test_one_verdict_covers_tests_of_several_languages(mixed):
    with lab_on(mixed) as lab:
        changes = {"agent/half.go": GO["agent/half.go"].replace("/ 2", "* 7").encode()}
        verdict = verdict_of(lab, changes, TESTS.values(), seconds=1)
    assert verdict.outcome == "failed"
    assert [it.test for it in verdict.failures] == [TESTS["agent/half.go"]]
    assert set(verdict.passed) == {TESTS["calc.py"], TESTS["web/src/third.ts"]}


def test_a_language_that_cannot_run_is_left_out_with_its_remedy(tmp_path):
    root = go.committed(write_files(tmp_path, PYTHON | WEB))
    result = synth(root, "trace")
    assert "Some tests are left out" in result.stdout + result.stderr
    assert "node_modules" in result.stdout + result.stderr
    assert [it["test"] for it in rows(root, "spans")] == [TESTS["calc.py"]]
    assert rows(root, "search", "third")[0]["entity"] == "web/src/third.ts::third"


@pytest.mark.parametrize("first", ["check", "trace"])
def test_check_says_so_after_an_edit_in_a_language_that_cannot_run(tmp_path, first):
    root = go.committed(write_files(tmp_path, PYTHON | WEB))
    synth(root, first)
    (root / "calc.py").write_text((root / "calc.py").read_text() + "\nOTHER = 1\n")
    assert "left out" not in synth(root, "check").stdout
    (root / "web/src/third.ts").write_text("export const third = 0;\n")
    assert "Some tests are left out" in synth(root, "check", "--list").stderr
    said = synth(root, "check").stdout
    assert "Some tests are left out" in said and "node_modules" in said


@pytest.mark.parametrize(
    ("files", "arguments", "name"),
    [
        (PYTHON | GO, ("-k", "double"), "pytest"),
        (PYTHON | GO, ("./agent/...",), "go"),
        (PYTHON | GO | WEB, ("web/src/third.test.ts",), "node"),
        (GO | {"scripts/release.py": ""}, (), "go"),
        (GO | {"agent/testdata/test_a.py": ""}, (), "go"),
        (PYTHON | {"package.json": "{}"}, (), "pytest"),
    ],
)
def test_which_single_runner_is_meant(tmp_path, files, arguments, name):
    tree = Checkout(write_files(tmp_path, files))
    assert runner_for(tree, SuiteSettings(pytest_args=arguments)).name == name
