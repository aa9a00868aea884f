"""What the Go runner knows without a toolchain."""

import pytest

from pytest_skillforge.guest.go.functions import functions_in, text_of
from pytest_skillforge.guest.go.report import BinaryReport
from pytest_skillforge.repo import Checkout
from pytest_skillforge.runners.go.installation import Installation
from pytest_skillforge.runners.go.runner import GoRunner, detect
from support import ROOT, copy_fixture, synth, write_files
from support.go import MODULE
from support.lab import ids

DEPOT = Checkout(ROOT / "fixtures" / "depot")
SOURCE = """package m

const text = `
func TestInAString(t *testing.T) {
}`

func TestMain(m *testing.M) { m.Run() }

func Testify() {}

func (s suite) TestMethod() {}

func TestÜber(
	t *testing.T,
) {
	_ = '}' // }
	_ = "\\"}"
}

func ExampleQuiet() { println("// Output: no") }

func Example() {
	// Unordered output: a
}"""


@pytest.mark.parametrize(
    "saved", [str.encode, lambda it: it.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_only_what_go_would_run_is_a_test(saved):
    found = [it for it in functions_in(text_of(saved(SOURCE))) if it.kind]
    assert found == [
        ("TestMain", 7, 7, "main"),
        ("TestÜber", 13, 18, "Test"),
        ("Example", 22, 24, "Example"),
    ]


@pytest.mark.parametrize(
    ("paths", "is_go"),
    [
        (["go.mod"], True),
        (["tool/go.mod", "tool/a_test.go", "setup.py"], True),
        (["tool/go.mod", "setup.py"], False),
        (["fixtures/a/go.mod", "fixtures/a/a_test.go"], False),
        (["a_test.go"], False),
    ],
)
def test_a_module_of_the_project_is_detected(tmp_path, paths, is_go):
    assert bool(detect(Checkout(write_files(tmp_path, dict.fromkeys(paths, ""))))) is is_go


def test_commands_name_the_package_and_keep_the_flags():
    runner, arguments = GoRunner(DEPOT), ["./sku/...", "-tags", "db", "-run=Parse", "-v"]
    tests = ids("sku/sku_test.go::TestParse", "stock_test.go::TestShip")
    assert (
        runner.command(tests, arguments) == "go test ./sku . -run '^(TestParse|TestShip)$' -tags=db"
    )
    subtest = ids("sku/sku_test.go::TestParse[a.b/c]")
    assert runner.command(subtest) == r"go test ./sku -run '^TestParse$/^a\.b$/^c$'"
    assert runner.suite_command(()) == "go test ./..."
    assert runner.suite_command(arguments) == "go test ./sku/... -run=Parse -tags=db"


def test_commands_enter_each_module_that_has_tests(tmp_path):
    work = "go 1.19\nuse (\n\t. // the root\n\t./a\n)\n"
    files = {"go.work": work, **dict.fromkeys(["go.mod", "a/go.mod", "b c/go.mod"], MODULE)}
    files |= {"a/p/p_test.go": "", "b c/q_test.go": "", "untested/go.mod": MODULE}
    runner = GoRunner(Checkout(write_files(tmp_path, files)))
    assert runner.suite_command(()) == (
        "go test ./... && (cd a && go test ./...) && (cd 'b c' && GOWORK=off go test ./...)"
    )
    assert runner.command(ids("a/p/p_test.go::TestP")) == "(cd a && go test ./p -run '^TestP$')"


def test_module_files_and_vendored_code_are_configuration():
    paths = ["go.mod", "a/go.sum", "go.work", "vendor/x/x.go", "shop/vendor/v.go", "stock.go"]
    assert list(filter(GoRunner(DEPOT).is_config, paths)) == paths[:4]


def test_published_names_are_gos_own():
    runner, (subtest,) = GoRunner(DEPOT), ids("sku/sku_test.go::TestParse[lower_case]")
    assert "TestParse/lower_case" in runner.names_of(subtest, DEPOT)
    names = ["TestParse/lower_case", "TestShip"]
    assert runner.files_of(names, ["stock_test.go"], DEPOT) == ["sku/sku_test.go"]


def test_a_verdict_that_the_code_printed_is_no_verdict():
    output = "\x16=== RUN   TestA\n--- PASS: TestA (0.00s)\n"
    assert BinaryReport(output, 0, "/r", "").of("TestA").outcome == "missing test"


def test_a_report_of_go_1_19_has_no_frames_around_its_lines():
    output = (
        "=== RUN   TestA\n=== RUN   TestA/b\n    a_test.go:5: got 0xc000012345\n        again\n"
        "--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/b (0.00s)\nFAIL\n"
    )
    assert BinaryReport(output, 1, "/r", "").of("TestA")[:3] == (
        "failed",
        "FAIL",
        "b: got 0x...\nagain",
    )


def test_published_copies_of_the_module_are_hidden_unless_the_build_needs_them(tmp_path):
    copies = ["x.io/!me/m@v1.0.0", "x.io/!me/m@v1.1.0", "x.io/!me/m/v2@v2.0.0", "x.io/!me/n@v1.0.0"]
    write_files(tmp_path, {f"{it}/go.mod": "" for it in copies})
    go = Installation(tmp_path, "", tmp_path, tmp_path, ())
    hidden = set(go.copies_of(["x.io/Me/m/v2"], b"x.io/Me/m v1.0.0 h1:"))
    assert [it for it in copies if tmp_path / it in hidden] == copies[1:3]
    assert tmp_path / "cache/download/x.io/!me/m/@v/v1.1.0.zip" in hidden


def test_a_missing_go_is_named_with_the_remedy(tmp_path):
    root = copy_fixture("depot", tmp_path)
    result = synth(root, "trace", check=False, env={"PATH": str(tmp_path)})
    assert result.returncode
    assert "`go` is not on PATH" in result.stderr
    assert "Install Go" in result.stderr


def test_a_helper_of_another_package_is_not_taken_for_a_file_of_this_one():
    output = "=== RUN   TestShip\n    stock.go:20: wrong\n--- FAIL: TestShip (0.00s)\n"
    ended = BinaryReport(output, 1, str(DEPOT.root), "").of("TestShip")
    assert (ended.message, ended.frames) == ("wrong", ())


def test_a_panic_is_not_blamed_on_a_parallel_subtest_that_goes_on():
    events = ["=== RUN   TestA", "=== CONT  TestA/b", "--- FAIL: TestA/b (0.00s)"]
    events += ["=== CONT  TestA/c", "--- FAIL: TestA (0.00s)", "=== CONT  TestA/d"]
    output = "".join(f"\x16{it}\n" for it in events) + "panic: no\n"
    assert BinaryReport(output, 2, "/r", "").of("TestA").message == "no (in TestA/b)"
