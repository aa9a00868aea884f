"""`trace`, then `check` after each kind of edit, on the `depot` fixture."""

import json
import shutil

import pytest

from support import git, synth
from support.go import depot
from support.student import listed

pytestmark = pytest.mark.slow

SKU = {
    "TestParse",
    "TestParseRefusesOtherText",
    "TestWholeFamily",
    "FuzzParse",
    "ExampleSKU_String",
}


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    root = depot(tmp_path_factory.mktemp("check"))
    synth(root, "trace")
    assert checked(root)["selected"] == []
    shutil.copytree(root / ".skillforge", root.parent / "store", symlinks=True)
    return root


@pytest.fixture
def root(traced):
    """One folder for all, since Go's build cache goes by the path."""
    yield traced
    git(traced, "checkout", ".")
    git(traced, "clean", "-fdxq")
    shutil.copytree(traced.parent / "store", traced / ".skillforge", symlinks=True)


def checked(root, *arguments):
    return json.loads(synth(root, "check", "--json", *arguments, check=False).stdout)


def names(tests):
    return {it.rpartition("::")[2] for it in tests}


def edit(root, path, old, new):
    text = (root / path).read_text() if old else ""
    assert old in text
    (root / path).write_text(text.replace(old, new, 1))


def test_a_test_has_its_own_lines_in_every_package(root):
    found = {it["test"].partition("::")[2]: it for it in listed(root, "spans")}
    assert len(found) == 11
    assert {it["outcome"] for it in found.values()} == {"passed"}
    assert found["TestWholeFamily"]["files"] == {"sku/sku.go": [[49, 52]]}
    assert found["ExampleSKU_String"]["files"] == {"sku/sku.go": [[49, 50], [53, 53]]}
    assert found["TestParse"]["entities"] == found["FuzzParse"]["entities"] == ["sku/sku.go::Parse"]
    assert {"freight/freight.go::Quote", "queue.go::Queue.Pop"} < {*found["TestShip"]["entities"]}
    assert "stock.go::Register" in found["TestShipNothing"]["entities"]  # through TestMain


def test_a_failure_is_shown_with_its_line_and_nothing_is_written(root):
    edit(root, "freight/freight.go", "shares[heaviest] += left", "shares[0] += left + 0*heaviest")
    shown = synth(root, "check", check=False).stdout
    assert "ran 1 of 11 tests" in shown
    assert "freight/freight_test.go:35: t.Errorf(" in shown
    assert "FAIL: got [18 66 16], want [16 68 16]" in shown
    assert "Reaches the changed freight/freight.go::Split" in shown
    assert git(root, "status", "--porcelain", "--", ":!.skillforge") == " M freight/freight.go\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "failing", "spared"),
    [
        ("freight/freight.go", "allowance = 20", "allowance = 0", {"TestQuote"}, SKU),
        ("freight/zones.txt", "near 900", "near 800", {"TestQuote", "TestShip"}, SKU),
        ("freight/testdata/quotes.txt", "2700", "2600", {"TestQuote"}, {"TestSplit", *SKU}),
        ("sku/sku.go", '"RING"', '"RINGS"', {"FuzzParse"}, {"TestSplit"}),
        ("sku/example_test.go", "Output: BOLT", "Output: NUT", {"ExampleSKU_String"}, {"TestShip"}),
        ("stock_test.go", '"BOLT", 250', '"BOLT", 2500', {"TestShip"}, SKU),
        ("stock_test.go", '"bolt-12", 10', '"bolt-12", 11', {"TestReserve"}, SKU),
        (
            "more.go",
            "",
            "package depot\nvar _ = func() int { ErrShort = nil; return 0 }()\n",
            {"TestReserve"},
            SKU,
        ),
    ],
    ids=["constant", "embedded", "testdata", "init", "output", "TestMain", "helper", "new file"],
)
def test_an_edit_outside_the_lines_that_ran_is_noticed(root, path, old, new, failing, spared):
    edit(root, path, old, new)
    found = checked(root)
    assert names(found["failed"]) == failing
    assert spared.isdisjoint(names(found["selected"]))


def test_an_edit_to_go_mod_selects_every_test(root):
    edit(root, "go.mod", "go 1.19", "go 1.18")
    assert len(checked(root, "--list")["selected"]) == 11


def test_code_that_no_test_runs_must_still_compile(root):
    edit(root, "stock.go", "err != nil {\n\t\treturn err", "err != nil {\n\t\treturn erm")
    for _ in range(2):
        assert checked(root)["failed"] == ["stock.go"]
    edit(root, "stock.go", "erm", "err")
    assert synth(root, "check").stdout.startswith("OK")


def test_a_package_without_tests_must_compile_and_pass_vet(root):
    (root / "tool").mkdir()
    edit(root, "tool/main.go", "", 'package main\nimport "fmt"\nfunc main() { fmt.Printf("%d") }\n')
    assert checked(root)["failed"] == ["tool/main.go"]


def test_state_that_one_test_leaves_for_the_next_is_noticed(root):
    tests = (
        "func TestLeaves(t *testing.T) { zones = `` }\n"
        'func TestNeeds(t *testing.T) { if zones == "" { t.Fail() } }\n'
    )
    edit(root, "freight/z_test.go", "", f'package freight\nimport "testing"\n{tests}')
    assert names(checked(root)["failed"]) == {"TestNeeds"}
