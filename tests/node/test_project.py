"""Finding the suites, naming their commands, and what is said where they cannot run."""

import json

import pytest

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.repo import Checkout
from pytest_skillforge.runners.node.runner import NodeRunner, detect
from skillforge_runtime.base.ids import TestId
from support import node, synth, write_files

TEST = {"test/a.test.js": "", "src/a.js": "export function area() {}\n"}


def runner_on(root, files):
    return NodeRunner(Checkout(write_files(root, TEST | files)))


@pytest.mark.parametrize(
    ("scripts", "command"),
    [
        ({"test": "vitest"}, "npx vitest run"),
        ({"test": "pnpm lint && vitest run --coverage -c v.ts"}, "npx vitest run -c v.ts"),
        (
            {"test": "cross-env TZ=UTC jest --watchAll -u --env jsdom"},
            "TZ=UTC npx jest --env=jsdom",
        ),
        (
            {"test": "A=1 npm run unit -- --verbose", "unit": "tsc && jest -i"},
            "A=1 npx jest --verbose",
        ),
        ({"test": "run-s a test", "a": "npm test", "test:unit": "jest"}, "npx jest"),
        ({"test": "playwright test", "test:unit": "vitest"}, "npx vitest run"),
        (
            {"test": "node --experimental-vm-modules node_modules/jest/bin/jest.js"},
            "NODE_OPTIONS=--experimental-vm-modules npx jest",
        ),
        (
            {"test": "nyc --reporter=text mocha -R spec --require src/a.js --check-leaks test/"},
            "npx mocha test/ --require=src/a.js --check-leaks",
        ),
        ({"test": "c8 node --test --test-reporter spec test/*.js"}, "node --test test/*.js"),
        ({"test": "tsx --test"}, "node --test --import=tsx"),
    ],
)
def test_the_test_script_gives_the_runner_and_its_options(scripts, command, tmp_path):
    runner = runner_on(tmp_path, {"package.json": json.dumps({"scripts": scripts})})
    assert runner.suite_command(()) == command


def test_without_a_script_a_dependency_names_it_however_the_file_is_saved(tmp_path):
    content = '\ufeff{"name": "größe",\r\n"devDependencies": {"mocha": "11"}}'.encode()
    assert runner_on(tmp_path, {"package.json": content}).suite_command(()) == "npx mocha"


@pytest.mark.parametrize("content", ["{", "[]", '{"scripts": {"test": "echo no jest \'"}}'])
def test_a_package_that_names_no_runner_has_none(content, tmp_path):
    assert detect(Checkout(write_files(tmp_path, TEST | {"package.json": content}))) is None


def test_each_package_runs_its_own_tests_and_paths_choose_among_them(tmp_path):
    files = {
        "package.json": node.package("vitest"),
        "web app/package.json": node.package("jest"),
        "web app/src/b.spec.tsx": "",
        "shared/package.json": json.dumps({"devDependencies": {"vitest": "4"}}),
        "shared/c.test.ts": "",
        "examples/demo/package.json": node.package("mocha"),
        "examples/demo/d.test.js": "",
    }
    runner = runner_on(tmp_path, files)
    assert runner.suite_command(()) == "npx vitest run && (cd 'web app' && npx jest)"
    assert runner.suite_command(["web app"]) == "(cd 'web app' && npx jest)"
    assert runner.suite_command(["web app/src", "-t", "x"]) == "(cd 'web app' && npx jest src -t x)"
    test = TestId("shared/c.test.ts::sum::adds (a + b)[2]")
    assert runner.command([test], ["web app", "-t", "x"]) == (
        r"npx vitest run shared/c.test.ts -t '^sum.+adds .a \+ b.$'"
    )


def test_what_the_runner_loads_by_itself_is_configuration(tmp_path):
    configuration = {
        "package.json": node.package("mocha -r ./src/hooks.js", jest={"globalSetup": "./src/up"}),
        "vitest.config.ts": "export default { test: { setupFiles: [\n'./src/prepare.ts',\n] },"
        "\nbuild: { lib: { entry: 'src/a.js' } } }",
        ".mocharc.yml": "require:\n  - src/chai.js\n",
        **dict.fromkeys(["src/hooks.js", "src/up.ts", "src/prepare.ts", "src/chai.js"], ""),
        **dict.fromkeys(["tsconfig.base.json", "src/__mocks__/fs.js", "src/setupTests.ts"], ""),
    }
    runner = runner_on(tmp_path, configuration | {"src/config.ts": "", "src/vitest.ts": ""})
    assert set(filter(runner.is_config, runner.project.tree.paths)) == set(configuration)


def test_a_file_in_a_test_folder_is_a_test_only_if_it_defines_some(tmp_path):
    files = {"test/app.js": "describe('app', () => {})", "test/utils.js": "", "src/latest.js": ""}
    runner = runner_on(tmp_path, files)
    assert list(filter(runner.is_test_file, files)) == ["test/app.js"]


def test_the_source_of_a_test_is_told_from_that_of_its_namesakes(tmp_path):
    source = """
        describe("a", () => {
          it("same", () => one());
          it('same', () => {

            two();
          });
        });
        describe.each([1, 2])("b %d", () => {
          test.each([
            [f(1), "x"],
          ])("reads [%s]", three);
          it("same", four);
        });
    """
    runner = runner_on(tmp_path, {"test/a.test.js": source})
    calls = {"a::same": "one", "a::same[2]": "two", "b 1::reads (x)": "three", "b 2::same": "four"}
    for name, call in calls.items():
        found = runner.source_of(TestId(f"test/a.test.js::{name}"))
        assert [it for it in calls.values() if it in found] == [call]


def test_a_test_with_a_computed_title_is_the_call_that_runs_and_its_loop(tmp_path):
    source = """
        for (const [label, url] of cases) {
          if (!url) {
            it.skip(label, () => {});
            continue;
          }
          it(label, () => match(url));
        }
    """
    found = runner_on(tmp_path, {"test/a.test.js": source}).source_of(TestId("test/a.test.js::x"))
    assert found.startswith("for (const [label, url] of cases) {")
    assert found.endswith("it(label, () => match(url));\n")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"package.json": node.package("jest")}, "need jest.*Run `npm install`"),
        ({"package.json": node.package("vitest"), "pnpm-lock.yaml": ""}, "Run `pnpm install`"),
        ({"package.json": node.package("jest"), ".pnp.cjs": ""}, "nodeLinker: node-modules"),
        ({"package.json": node.package("xo && ava")}, "use ava, which is not supported"),
        ({"package.json": node.package("karma start")}, "karma, which runs them in a browser"),
        (
            {
                "package.json": node.package("jest"),
                "node_modules/jest/package.json": '{"version": "26.6.3"}',
            },
            "jest 26.6.3, which is too old.*jest 29 or later",
        ),
        ({"package.json": node.package("node --test")}, "`node` is not on PATH"),
    ],
)
def test_a_suite_that_cannot_run_says_why_and_what_to_do(files, words, tmp_path, monkeypatch):
    runner = runner_on(tmp_path, files)
    assert runner.project.suites
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SkillForgeError, match=f"(?s){words}"):
        runner.needs(tmp_path)


def test_search_works_where_the_tests_cannot_run(tmp_path):
    write_files(tmp_path, TEST | {"package.json": node.package("ava")})
    assert "use ava" in synth(tmp_path, "trace", check=False).stderr
    assert "src/a.js" in synth(tmp_path, "search", "area").stdout
