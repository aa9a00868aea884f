// Mocha's reporter. It is also the first module that Mocha requires, so that it sees all loading.
"use strict";

const { chosen, pathOf } = require("./request.cjs");
const { Run, hideOurArguments } = require("./run.cjs");

hideOurArguments(process);
const run = new Run();
const testsOf = (suite) => [...suite.tests, ...suite.suites.flatMap(testsOf)];
const suitesOf = (suite) => [suite, ...suite.suites.flatMap(suitesOf)];
const groupOf = (suite) => (suite.root ? "" : run.group(suite.titlePath(), pathOf(suite.file)));
const isForEach = (hook) => /^"(before|after) each"/.test(hook.title);

module.exports = class Reporter {
  #ids = new Map();
  #current; // a test lasts until its `afterEach` hooks have run

  constructor(runner) {
    run.loaded();
    const tests = testsOf(runner.suite);
    const files = new Set(chosen([...new Set(tests.map((it) => it.file))], (it) => it));
    runner.on("start", () => {
      for (const test of tests.filter((it) => files.has(it.file))) {
        const isFiltered = test.fullTitle().search(runner._grep) < 0 !== Boolean(runner._invert);
        this.#ids.set(test, run.add(test.titlePath(), { path: pathOf(test.file), isFiltered }));
      }
      for (const suite of suitesOf(runner.suite)) {
        suite.tests = suite.tests.filter((it) => run.wants(this.#ids.get(it)));
      }
    });
    runner.on("test", (test) => this.#begin(test));
    runner.on("retry", () => (this.#current.wasRetried = true));
    runner.on("pass", () => this.#current && (this.#current.outcome ??= "passed"));
    runner.on("fail", (culprit, error) => this.#fail(culprit, error));
    runner.on("hook", (hook) => isForEach(hook) || this.#end());
    runner.on("hook end", (hook) => isForEach(hook) || run.shared(groupOf(hook.parent)));
    runner.on("end", () => {
      this.#end();
      run.finish();
    });
  }

  #begin(test) {
    const id = this.#ids.get(test.retriedTest?.() ?? test);
    if (id === this.#current?.id) return;
    this.#end();
    if (run.isStopped) test.fn = () => {};
    if (!run.wants(id)) return;
    this.#current = { id };
    run.begin(id);
  }

  #fail(culprit, error) {
    const id = this.#ids.get(culprit.retriedTest?.() ?? culprit);
    const isHook = culprit.type === "hook";
    if (this.#current && (isHook ? isForEach(culprit) : id === this.#current.id)) {
      if (!this.#current.error) Object.assign(this.#current, { outcome: "failed", error });
      if (!isHook) return;
      this.#end();
    }
    if (isHook) {
      run.shared(groupOf(culprit.parent));
      run.fail(groupOf(culprit.parent), error);
    } else if (id) run.blame(id, error);
    else run.failAfterwards(error);
  }

  #end() {
    const { id, outcome = "skipped", error, wasRetried } = this.#current ?? {};
    if (id) run.end(id, outcome, error, wasRetried);
    this.#current = undefined;
  }
};
