// The lines that ran since the last look, from V8's block counters. No code is rewritten.
"use strict";

const { existsSync, readFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { setFlagsFromString } = require("node:v8");
const { runInNewContext } = require("node:vm");
const { positionsOf } = require("./positions.cjs");
const { pathOf, root } = require("./request.cjs");

const CODE = /\.[cm]?[jt]sx?$/;
const scripts = new Map(); // the repository's, by V8's id
const positionsByHash = new Map(); // Jest compiles each module again for each test file
let fresh = [];
let session, collect;

function post(method, parameters) {
  let [failure, answer] = [];
  session.post(method, parameters, (...given) => ([failure, answer] = given)); // at once, in-process
  if (failure) throw failure;
  return answer;
}

/** Only code that is compiled from now on has counters for its blocks. */
function start() {
  if (!session) {
    session = new Session();
    session.connect();
    session.on("Debugger.scriptParsed", ({ params: { scriptId, url, hash } }) => {
      const path = pathOf(url);
      if (!path) return;
      scripts.set(scriptId, { path, key: path + hash });
      fresh.push(scriptId);
    });
    post("Debugger.enable", { maxScriptsCacheSize: 1e7 });
    post("Debugger.setSkipAllPauses", { skip: true });
    post("Profiler.enable");
  }
  post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
}

/** While it counts, V8 keeps every script alive, and each look goes through all of them. */
function stop() {
  post("Profiler.stopPreciseCoverage");
  scripts.clear();
  setFlagsFromString("--expose-gc");
  collect ??= runInNewContext("gc");
  setFlagsFromString("--no-expose-gc");
  collect();
}

/** `loaded` are the new modules. `opaque` are those without lines to record, such as JSON. */
function take() {
  const [lines, loaded, opaque] = [{}, [], []];
  for (const id of fresh.splice(0)) {
    const { path, key } = scripts.get(id) ?? {};
    if (!path || !existsSync(`${root}/${path}`)) continue;
    if (CODE.test(path) && !positionsByHash.has(key)) {
      const { scriptSource } = post("Debugger.getScriptSource", { scriptId: id });
      const original = readFileSync(`${root}/${path}`, "utf8");
      positionsByHash.set(key, positionsOf(scriptSource, original, path));
    }
    (positionsByHash.get(key) ? loaded : opaque).push(path);
  }
  for (const { scriptId, functions } of post("Profiler.takePreciseCoverage").result) {
    const { path, key } = scripts.get(scriptId) ?? {};
    const positions = positionsByHash.get(key);
    if (positions) lines[path] = [...linesIn(functions, positions, new Set(lines[path]))];
  }
  return { lines, loaded, opaque };
}

/** V8 lists each range before those inside it, which overrule it. */
function linesIn(functions, positions, lines) {
  const ran = new Uint8Array(positions.length);
  for (const { ranges } of functions) {
    for (const { startOffset, endOffset, count } of ranges) {
      ran.fill(count ? 1 : 0, indexOf(positions, startOffset), indexOf(positions, endOffset));
    }
  }
  for (let at = ran.indexOf(1); at >= 0; at = ran.indexOf(1, at + 1)) lines.add(positions[at][1]);
  return lines;
}

function indexOf(positions, offset) {
  let [low, high] = [0, positions.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (positions[middle][0] < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

module.exports = { CODE, start, stop, take };
