// Preloaded into each process of `node --test`. Its reporters run in another process, too late
// to look at the counters, so this listens to the tests themselves.
"use strict";

const { createHook } = require("node:async_hooks");
const { isMainThread } = require("node:worker_threads");

if (isMainThread && process.env.NODE_TEST_CONTEXT && process.env.SKILLFORGE_RUN) listen();

function listen() {
  const { chosen } = require("./request.cjs");
  const { Run, hideOurArguments } = require("./run.cjs");
  const file = require("node:fs").realpathSync(process.argv[1]);
  delete process.env.SKILLFORGE_RUN; // a process that a test forks is no test file
  if (!chosen([file], (it) => it).length) process.exit(0);
  hideOurArguments(process);
  const run = new Run(file);
  let hasFailed = false;
  // Tests are async resources, which is the one way to their class.
  const finder = createHook({
    init(_, type, __, resource) {
      if (type !== "Test") return;
      finder.disable();
      watch(Object.getPrototypeOf(resource), run, () => (hasFailed = true));
    },
  }).enable();
  let uncaught;
  process.on("uncaughtExceptionMonitor", (error) => (uncaught ??= error));
  process.on("exit", (code) => {
    if (run.isInATest) return;
    if (code && !hasFailed)
      run.failAfterwards(uncaught ?? `The process ended with exit code ${code}.`);
    else if (uncaught && !hasFailed) run.failAfterwards(uncaught);
    run.finish();
  });
}

const kindOf = (test) => test.constructor.name;
const titlesOf = (test) => (test.parent ? [...titlesOf(test.parent), test.name] : []);
// A subtest exists only while its parent runs, so it counts as part of that.
const isInSuites = ({ parent }) =>
  !parent.parent || (kindOf(parent) === "Suite" && isInSuites(parent));
const isListed = (test) => kindOf(test) === "Test" && test.parent && isInSuites(test);

function errorOf(test) {
  const failed =
    test.error?.failureType === "subtestsFailed" && test.subtests.find((it) => it.error);
  return failed ? errorOf(failed) : (test.error?.cause ?? test.error);
}

function watch(prototype, run, onFailure) {
  const { run: runTest, postRun } = prototype;
  const ids = new Map();
  let isLoaded = false;

  function idOf(test) {
    if (!ids.has(test)) {
      const isFiltered = Boolean(test.filtered) || /^test name does not match/.test(test.message);
      ids.set(test, run.add(titlesOf(test), { isFiltered }));
    }
    return ids.get(test);
  }

  function noteLoading() {
    if (!isLoaded) run.loaded();
    isLoaded = true;
  }

  prototype.run = function (...given) {
    if (isListed(this)) {
      noteLoading();
      if (run.wants(idOf(this))) run.begin(idOf(this));
      else Object.assign(this, { fn() {}, skipped: true });
    }
    const isShared = /^(before|after)$/.test(this.hookType) && !run.isInATest;
    if (!isShared) return runTest.apply(this, given);
    noteLoading();
    const group = run.group(this.parentTest ? titlesOf(this.parentTest) : []);
    return runTest.apply(this, given).finally(() => run.shared(group));
  };

  prototype.postRun = function (...given) {
    const hasFailed = Boolean(this.error) && !this.isTodo;
    if (hasFailed) onFailure();
    if (isListed(this)) {
      const cause = this.error ? errorOf(this) : this.parent.error && errorOf(this.parent);
      const isSkipped = this.skipped || this.isTodo;
      const outcome = isSkipped ? "skipped" : this.passed ? "passed" : "failed";
      run.end(
        idOf(this),
        outcome,
        this.cancelled && this.parent.error ? errorOf(this.parent) : cause,
      );
    }
    const result = postRun.apply(this, given);
    const isOwn = hasFailed && this.error.failureType !== "subtestsFailed";
    if (isOwn && kindOf(this) === "Suite") run.fail(run.group(titlesOf(this)), errorOf(this));
    return result;
  };
}
