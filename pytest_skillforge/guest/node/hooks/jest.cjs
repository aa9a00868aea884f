// Jest's `testRunner`: the project's own jest-circus, with a listener. It is also preloaded, so
// that the file system is watched before Jest copies its functions.
"use strict";

const { createRequire } = require("node:module");
const { read } = require("./request.cjs");
const { Run, hideOurArguments, startCounting } = require("./run.cjs");

const { package: jest, checksTypes } = read();

if (process.env.JEST_WORKER_ID) startCounting();

// Probes are not written to satisfy a type checker.
if (!checksTypes) {
  try {
    const { ConfigSet } = createRequire(`${process.cwd()}/`)("ts-jest");
    ConfigSet.prototype.shouldReportDiagnostics = () => false;
  } catch {} // the project has no ts-jest
}

/** Each package is looked for from the one before it, as pnpm requires. */
function through(...names) {
  const file = names.reduce((from, name) => createRequire(from).resolve(name), `${jest}/`);
  return require(file);
}

function titlesOf(block) {
  return block.parent ? [...titlesOf(block.parent), block.name] : [];
}

function testsOf(block) {
  return block.children.flatMap((it) => (it.type === "test" ? it : testsOf(it)));
}

/** Jest keeps a thrown value with an error that marks where the test or hook was defined. */
function thrownIn([first]) {
  const [thrown, place] = Array.isArray(first) ? first : [first];
  if (typeof thrown !== "string") return thrown ?? place;
  return { message: thrown, stack: place?.stack };
}

function listener(run, { testNamePattern }, retries) {
  const pattern = testNamePattern && new RegExp(testNamePattern, "i");
  const ids = new Map();
  const begin = (test) => run.wants(ids.get(test)) && run.begin(ids.get(test));
  const [retried, asserted] = [new Set(), new Map()];
  return ({ name, hook, test, error }, state) => {
    // By the end of a test, Jest has turned an error of `node:assert` into text.
    if (test && error?.code === "ERR_ASSERTION") asserted.set(test, error);
    if (name === "run_start") {
      run.loaded();
      for (const it of testsOf(state.rootDescribeBlock)) {
        const isFiltered = Boolean(pattern) && !pattern.test(titlesOf(it).join(" "));
        ids.set(it, run.add(titlesOf(it), { isFiltered }));
        if (!run.wants(ids.get(it))) it.mode = "skip";
      }
    } else if (name === "test_start" && run.isStopped) {
      test.mode = "skip";
    } else if (name === "test_started" || name === "test_fn_start") {
      begin(test);
    } else if (name === "hook_start" && hook.type === "beforeEach") {
      begin(state.currentlyRunningTest);
    } else if (/^hook_(success|failure)/.test(name) && hook.type.endsWith("All")) {
      run.shared(run.group(titlesOf(hook.parent)));
    } else if (name === "test_done") {
      if (test.errors.length && test.invocations <= retries()) return retried.add(test);
      const outcome = test.errors.length ? "failed" : test.failing ? "xfailed" : "passed";
      run.end(
        ids.get(test),
        outcome,
        asserted.get(test) ?? thrownIn(test.errors),
        retried.has(test),
      );
    } else if (name === "run_finish" && state.unhandledErrors.length) {
      run.failAfterwards(thrownIn(state.unhandledErrors));
    }
  };
}

async function runFile(settings, config, environment, runtime, file, ...rest) {
  const circus = through("jest-cli", "jest-config", "jest-circus/runner");
  const retries = () => Number(environment.global[Symbol.for("RETRY_TIMES")]) || 0;
  const run = new Run(file);
  [process, environment.global.process].forEach(hideOurArguments);
  const listen = listener(run, settings, retries);
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    const result = own?.(event, state);
    listen(event, state);
    return result;
  };
  try {
    return await (circus.default ?? circus)(settings, config, environment, runtime, file, ...rest);
  } catch (error) {
    run.failAfterwards(error);
    throw error;
  } finally {
    run.finish({ unloads: true });
  }
}

module.exports = runFile;
