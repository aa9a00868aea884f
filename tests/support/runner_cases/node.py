"""Vitest with TypeScript, Jest with CommonJS, Mocha and node:test with ES modules."""

from pytest_skillforge.runners.node.runner import NodeRunner
from skillforge_runtime.base.ids import TestId
from support import node
from support.runner_cases import Sample

_SOURCE = """
    {export}function double(number{type}) {{
      return number * 2;
    }}

    {export}function half(number{type}) {{
      return Math.floor(number / 2);
    }}
    {end}
"""
_TESTS = """
    {imports}

    for (const name of ["it's [three]"]) {{
      it(`doubles ${{name}}`, () => {{
        assert.equal(calc.double(3), 6);
      }});
    }}

    describe("half", () => {{
      it("even", () => {{
        assert.equal(calc.half(4), 2);
      }});
    }});

    it.skip("later", () => {{}});
"""
_IMPORTS = 'import assert from "node:assert"; import * as calc from "../calc.{extension}";'
_REQUIRES = 'const assert = require("node:assert"); const calc = require("../calc");'


def sample(runner, extension, imports, matches_nothing):
    is_module, path = imports is not None, f"test/calc.test.{extension}"
    source = _SOURCE.format(
        export="export " * is_module,
        type=": number" * (extension == "ts"),
        end="" if is_module else "module.exports = { double, half };",
    )
    imports = _IMPORTS.format(extension=extension) + imports if is_module else _REQUIRES
    return Sample(
        NodeRunner,
        {
            "package.json": node.package(node.SCRIPTS[runner]),
            f"calc.{extension}": source,
            path: _TESTS.format(imports=imports),
        },
        source=f"calc.{extension}",
        config="package.json",
        double=TestId(f"{path}::doubles it's (three)"),
        half=TestId(f"{path}::half::even"),
        skipped=TestId(f"{path}::later"),
        body="return number * 2;",
        assertion="assert.equal(calc.double(3), 6)",
        wrong="return number * 3;",
        endless="for (;;);",
        crashing='process.kill(process.pid, "SIGKILL");',
        unparsable="return (;",
        tampering='require("vitest");',
        injected="node_modules/mocha/index.js",
        matches_nothing=(matches_nothing, "nothing"),
        not_loaded="compile error",
        is_slow=True,
        prepare=node.install,
    )


SAMPLES = {
    "vitest": sample("vitest", "ts", ' import { describe, it } from "vitest";', "-t"),
    "jest": sample("jest", "js", None, "-t"),
    "mocha": sample("mocha", "mjs", "", "--grep"),
    "node-test": sample(
        "node:test", "mjs", ' import { describe, it } from "node:test";', "--test-name-pattern"
    ),
}
