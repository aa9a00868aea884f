// Which line of the original source each place in a running script comes from.
"use strict";

const { posix } = require("node:path");

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const VALUES = new Map([...DIGITS].map((digit, value) => [digit, value]));
const INLINE_MAP = /\/\/# sourceMappingURL=data:application\/json;[^,\n]*base64,([\w+/=]+)/g;
// What Vitest and Jest put before a module's first line, once its source map is made.
const WRAPPER = /^('use strict';async \(.*?\)=>\{\{|\(\{"Object\.<anonymous>":function\(.*?\)\{)/;
const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/g;
const COMMENT = /^[ \t]*(\/\*[\s\S]*?\*\/|\/\/.*)/gm;
const MOST_ADDED_LINES = 3; // by a wrapper, or a comment that names the file

/** `[offset, line]` pairs by offset. Undefined for a script that was transformed without a map. */
function positionsOf(script, original, path) {
  const starts = [0, ...Array.from(script.matchAll(LINE_BREAK), (it) => it.index + it[0].length)];
  starts[0] = WRAPPER.exec(script)?.[0].length ?? 0;
  const source = original.replace(/^\uFEFF/, "");
  const lines = source.replace(COMMENT, (it) => it.replace(/.+/g, "")).split(LINE_BREAK);
  // A map in the file itself leads to what it was built from, which is not what ran.
  const map = [...script.matchAll(INLINE_MAP)].findLast(([it]) => !source.includes(it));
  const added = starts.length - lines.length;
  if (!map && (added < 0 || added > MOST_ADDED_LINES)) return undefined;
  const pairs = map
    ? mapped(JSON.parse(Buffer.from(map[1], "base64").toString()), starts, path)
    : words(script, starts);
  const holdsCode = lines.map((it) => /[^\s()[\]{};,]/.test(it));
  // V8 also ends lines at characters that editors do not.
  const numbers = [1];
  for (const [it] of source.matchAll(LINE_BREAK)) numbers.push(numbers.at(-1) + (it < "\u2028"));
  return pairs
    .filter(([, line]) => holdsCode[line])
    .map(([offset, line]) => [offset, numbers[line]])
    .sort((a, b) => a[0] - b[0]);
}

function words(script, starts) {
  const pairs = [];
  let line = 0;
  for (const { index } of script.matchAll(/[\w$]+|[^\s\w$()[\]{};,]+/g)) {
    while (starts[line + 1] <= index) line++;
    pairs.push([index, line]);
  }
  return pairs;
}

function mapped({ mappings, sources }, starts, path) {
  const own = sources.findIndex((it) => posix.basename(it ?? "") === posix.basename(path));
  const pairs = [];
  let [source, line] = [0, 0];
  mappings.split(";").forEach((segments, row) => {
    let column = 0;
    for (const segment of segments ? segments.split(",") : []) {
      const steps = decoded(segment);
      column += steps[0];
      if (steps.length === 1) continue;
      source += steps[1];
      line += steps[2];
      if (source === Math.max(own, 0)) pairs.push([starts[row] + column, line]);
    }
  });
  return pairs;
}

function decoded(segment) {
  const numbers = [];
  let [number, shift] = [0, 0];
  for (const digit of segment) {
    const value = VALUES.get(digit);
    number |= (value & 31) << shift;
    shift += 5;
    if (value < 32) {
      numbers.push(number & 1 ? -(number >>> 1) : number >>> 1);
      number = shift = 0;
    }
  }
  return numbers;
}

module.exports = { positionsOf };
