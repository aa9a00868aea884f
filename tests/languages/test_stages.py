"""Probing and practising in Go and TypeScript, through real runners and a scripted model."""

import json

import pytest

from pytest_skillforge.base import Funnel, Store
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.pipeline import open_context
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.measure.records import MEASUREMENTS
from pytest_skillforge.stages.measure.stage import probe_in_full
from support import go, node
from support.braces import code
from support.model_server import in_turn, model_server
from support.student import asked, listed, practise

pytestmark = pytest.mark.slow

SOURCE = """
    import "strings"

    // Label is what a shelf says.
    func Label(name string, count int) string {
      name = strings.TrimSpace(name)
      if count > 1 {
        name += "s"
      }
      if count == 0 {
        name = "no " + name
      }
      return name
    }
"""
TESTS = """
    import "testing"

    func TestLabel(t *testing.T) {
      got := Label(" tea", 2) + Label("pot", 1) + Label("cup", 0)
      if got != "teaspotno cup" {
        t.Errorf("got %q", got)
      }
    }
"""
MISTAKE = """
func Label(name string, count int) string {
    name = strings.TrimSpace(name)
    if count > 1 {
        name += "s"
    }
    if count == 0 {
        name = strconv.Itoa(count) + " " + name
    }
    return name
}
"""


@pytest.fixture
def root(tmp_path):
    return go.module(tmp_path, {"a.go": code("a.go", SOURCE), "a_test.go": code("a.go", TESTS)})


def probed(root):
    """The effect of each probe, and how many versions of the code were run."""
    store, versions = Store.of(root), set()
    settings = Settings(sandbox="local", jobs=1)
    with store.writing(), open_context(root, settings, store, Funnel()) as context:
        context.prove_copy_is_tested()
        verdict = context.lab.verdict

        def noting(changes, *arguments, **options):
            versions.add(changes.get("a.go"))
            return verdict(changes, *arguments, **options)

        context.lab.verdict = noting
        probe_in_full(context, list(context.trace.reach))
    [measurement] = store.records(MEASUREMENTS).all()
    return [it.effect for it in measurement.findings], len(versions - {None})


def test_all_probes_share_one_build(root):
    assert probed(root) == (["broke"] * 3, 1)


@pytest.mark.parametrize("fault", [b"var _ int = nil\n", b'func init() { panic("no") }\n'])
def test_a_probe_that_spoils_the_build_is_tried_alone(root, monkeypatch, fault):
    language = language_for("a.go")
    switched = language.switched

    def spoiled(file, probes, first):
        is_there = any("TrimSpace" in it.description for it in probes)
        return switched(file, probes, first) + fault * is_there

    monkeypatch.setattr(language, "switched", spoiled)
    # All three, the spoiled half, the other half, and the probe by itself.
    assert probed(root) == (["broke"] * 3, 4)


def rewriting(root, *bodies, entity="a.go::Label"):
    units = [{"entity": entity, "role": "Labels."}]
    stages = {
        "select": in_turn(json.dumps({"purpose": "Labels.", "units": units})),
        "rewrite": in_turn(*(f"```\n{it}\n```" for it in bodies)),
        "issue": in_turn("A label for no cups says 0 cup."),
    }
    with model_server(lambda request: stages[request.stage](request)) as server:
        practise(root, server, "--no-measured", command="synth")
    return asked(server, "rewrite")


def test_a_compile_error_goes_back_and_the_mistake_after_it_is_an_issue(root):
    first, second = rewriting(root, MISTAKE.replace("Itoa", "Guess"), MISTAKE)
    assert "TrimSpace" not in first.text
    assert "undefined: strconv.Guess" in second.messages[-1]["content"]
    [issue] = listed(root, "issues")
    changed = [it for it in issue["bug_patch"].split("\n")[3:] if it.startswith("+")]
    assert changed == [
        *("+import (", '+\t"strconv"', '+\t"strings"', "+)"),
        '+\t\tname = strconv.Itoa(count) + " " + name',
    ]


def test_a_second_compile_error_ends_it_with_no_issue(root):
    assert len(rewriting(root, MISTAKE.replace("Itoa", "Guess"))) == 2
    assert listed(root, "issues") == []


def test_a_guessed_name_goes_back_in_typescript_and_a_mistake_is_an_issue(tmp_path):
    source = """
        export class Shelf {
          label(name: string, count: number): string {
            name = name.trim();
            if (count > 1) {
              name += "s";
            }
            return name;
          }
        }
    """
    tests = """
        import { expect, it } from "vitest";
        import { Shelf } from "./a";

        it("labels", () => expect(new Shelf().label(" tea", 2)).toBe("teas"));
    """
    files = {"package.json": node.package("vitest run"), "a.ts": source, "a.test.ts": tests}
    root = go.committed(node.project(tmp_path, files | {".gitignore": "node_modules\n"}))
    reply = "label(name: string, count: number): string {\n  return BODY;\n}"
    bodies = (reply.replace("BODY", it) for it in ("this.plural(name)", 'name + "s"'))
    _, second = rewriting(root, *bodies, entity="a.ts::Shelf.label")
    assert "this.plural is not a function" in second.messages[-1]["content"]
    [issue] = listed(root, "issues")
    assert issue["FAIL_TO_PASS"] == ["a.test.ts::labels"]
