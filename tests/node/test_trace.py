"""One suite with every habit, under each runner and each way of transforming it."""

import json
import re
import subprocess
import textwrap
from typing import NamedTuple

import pytest

from pytest_skillforge.guest.recording.records import IMPORTED, LISTED, READ
from support import node

pytestmark = pytest.mark.slow

TYPES = """
    export interface Shifted {
      // Types take lines that the transformed code does not have.
      größe: number;
    }
"""
SOURCE = """
    /*
     * Grüße, 🌍.
     */
    export function sign(number) {
      if (number < 0) {
        return "🌑 negative"; // negative
      }
      return "positive"; // positive
    }

    export const later = async (gate) => {
      await gate;
      return "later"; // later
    };

    export class Stock {
      open() {
        return "open"; // open
      }
      close() {
        return "closed"; // close
      }
      count() {
        return "counted"; // count
      }
    }

    export function never() {
      return "never"; // never
    }
"""
TESTS = """
    import assert from "node:assert";
    import { execFileSync } from "node:child_process";
    import { readdirSync, readFileSync } from "node:fs";
    import { Worker } from "node:worker_threads";
    import { later, sign, Stock } from "../src/my shop.js";

    describe("sign", () => {
      describe("deeper", () => {
        it("twice", () => assert.equal(sign(1), "positive"));
        it("twice", () => assert.equal(sign(-1), "🌑 negative"));
      });
      it("a::b [c]\\nd", () => {});
    });

    describe("hooks", () => {
      BEFORE(() => void new Stock().open());
      AFTER(() => void new Stock().close());
      it("first", () => {});
      describe("each", () => {
        afterEach(() => void new Stock().count());
        it("second", () => {});
      });
    });

    describe("broken", () => {
      BEFORE(() => {
        throw new Error("no set-up");
      });
      it("unreached", () => {});
    });

    describe("rest", () => {
      it("waits", async () => {
        assert.equal(await later(new Promise((done) => setTimeout(done, 5))), "later");
      });
      it("fails", () => assert.equal(sign(1), "other"));
      it("reads", () => assert.ok(readFileSync(`test/data/${readdirSync("test/data")[0]}`)));
      it("spawns", () => void execFileSync("true"));
      it("threads", () => new Promise((done) => new Worker("", { eval: true }).on("exit", done)));
      it.skip("skipped", () => {});
    });
"""
VITEST = 'import { afterAll, afterEach, beforeAll, describe, it } from "vitest";'
NODE = 'import { after, afterEach, before, describe, it } from "node:test";'
BABEL = {
    "presets": ["@babel/preset-typescript"],
    "plugins": ["@babel/plugin-transform-modules-commonjs"],
}
TO_SOURCE = {"moduleNameMapper": {r"^(\..*)\.js$": "$1"}}
TS_JEST = {
    "transform": {
        r"\.ts$": ["ts-jest", {"tsconfig": {"isolatedModules": True, "esModuleInterop": True}}]
    }
}


class Setup(NamedTuple):
    script: str
    extension: str
    imports: str = ""
    package: dict = {"type": "module"}  # noqa: RUF012


SETUPS = {
    "vitest": Setup("vitest --coverage", "ts", VITEST),
    "vitest-threads": Setup("vitest run --pool threads --no-isolate", "js", VITEST),
    "vitest-vm": Setup("vitest run --pool=vmThreads", "ts", VITEST),
    "jest-babel": Setup("jest", "ts", package={"babel": BABEL, "jest": TO_SOURCE}),
    "ts-jest": Setup("jest --coverage", "ts", package={"jest": TO_SOURCE | TS_JEST}),
    "jest-modules": Setup(
        "NODE_OPTIONS=--experimental-vm-modules jest",
        "js",
        package={"type": "module", "jest": {"transform": {}}},
    ),
    "mocha": Setup("mocha --parallel", "js"),
    "mocha-tsx": Setup("mocha --import tsx 'test/*.ts'", "ts"),
    "node": Setup("node --test", "js", NODE),
    "node-tsx": Setup("tsx --test test/*.ts", "ts", NODE),
}


def source_of(setup):
    return textwrap.dedent(TYPES * (setup.extension == "ts") + SOURCE)


@pytest.fixture(scope="module", params=SETUPS)
def setup(request):
    return SETUPS[request.param]


@pytest.fixture(scope="module")
def traced(setup, tmp_path_factory):
    end = "All" * ("vitest" in setup.script or "jest" in setup.script)
    tests = textwrap.dedent(TESTS).replace("BEFORE", f"before{end}").replace("AFTER", f"after{end}")
    as_saved = "\ufeff" + source_of(setup).replace("\n", "\r\n").rstrip()
    files = {
        "package.json": node.package(setup.script, **setup.package),
        f"src/my shop.{setup.extension}": as_saved.encode(),
        f"test/shop.test.{setup.extension}": setup.imports + tests,
        "test/data/prices.txt": "1",
    }
    return node.Traced(node.project(tmp_path_factory.mktemp("shop") / "the shöp", files))


def test_each_test_has_its_own_lines_and_those_of_its_hooks(setup, traced):
    lines = enumerate(source_of(setup).splitlines(), 1)
    labels = {number: it[1] for number, line in lines if (it := re.search(r"; // (\w+)", line))}
    path = f"src/my shop.{setup.extension}"
    ran = {
        name: {labels[it] for it in traced.lines(name, path) if it in labels}
        for name in traced.results
    }
    assert {name: it for name, it in ran.items() if it} == {
        "sign::deeper::twice": {"positive"},
        "sign::deeper::twice[2]": {"negative"},
        "hooks::first": {"open", "close"},
        "hooks::each::second": {"open", "close", "count"},
        "rest::waits": {"later"},
        "rest::fails": {"positive"},
    }, traced.run.ending


def test_outcomes(traced):
    others = {name: it for name, it in traced.outcomes.items() if it != "passed"}
    assert others.pop("broken::unreached") in ("error", "failed")
    assert others == {"rest::fails": "failed", "rest::skipped": "skipped"}
    assert traced.outcomes["sign::a∷b (c)↵d"] == "passed"
    assert len(traced.run.selected) == len(traced.outcomes) == 12


def test_what_a_test_depends_on_besides_lines(setup, traced):
    readers = [it for it in traced.results if "test/data/prices.txt" in traced.marked(it, READ)]
    assert readers == ["rest::reads"]
    if "vmThreads" not in setup.script:  # which binds `node:fs` before any hook loads
        assert traced.marked("rest::reads", LISTED) == {"test/data"}
    assert not [it for it in traced.marked("rest::waits", READ) if it.endswith((".js", ".ts"))]
    assert f"src/my shop.{setup.extension}" in traced.marked("rest::waits", IMPORTED)
    partial = {name for name, it in traced.results.items() if it.partial}
    assert partial == {"rest::spawns", "rest::threads"}
    assert not any(it.partial for it in traced.run.records.shares.values())


@pytest.mark.parametrize("runner", ["vitest", "jest"])
def test_lines_agree_with_the_runners_own_coverage(runner, tmp_path):
    root = node.parcels(tmp_path)
    options = ["run", "--coverage", "--coverage.reporter=json", "--no-cache"]
    if runner == "jest":
        (root / "package.json").write_text(node.package("jest", babel=BABEL))
        for name in ("labels.test.ts", "__snapshots__/labels.test.ts.snap"):
            (root / "test" / name).unlink()
        for file in root.glob("test/*.ts"):
            file.write_text(file.read_text().replace('"vitest"', '"@jest/globals"'))
        options = ["--coverage", "--coverageReporters=json"]
    traced = node.Traced(root)
    assert set(traced.outcomes.values()) == {"passed"}
    for name in ("Depot::book::books a reference once", "billableWeight::charges a letter"):
        command = [f"node_modules/.bin/{runner}", *options, "-t", name.replace("::", " ")]
        subprocess.run(command, cwd=root, check=True, capture_output=True)
        test = next(it for it in traced.results if it.startswith(name))
        records = traced.run.records
        loading = [records.spans[id] for id in records.shares[traced.results[test].run].spans]
        compared = 0
        for file, it in json.loads((root / "coverage/coverage-final.json").read_text()).items():
            path = file.removeprefix(f"{root}/")
            starts = {key: place["start"]["line"] for key, place in it["statementMap"].items()}
            theirs = {starts[key] for key, count in it["s"].items() if count}
            ours = traced.lines(test, path).union(*(s.lines for s in loading if s.path == path))
            if path.endswith(".ts"):
                assert ours & {*starts.values()} == theirs, path
                compared += len(theirs)
        assert compared > 5


@pytest.mark.parametrize("runner", ["vitest", "jest"])
def test_concurrent_tests_mocks_json_snapshots_and_workers(runner, tmp_path):
    mocker, imports = "jest", ""
    if runner == "vitest":
        mocker, imports = "vi", 'import { expect, it, vi } from "vitest";'
    files = {
        "package.json": node.package(f"{runner} --maxWorkers=2", babel=BABEL),
        "rates.json": "[2]",
        "rate.js": "export function rate() {\n  return 5;\n}\n",
        "price.js": """
            import { rate } from "./rate.js";
            export function price() {
              return rate();
            }
            export function tax() {
              return 1;
            }
        """,
        "mocked.test.js": f"""
            {imports}
            import {{ price }} from "./price.js";
            {mocker}.mock("./rate.js", () => ({{ rate: () => 1 }}));
            it("mocked", () => expect(price()).toBe(1));
            it("unsaved", () => expect(price()).toMatchSnapshot());
        """,
        "real.test.js": f"""
            {imports}
            import {{ price, tax }} from "./price.js";
            import rates from "./rates.json";
            const pause = () => new Promise((done) => setTimeout(done, 20));
            it.concurrent("price", async () => {{ await pause(); expect(price()).toBe(5); }});
            it.concurrent("tax", async () => {{ expect(tax()).toBe(1); await pause(); }});
            it.each(rates)("rate %d", (it) => expect(it).toBe(2));
        """,
    }
    traced = node.Traced(node.project(tmp_path, files))
    assert traced.outcomes == dict.fromkeys(["mocked", "price", "tax", "rate 2"], "passed") | {
        "unsaved": "failed"
    }
    assert 3 in traced.lines("mocked", "price.js")
    assert not traced.lines("mocked", "rate.js")
    assert 2 in traced.lines("price", "rate.js")
    assert 6 in traced.lines("tax", "price.js")
    assert "rates.json" in traced.marked("rate 2", READ) - traced.marked("mocked", READ)
    assert "__snapshots__/mocked.test.js.snap" in traced.marked("unsaved", READ)


@pytest.mark.parametrize("runner", node.SCRIPTS)
def test_a_crash_or_a_late_error_costs_one_test(runner, tmp_path):
    after = "after" if runner in ("mocha", "node:test") else "afterAll"
    imports = f'import {{ {after}, describe, it }} from "{runner}";' * (
        runner in ("vitest", "node:test")
    )
    files = {
        "package.json": node.package(node.SCRIPTS[runner]),
        f"test/a.test.{'mjs' if imports else 'js'}": f"""
            {imports}
            it("dies", () => process.kill(process.pid, "SIGKILL"));
            describe("group", () => {{
              {after}(() => {{ throw new Error("late"); }});
              it("first", () => {{}});
              it("last", () => {{}});
            }});
        """,
    }
    traced = node.Traced(node.project(tmp_path, files))
    assert traced.outcomes == {"dies": "crashed", "group::first": "passed", "group::last": "error"}


def test_a_file_that_ends_the_run_as_it_loads_costs_no_other(tmp_path):
    files = {
        "package.json": node.package("jest", jest={"maxWorkers": 1}),
        "a.test.js": "process.exit(3);",
        "b.test.js": "it('has no arguments', () => expect(process.argv.slice(2)).toEqual([]));",
    }
    traced = node.Traced(node.project(tmp_path, files))
    assert traced.outcomes == {"has no arguments": "passed"}
    assert traced.run.uncollected == ("a.test.js",)


def test_vitest_projects_with_a_browsers_transforms_and_tests_that_end_oddly(tmp_path):
    files = {
        "package.json": node.package("vitest", type="module"),
        "vitest.config.js": """
            const web = { globals: true, environment: "./like-jsdom.js", setupFiles: "./first.js" };
            export default { test: { projects: [{ test: web }] } };
        """,
        "like-jsdom.js": """
            const setup = () => ({ teardown() {} });
            export default { name: "like-jsdom", viteEnvironment: "client", setup };
        """,
        "first.js": "beforeEach(() => {\n  vi.useRealTimers();\n});",
        "late.ts": "type A = 1;\nexport async function late() {\n  throw new Error('x');\n}",
        "late.test.tsx": """
            import { late } from "./late";
            it("skips itself", (context) => context.skip());
            it.fails("expected", async () => { vi.useFakeTimers(); await late(); });
            it.todo("to do");
            it("unhandled", async () => { late(); await new Promise((it) => setTimeout(it, 5)); });
            it("innocent", () => {});
        """,
    }
    traced = node.Traced(node.project(tmp_path, files))
    assert traced.outcomes == {
        "skips itself": "skipped",
        "expected": "xfailed",
        "to do": "skipped",
        "unhandled": "error",
        "innocent": "passed",
    }, traced.run.ending
    assert traced.lines("expected", "late.ts") == {2, 3}
    assert not traced.lines("skips itself", "late.ts")
    assert 2 in traced.lines("innocent", "first.js")
