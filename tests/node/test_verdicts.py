"""Verdicts beyond the runners' contract: switches, reports, workspaces and what an agent sees."""

import json
import os
import re

import pytest

from pytest_skillforge.sandbox.process import finish
from pytest_skillforge.sandbox.protocol import Access
from skillforge_runtime.base.ids import TestId
from support import node, write_files
from support.lab import lab_on, usable

pytestmark = pytest.mark.slow

SOURCE = """
    interface Shifted {
      lines: number;
    }
    class PriceError extends Error {}
    export function price(count: number): number {
      if (count < 0) {
        throw new PriceError("negative");
      }
      return count * 2;
    }
"""
TESTS = """
    import {{ price }} from "../src/price";
    {imports}
    it("doubles", () => {{
      expect(price(2)).toBe(4);
    }});
    // @ts-ignore: this throws if an earlier verdict has left either folder
    ["made", `${{process.env.TMPDIR}}/made`].forEach((it) => require("node:fs").mkdirSync(it));
"""
DOUBLES = TestId("test/price.test.ts::doubles")
SETUPS = {
    "vitest": ('import { expect, it } from "vitest";', {}),
    "jest": (
        'import { expect, it } from "@jest/globals";',
        {"transform": {r"\.ts$": ["ts-jest", {"tsconfig": {"types": [], "skipLibCheck": True}}]}},
    ),
}


@pytest.fixture(scope="module", params=SETUPS)
def judge(request, tmp_path_factory):
    imports, jest = SETUPS[request.param]
    files = {
        "package.json": node.package(request.param, jest=jest),
        "vitest.config.mts": "export default {};",
        "src/price.ts": SOURCE,
        "test/price.test.ts": TESTS.format(imports=imports),
    }
    with node.opened(node.project(tmp_path_factory.mktemp("price"), files)) as (runner, session):
        verdicts, source = runner.verdicts(session, ()), session.snapshot.read("src/price.ts")

        def judge(old, new, switch=0):
            changes = {"src/price.ts": source.replace(old.encode(), new.encode())}
            return verdicts.verdict(changes, [DOUBLES], 0.01, False, None, switch)

        yield judge


def test_switches_share_one_process_and_need_not_satisfy_the_type_checker(judge):
    probe = "count < 0", 'process.env.SKILLFORGE_PROBE === "2" || count < 0'
    verdicts = [judge(*probe, switch) for switch in (1, 2, 0)]
    assert [(it.outcome, it.warm) for it in verdicts] == [
        ("passed", False),
        ("failed", True),
        ("passed", True),
    ]
    [failure] = verdicts[1].failures
    assert failure.symptom == "PriceError: negative"
    assert [(it.path, it.line) for it in failure.frames] == [(DOUBLES.path, 4), ("src/price.ts", 7)]
    assert 'src/price.ts:7: in price\n>   throw new PriceError("negative");' in failure.report


def test_a_transform_error_is_inconclusive_and_names_the_file(judge):
    verdict = judge("count * 2", "count * ")
    assert (verdict.outcome, verdict.reason) == ("inconclusive", "compile error")
    assert "src/price.ts" in verdict.detail
    assert "/src/price.ts" not in verdict.detail
    assert "\x1b" not in verdict.detail


@pytest.fixture
def workspace(tmp_path):
    """As a package manager links it: `app` needs `rates`, whose entry point is its source."""
    files = {
        "package.json": json.dumps({"workspaces": ["packages/*"]}),
        "packages/rates/package.json": json.dumps({"name": "@shop/rates", "version": "1.0.0"}),
        "packages/rates/index.js": "exports.rate = () => 'original';",
        "packages/app/package.json": node.package("node --test"),
        "packages/app/app.test.js": """
            const { rate } = require("@shop/rates");
            require("node:test")("rate", () => require("node:assert").equal(rate(), "original"));
        """,
    }
    node.install(tmp_path)  # to skip without Node
    (tmp_path / "node_modules").unlink()
    return write_files(tmp_path, files)


@pytest.mark.parametrize("sandbox", ["bwrap", "local"])
@pytest.mark.parametrize("folder", ["", "packages/app"], ids=["npm and Yarn", "pnpm"])
def test_a_workspace_link_leads_to_the_copy(workspace, folder, sandbox):
    link = workspace / folder / "node_modules/@shop/rates"
    link.parent.mkdir(parents=True)
    link.symlink_to(os.path.relpath(workspace / "packages/rates", link.parent))
    test, changed = TestId("packages/app/app.test.js::rate"), b"exports.rate = () => 'altered';"
    with node.opened(workspace, sandbox=usable(sandbox)) as (runner, session):
        verdicts = runner.verdicts(session, ())
        assert verdicts.verdict({}, [test], 0, False, None).outcome == "passed"
        verdict = verdicts.verdict({"packages/rates/index.js": changed}, [test], 0, False, None)
    assert "'altered' == 'original'" in verdict.failures[0].message


def test_an_agent_can_neither_write_to_node_modules_nor_find_the_answer_there(workspace):
    installed = {
        "node_modules/@shop/rates/package.json": '{"version": "1.0.0"}',
        "node_modules/@shop/rates/index.js": "original",
        "node_modules/.cache/babel/1.json": "original",
        "node_modules/.vite/deps/rates.js": "original",
        "node_modules/other/index.js": "original",
    }
    write_files(workspace, installed)
    with node.opened(workspace, sandbox=usable("bwrap")) as (_, session):
        command = ["sh", "-c", "grep -rl original node_modules; touch node_modules/other/new"]
        result = finish(session.start(command, session.new_copy({}), Access()), 60)
    found, refusal = result.output.splitlines()
    assert found == "node_modules/other/index.js"
    assert "Read-only" in refusal


def test_an_agent_can_run_vitest_though_it_would_write_to_node_modules(tmp_path):
    root = node.parcels(tmp_path)
    (root / "vitest.config.ts").write_text("export default {};")
    with node.opened(root) as (runner, session):
        command = [
            "sh",
            "-c",
            runner.command([TestId("test/depot.test.ts::Depot::book::prices by zone")]),
        ]
        result = finish(session.start(command, session.new_copy({}), Access()), 120)
    assert result.exit_code == 0, result.output
    assert "1 passed" in re.sub(r"\x1b\[\d+m", "", result.output).partition("Tests")[2]


def test_a_runner_that_does_not_start_says_why(tmp_path, monkeypatch):
    write_files(tmp_path, {"outside.cjs": ""})
    monkeypatch.setenv("NODE_OPTIONS", f"--require={tmp_path}/outside.cjs")
    with lab_on(node.parcels(tmp_path), "bwrap") as lab:
        verdict = lab.verdict({}, [TestId("test/weights.test.ts::any")], seconds=1)
    assert verdict.outcome == "inconclusive" and "outside.cjs" in verdict.detail
