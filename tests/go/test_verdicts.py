"""Verdicts and workspaces, with the real toolchain in the best sandbox at hand."""

import pytest

from pytest_skillforge.runners.verdict import Frame
from support.go import depot
from support.lab import best_backend, edited, ids, lab_on, usable

pytestmark = pytest.mark.slow

PARSE, REFUSES, FAMILY, EXAMPLE, FUZZ = TESTS = ids(
    "sku/sku_test.go::TestParse",
    "sku/sku_test.go::TestParseRefusesOtherText",
    "sku/sku_test.go::TestWholeFamily",
    "sku/example_test.go::ExampleSKU_String",
    "sku/sku_test.go::FuzzParse",
)
FAULTS = """
func fault(in string) bool {
	switch name := os.Getenv("SKILLFORGE_PROBE") + in; name {
	case "1Parse", "2String":
		return true
	case "3Parse":
		panic("no such article")
	case "4String":
		for {
		}
	case "5String":
		os.Exit(3)
	case "6init":
		panic("too early")
	case "7String":
		os.Exit(0)
	case "8String":
		search := "find /tmp/ -name '*-*.test' -executable -o -name '*-d' -type f"
		found, _ := exec.Command("sh", "-c", search).Output()
		panic(string(found))
	}
	return false
}

var _ = fault("init")
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with lab_on(depot(tmp_path_factory.mktemp("verdicts"))) as opened:
        yield opened


@pytest.fixture(scope="module")
def judge(lab):
    """One build serves every fault."""
    source = lab.snapshot.read("sku/sku.go").decode()
    source = source.replace('"fmt"', '"fmt"; "os"; "os/exec"').replace(
        "; ok {", '; ok && !fault("Parse") {'
    )
    source = source.replace("s.Number == 0", 'fault("String") != (s.Number == 0)')
    changes = {"sku/sku.go": (source + FAULTS).encode()}
    assert lab.verdict(changes, TESTS, seconds=0).passed == tuple(TESTS)
    return lambda switch, tests=TESTS: lab.verdict(changes, tests, seconds=0, switch=switch)


def test_a_switch_builds_nothing_and_a_failure_names_its_subtest(lab, judge):
    builds = lab.fallbacks().total()
    verdict = judge(1)
    assert (verdict.warm, lab.fallbacks().total()) == (True, builds)
    assert (verdict.outcome, verdict.passed) == ("failed", (REFUSES, FAMILY, EXAMPLE))
    table, seed = verdict.failures
    assert table.symptom.startswith('FAIL: old_family: Parse("screw-12") = sku.SKU{Family:"SCREW"')
    assert table.frames == (Frame("sku/sku_test.go", 23, "TestParse"),)
    assert "\n>   t.Errorf(" in table.report
    assert seed.message == 'seed#0: Parse("ring-3") kept an old family'


def test_a_subtest_can_be_judged_alone(judge):
    plain, old = ids(f"{PARSE}[plain]", f"{PARSE}[old_family]")
    verdict = judge(1, [plain, old])
    assert (verdict.passed, [it.test for it in verdict.failures]) == ((plain,), [old])


def test_an_example_fails_with_what_it_printed(judge):
    (failure,) = judge(2, [EXAMPLE]).failures
    assert failure.message == "got:\nBOLT-ANY\nwant:\nBOLT-0012"


def test_a_panic_is_a_failure_with_frames_and_hides_no_other_test(judge):
    verdict = judge(3)
    assert verdict.passed == (REFUSES, FAMILY, EXAMPLE)
    failure = verdict.failures[0]
    assert failure.symptom == "panic: no such article (in TestParse/old_family)"
    assert [it.function for it in failure.frames] == ["TestParse", "Parse", "fault"]


@pytest.mark.parametrize(("switch", "reason"), [(4, "timeout"), (5, "crash")])
def test_a_test_that_does_not_end_hides_no_other(judge, switch, reason):
    verdict = judge(switch, [PARSE, FAMILY, FUZZ])
    assert (verdict.outcome, verdict.reason) == ("inconclusive", reason)
    assert (verdict.passed, verdict.unfinished) == ((PARSE, FUZZ), FAMILY)


def test_a_panic_before_any_test_is_inconclusive(judge):
    verdict = judge(6)
    assert (verdict.reason, verdict.failures) == ("collection error", ())
    assert "panic: too early" in verdict.detail


def test_leaving_with_exit_code_0_is_no_pass(judge):
    assert judge(7, [FAMILY]).outcome == "failed"


def test_code_under_judgement_sees_only_its_own_binary(lab, judge):
    usable("bwrap")
    assert lab.verdict({}, [FAMILY], seconds=0).outcome == "passed"
    (failure,) = judge(8, [FAMILY]).failures
    assert len(failure.message.split()) == 1
    assert failure.message.endswith("-sku.test")


def test_a_compile_error_is_in_the_compilers_words_with_paths_from_the_root(lab):
    changes = edited(lab, "sku/sku.go", "family = current", "family = currant")
    verdict = lab.verdict(changes, ids("stock_test.go::TestShip"), seconds=0)
    assert (verdict.outcome, verdict.reason) == ("inconclusive", "compile error")
    assert "sku/sku.go:39:12: undefined: currant" in verdict.detail.splitlines()


def test_outcomes_hold_the_subtests(lab):
    found = lab.outcomes({}, ["sku/sku_test.go"], timeout=120)
    assert found[PARSE] is found[f"{PARSE}[lower_case]"] is True
    assert EXAMPLE not in found


def test_an_agent_compiles_no_library_and_finds_no_compiled_original(lab):
    assert lab.verdict({}, [FAMILY], seconds=0).outcome == "passed"
    with lab.workspace(edited(lab, "sku/sku.go", '"-ANY"', '"-ALL"')) as workspace:
        if best_backend() == "bwrap":
            places = "/tmp $HOME/.cache $(go env GOMODCACHE)"
            search = f"grep -Rl --exclude='*.go' -e example.com/depot/sku {places}"
            found = workspace.run(f"{search} 2>/dev/null | grep -v /.git/", 120)
            assert found.output == ""
            assert workspace.run("echo >> $(ls -d ~/.cache/go-build/*/*-d | head -1)", 60).exit_code
        run = workspace.run("go test -x ./sku 2>&1 | grep -oE 'compile .* -p [^ ]+|NUT-ALL'", 300)
        assert workspace.changes() == {}
    compiled = {line.split()[-1] for line in run.output.splitlines()}
    assert compiled == {"example.com/depot/sku", "example.com/depot/sku_test", "main", "NUT-ALL"}
