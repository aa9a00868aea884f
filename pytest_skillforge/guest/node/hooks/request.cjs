// What SkillForge asks of this run, and the events that answer it. See ../events.py.
"use strict";

// Bound now, before a test can replace them.
const { closeSync, existsSync, openSync, readFileSync, writeSync } = require("node:fs");
const { join, sep } = require("node:path");
const { fileURLToPath } = require("node:url");
const { parse, stringify } = JSON;

const folder = process.env.SKILLFORGE_RUN;
const read = () => parse(readFileSync(join(folder, "request.json"), "utf8"));
const { root, traces } = read();
const name = `events-${process.pid}-${Math.random().toString(36).slice(2)}`;
let descriptor;

function emit(event, fields) {
  descriptor ??= openSync(join(folder, name), "a");
  writeSync(descriptor, stringify({ event, ...fields }) + "\n");
}

function close() {
  if (descriptor !== undefined) closeSync(descriptor);
  descriptor = undefined;
}

/** The path from the root of a file or URL, if it is the repository's own. */
function pathOf(place = "") {
  const file = place.startsWith("file://") ? fileURLToPath(place) : place.replace(/\?[^/]*$/, "");
  if (!(file + sep).startsWith(root + sep) || file.startsWith(__dirname)) return undefined;
  const path = file.slice(root.length + 1);
  return /(^|\/)(node_modules|\.git|\.skillforge)(\/|$)/.test(path) ? undefined : path;
}

/** Those of the runner's test files that are asked for, in the order of the request. */
function chosen(items, fileOf) {
  const { files, elsewhere } = read();
  const pathOfItem = (item) => pathOf(fileOf(item));
  const own = items.filter((item) => {
    const path = pathOfItem(item);
    return path && !elsewhere.some((other) => path.startsWith(other));
  });
  const byPath = new Map();
  for (const item of own) byPath.set(pathOfItem(item), byPath.get(pathOfItem(item)) ?? item);
  return (files ?? [...byPath.keys()].sort()).flatMap((path) => byPath.get(path) ?? []);
}

module.exports = {
  chosen,
  close,
  emit,
  isStopped: () => existsSync(join(folder, "stop")),
  pathOf,
  read,
  root,
  stop: () => closeSync(openSync(join(folder, "stop"), "w")),
  traces,
};
