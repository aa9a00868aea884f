// In Vitest's workers: the project's test runner, with a listener.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const require = createRequire(import.meta.url);
const { read } = require("./request.cjs");

async function ownRunner() {
  const custom = process.env.SKILLFORGE_VITEST_RUNNER;
  if (custom) return (await import(pathToFileURL(custom))).default;
  const inVitest = (name) => import(pathToFileURL(`${read().package}/dist/${name}.js`));
  return (await inVitest("index")).TestRunner ?? (await inVitest("runners")).VitestTestRunner;
}

// Vitest 5 puts source maps into the code only for a debugger.
const { inspector } = globalThis.__vitest_worker__.config;
if (inspector && read().traces) inspector.openInMainProcess = true;

const Base = await ownRunner();
const { Run } = require("./run.cjs");

const titlesOf = (task) =>
  task && !("filepath" in task) ? [...titlesOf(task.suite), task.name] : [];
const testsOf = (task) => (task.tasks ? task.tasks.flatMap(testsOf) : [task]);
const OBSOLETE = /^Obsolete snapshots found/; // an error only because we let none be written

export default class Runner extends Base {
  #run;
  #ids = new Map();
  #latest;
  #entered; // the suite whose `beforeAll` hooks may have run since the last test

  onCollectStart(file) {
    process.env.SKILLFORGE_PROBE = read().switch; // a pool may keep the variables of its first run
    this.#run = new Run(file.filepath);
    return super.onCollectStart?.(file);
  }

  onCollected(files) {
    const [run, pattern] = [this.#run, this.config.testNamePattern];
    run.loaded();
    for (const file of files) {
      if (file.result?.state === "fail") run.failAfterwards(file.result.errors[0]);
      for (const test of testsOf(file)) {
        const titles = titlesOf(test);
        const matches = [" ", " > "].some((it) => titles.join(it).match(pattern ?? ""));
        const isFiltered = test.mode === "skip" && !matches;
        this.#ids.set(test, run.add(titles, { isFiltered }));
      }
      this.#skipUnwanted(file);
    }
    return super.onCollected?.(files);
  }

  onBeforeRunSuite(suite) {
    this.#settle();
    if (suite.mode !== "skip") this.#entered = suite;
    return super.onBeforeRunSuite?.(suite);
  }

  onBeforeRunTask(test) {
    const id = this.#ids.get(test);
    if (test.mode === "run" && !this.#run.wants(id)) test.mode = "skip";
    if (test.mode === "run") {
      this.#settle();
      this.#run.begin(id);
      this.#latest = test;
    }
    return super.onBeforeRunTask?.(test);
  }

  onAfterRunTask(test) {
    this.#end(test);
    return super.onAfterRunTask?.(test);
  }

  async onAfterRunSuite(suite) {
    await super.onAfterRunSuite?.(suite);
    const [run, errors] = [this.#run, suite.result?.errors ?? []];
    const group = run.group(titlesOf(suite));
    this.#entered = undefined;
    run.shared(group);
    const error = errors.find((it) => !OBSOLETE.test(it.message) && !/^No test/.test(it.message));
    if (error) run.fail(group, error);
    for (const test of suite.tasks.filter((it) => it.result && !it.tasks)) this.#end(test);
  }

  onAfterRunFiles(...given) {
    this.#run?.finish();
    return super.onAfterRunFiles?.(...given);
  }

  #end(test) {
    const { state, errors = [], retryCount } = test.result;
    const outcome = { pass: test.fails ? "xfailed" : "passed", fail: "failed" }[state];
    this.#run.end(this.#ids.get(test), outcome ?? "skipped", errors[0], retryCount > 0);
  }

  #settle() {
    if (this.#latest?.mode === "skip") this.#end(this.#latest); // it skipped itself, unannounced
    if (this.#entered) this.#run.shared(this.#run.group(titlesOf(this.#entered)));
    this.#entered = undefined;
  }

  /** A suite with nothing to run is skipped too, and so are its hooks. */
  #skipUnwanted(task) {
    task.tasks?.forEach((it) => this.#skipUnwanted(it));
    const isWanted = task.tasks
      ? task.tasks.some((it) => it.mode === "run" || it.mode === "queued")
      : this.#run.wants(this.#ids.get(task));
    if (!isWanted && task.result?.state !== "fail") task.mode = "skip";
  }
}
