// The part of every runner's hook that names tests, chooses them, and says what each one did.
"use strict";

const { describe } = require("./errors.cjs");
const request = require("./request.cjs");

const { emit, traces } = request;
const coverage = traces && require("./coverage.cjs");
const reads = traces && require("./reads.cjs");
const now = process.hrtime.bigint;
// Whatever a test file loads stays loaded for later ones, unless the runner isolates them.
const kept = { loaded: new Set(), read: new Set() };
let isCounting = false;

if (traces) reads.watch();

/** Call it before any of the repository's code loads, but late: it slows what loads after it. */
function startCounting() {
  if (!traces || isCounting) return;
  isCounting = true;
  reads.take();
  coverage.start();
}

/** A test may parse the process's arguments, or pass Node's on to a child. */
function hideOurArguments({ argv, execArgv }) {
  argv.splice(2);
  execArgv.splice(0, Infinity, ...execArgv.filter((it) => !it.includes(__dirname)));
}

/** A title as part of an id, in which `::` and brackets mean something. See ../names.py. */
function plain(title) {
  const marks = { "[": "(", "]": ")", "::": "\u2237", "\n": "\u21b5" };
  return String(title).replace(/[[\]]|::|[\p{Cc}\p{Cs}]/gu, (it) => marks[it] ?? "\ufffd");
}

/** The tests that share a set of modules: those of one file, or with Mocha of all. */
class Run {
  #request = request.read();
  #skipped = new Set(this.#request.skipped);
  #only = this.#request.only && new Set(this.#request.only);
  #counts = new Map();
  #waiting = new Set();
  #running = new Map();
  #ended = [];
  #failures = 0;

  constructor(file) {
    this.path = file ? request.pathOf(file) : "";
    emit("loading", { file: this.path });
    startCounting();
  }

  /** The id of a group of tests, which is the start of theirs. */
  group(titles, path = this.path) {
    return [path, ...titles.map(plain)].join("::");
  }

  /** Call it once for each test, in order. One that the user's filter leaves out is not listed. */
  add(titles, { path = this.path, isFiltered = false } = {}) {
    const name = this.group(titles, path);
    const count = (this.#counts.get(name) ?? 0) + 1;
    const test = count > 1 ? `${name}[${count}]` : name;
    this.#counts.set(name, count);
    emit("found", { test, isFiltered });
    if (!isFiltered && !this.#skipped.has(test) && (this.#only?.has(test) ?? true)) {
      this.#waiting.add(test);
    }
    return test;
  }

  wants(test) {
    return this.#waiting.has(test) && !this.isStopped;
  }

  get isStopped() {
    return request.isStopped();
  }

  get isInATest() {
    return this.#running.size > 0;
  }

  /** What ran since the last call of any kind was the loading of modules. */
  loaded() {
    this.#take(true);
  }

  /** It was a hook of this group. */
  shared(group) {
    if (traces) emit("shared", { group, ran: this.#take() });
  }

  begin(test) {
    if (this.#running.has(test)) return;
    if (this.#running.size) this.#take();
    this.#running.set(test, { started: now(), ran: [] });
    emit("begin", { test });
  }

  end(test, outcome, error, wasRetried = false) {
    if (!this.#waiting.delete(test)) return;
    const { started = now(), ran = [] } = this.#running.get(test) ?? {};
    const seconds = Number(now() - started) / 1e9;
    if (this.#running.has(test)) this.#take();
    this.#running.delete(test);
    const hasFailed = outcome === "failed" || outcome === "error";
    const failure = hasFailed ? describe(error) : null;
    emit("end", { test, outcome, seconds, wasRetried, ran, failure });
    if (outcome !== "skipped") this.#ended.push(test);
    if (hasFailed && ++this.#failures === this.#request.maxFailures) request.stop();
  }

  /** A hook fails the tests that it kept from running, or else the last one that it ran after. */
  fail(group, error) {
    const isInside = (test) => !group || test.startsWith(`${group}::`);
    const unrun = [...this.#waiting].filter(isInside);
    for (const test of unrun) this.end(test, "error", error);
    if (!unrun.length) this.blame(this.#ended.findLast(isInside), error);
  }

  /** With no test to blame, it is the file that failed. */
  blame(test, error) {
    emit("error", { culprit: test ?? this.path, failure: describe(error) });
  }

  failAfterwards(error) {
    this.blame(this.#ended.at(-1), error);
  }

  finish({ unloads = false } = {}) {
    for (const test of this.isStopped ? [] : this.#waiting) this.end(test, "skipped");
    if (traces) {
      this.shared(this.path);
      const ran = { loaded: [...kept.loaded], read: [...kept.read] };
      emit("shared", { group: this.path, ran });
    }
    if (traces && unloads) {
      coverage.stop();
      coverage.start();
      for (const it of Object.values(kept)) it.clear();
    }
    emit("finished", { file: this.path });
    request.close();
  }

  /** Tests that overlap each get all that ran meanwhile. */
  #take(isLoading = false) {
    if (!traces) return {};
    const { lines, loaded, opaque } = coverage.take();
    const ran = { lines, ...reads.take() };
    // Later tests use a module without loading it, so they rest on all that its loading did.
    isLoading ||= loaded.some((it) => !kept.loaded.has(it));
    if (isLoading) emit("loaded", { file: this.path, ran });
    const modules = ran.read.filter((it) => loaded.length || it.endsWith(".json"));
    for (const it of loaded) kept.loaded.add(it);
    for (const it of [...opaque, ...modules]) kept.read.add(it);
    for (const it of this.#running.values()) it.ran.push(ran);
    return ran;
  }
}

module.exports = { Run, hideOurArguments, startCounting };
