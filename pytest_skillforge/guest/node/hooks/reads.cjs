// The files that tests read, and whether they start code whose lines cannot be recorded.
"use strict";

const childProcess = require("node:child_process");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { resolve } = require("node:path");
const threads = require("node:worker_threads");
const { CODE } = require("./coverage.cjs");
const { pathOf } = require("./request.cjs");

// These read source files in order to run them, look for modules, and start compilers.
const TOOLS = new RegExp(
  "node:internal/(modules|source_map|assert)|/node_modules/(@?jest[^/]*|ts-jest|babel-jest|" +
    "@?vitest|vite|vite-node|mocha|tsx|ts-node|@babel/register|[^/]*source-map-support)/",
);
const SNAPSHOT = /\.snap(shot)?$/;
let seen = nothing();

function nothing() {
  return { read: new Set(), listed: new Set(), spawned: false };
}

/** Whether the runner or a loader is calling for its own ends, not for the repository's code. */
function isForATool() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  Error.prepareStackTrace = (_, sites) => sites.map((it) => it.getFileName() ?? "");
  Error.stackTraceLimit = Infinity;
  Error.captureStackTrace(holder);
  const files = holder.stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return TOOLS.test(files.find((it) => TOOLS.test(it) || pathOf(it)) ?? "");
}

function wrap(owner, names, notice) {
  for (const name of names.filter((it) => owner[it])) {
    const see = (given) => {
      try {
        notice(...given);
      } catch {} // the call itself will report a bad argument
    };
    owner[name] = new Proxy(owner[name], {
      apply: (original, self, given) => (see(given), Reflect.apply(original, self, given)),
      construct: (original, given, kind) => (see(given), Reflect.construct(original, given, kind)),
    });
  }
}

function pathIn(place) {
  return typeof place === "number" ? undefined : pathOf(place.href ?? resolve(String(place)));
}

function noteRead(place, isOnlyLookedFor) {
  const path = pathIn(place);
  if (!path || seen.read.has(path)) return;
  const countsForTools = SNAPSHOT.test(path) || !(isOnlyLookedFor || CODE.test(path));
  if (!countsForTools && isForATool()) return;
  seen.read.add(path);
}

function noteListing(place, options) {
  const path = pathIn(place);
  if (path === undefined || isForATool()) return;
  seen.listed.add(path);
  if (options?.recursive) seen.listed.add(`${path}/**`);
}

function watch() {
  const both = (...names) => names.flatMap((it) => [it, `${it}Sync`]);
  for (const owner of [fs, fs.promises]) {
    wrap(owner, both("readFile", "open", "createReadStream", "copyFile"), (it) => noteRead(it));
    wrap(owner, both("exists", "access", "stat", "lstat"), (it) => noteRead(it, true));
    wrap(owner, both("readdir", "opendir"), noteListing);
  }
  const noteStart = () => (seen.spawned ||= !isForATool());
  wrap(childProcess.ChildProcess.prototype, ["spawn"], noteStart);
  wrap(childProcess, ["spawnSync", "execSync", "execFileSync"], noteStart);
  wrap(threads, ["Worker"], noteStart);
  syncBuiltinESMExports();
}

function take() {
  const { read, listed, spawned } = seen;
  seen = nothing();
  return { read: [...read], listed: [...listed], spawned };
}

module.exports = { take, watch };
