"""One package's tests, and the command that runs them with our hooks."""

from __future__ import annotations

import glob
import json
import os
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

EXTENSIONS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
NODE_TEST = "node:test"
SERVED = ("vitest", "jest")  # the others start in a tenth of a second
RUN = "SKILLFORGE_RUN"  # names the folder that holds the request and the events
HOOKS = os.path.join(os.path.dirname(os.path.realpath(__file__)), "hooks")
# Package managers rewrite one of these with each install.
INSTALL_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_PROGRAMS = {"vitest": "vitest.mjs", "jest": "bin/jest.js", "mocha": "bin/mocha.js"}


class Suite(NamedTuple):
    folder: str  # of its package.json, from the root
    runner: str  # the package's name, or `NODE_TEST`
    variables: Sequence[tuple[str, str]] = ()
    node_options: Sequence[str] = ()
    options: Sequence[str] = ()
    selection: Sequence[str] = ()  # paths or patterns, from `folder`
    elsewhere: Sequence[str] = ()  # folders inside it that have suites of their own

    def holds(self, path: str) -> bool:
        start = f"{self.folder}/" if self.folder else ""
        return path.startswith(start) and not path.startswith(tuple(self.elsewhere))

    def module_folders(self, root: str) -> list[str]:
        """Where Node looks for its packages, the nearest first."""
        parts = os.path.normpath(os.path.join(root, self.folder)).split(os.sep)
        places = (os.sep.join([*parts[:at], "node_modules"]) for at in range(len(parts), 0, -1))
        return [it for it in places if os.path.isdir(it)]

    def package(self, root: str) -> str:
        """The folder of the installed runner, or nothing."""
        places = (os.path.join(it, self.runner) for it in self.module_folders(root))
        return next((os.path.realpath(it) for it in places if os.path.isdir(it)), "")


class NodeRequest(NamedTuple):
    """Which tests to run. Paths are from the root."""

    files: Sequence[str] | None = None  # in this order; None stands for all
    only: Collection[str] | None = None
    skipped: Collection[str] = ()
    max_failures: int | None = None
    switch: int = 0
    traces: bool = False
    checks_types: bool = True

    def write(self, folder: str, suite: Suite, root: str, package: str) -> None:
        body = {
            "root": root,
            "package": package,
            "elsewhere": suite.elsewhere,
            "files": self.files,
            "only": None if self.only is None else list(self.only),
            "skipped": list(self.skipped),
            "maxFailures": self.max_failures,
            "switch": str(self.switch),
            "traces": self.traces,
            "checksTypes": self.checks_types,
        }
        with open(os.path.join(folder, "request.json"), "w", encoding="utf-8") as file:
            json.dump(body, file)


def command_of(suite: Suite, package: str, hooks: str, cache: str, *, serves: bool) -> list[str]:
    """To run in the suite's folder. One that `serves` takes requests one by one, on one core."""
    node, own = ["node", *suite.node_options], [*suite.options, *suite.selection]
    if suite.runner == NODE_TEST:
        return [*node, f"--require={hooks}/node-test.cjs", "--test", *own]
    program = [f"{package}/{_PROGRAMS[suite.runner]}"]
    if suite.runner == "mocha":
        ours = [f"--require={hooks}/mocha.cjs", f"--reporter={hooks}/mocha.cjs"]
        return [*node, *program, *ours, *own, "--no-parallel", "--no-bail", "--exit"]
    if serves:
        program = [f"{hooks}/serve.cjs", suite.runner]
    if suite.runner == "vitest":
        ours = [f"--reporter={hooks}/vitest-reporter.mjs", "--coverage.enabled=false", "--no-cache"]
        ours += ["--passWithNoTests", *["--no-file-parallelism"] * serves]
        return [*node, *program, "run", *own, *ours]
    ours = [f"--testRunner={hooks}/jest.cjs", f"--testSequencer={hooks}/jest-files.cjs"]
    ours += [f"--reporters={hooks}/jest-reporter.cjs", f"--cacheDirectory={cache}/jest"]
    ours += ["--ci", "--coverage=false", "--bail=0", "--no-watchman", "--passWithNoTests"]
    ours += ["--forceExit=false", "--runInBand"] if serves else ["--forceExit"]
    # Several of Jest's options would take a path after them as one more value.
    return [*node, f"--require={hooks}/jest.cjs", *program, *suite.selection, *suite.options, *ours]


def variables_of(
    suite: Suite, request: NodeRequest, folder: str, cache: str, inherited: Mapping[str, str]
) -> dict[str, str]:
    own = dict(suite.variables)
    node_options = [it["NODE_OPTIONS"] for it in (inherited, own) if "NODE_OPTIONS" in it]
    return {
        **own,
        **({"NODE_OPTIONS": " ".join(node_options)} if node_options else {}),
        **({} if request.checks_types else {"TS_NODE_TRANSPILE_ONLY": "true"}),
        # Code that comes from Node's cache has no counters.
        **({"NODE_DISABLE_COMPILE_CACHE": "1"} if request.traces else {}),
        "BABEL_CACHE_PATH": f"{cache}/babel.json",
        RUN: folder,
    }


def narrowed(suite: Suite, root: str, files: Sequence[str] | None) -> Suite:
    """For node:test, which starts a process for each file, and leaves patterns to the shell."""
    if suite.runner != NODE_TEST:
        return suite
    folder = os.path.join(root, suite.folder)
    if files:
        return suite._replace(
            selection=[f"./{os.path.relpath(it, suite.folder or '.')}" for it in files]
        )
    start = glob.escape(folder)
    found = (
        sorted(glob.glob(os.path.join(start, it), recursive=True)) or [it] for it in suite.selection
    )
    return suite._replace(selection=[path for it in found for path in it])
