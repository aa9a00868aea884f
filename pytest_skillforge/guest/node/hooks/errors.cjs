// What is reported of a thrown value.
"use strict";

const { resolve } = require("node:path");
const { inspect, stripVTControlCharacters } = require("node:util");
const { pathOf, root } = require("./request.cjs");

const FRAME = /^\s+at (?:async )?(?:(.*?) \()?(.+?):(\d+):\d+\)?$/gm;
// Vitest's own message says enough, unless it has shortened or left out the values.
const ABRIDGED = /…|\b(Array|Object) ?\(|[[{] ?[\]}]|mismatched|to be called/;

function describe(error) {
  const isError = typeof error?.message === "string";
  const message = isError ? error.message : typeof error === "string" ? error : inspect(error);
  const frames = [];
  for (const [, name = "", place, line] of String(error?.stack ?? "").matchAll(FRAME)) {
    const path =
      !/^node:|[<>]/.test(place) && pathOf(/^file:/.test(place) ? place : resolve(place));
    if (path)
      frames.unshift([
        path,
        Number(line),
        name
          .replace(/ \[as .*|^new /g, "")
          .split(".")
          .pop(),
      ]);
  }
  const whole = error?.diff && ABRIDGED.test(message) ? `${message}\n${error.diff}` : message;
  const text = stripVTControlCharacters(whole).replace(/ \/\/ (Object\.is|deep) equality/, "");
  return {
    exception: isError ? classOf(error) : "Error",
    message: text.replaceAll(`file://${root}/`, "").replaceAll(`${root}/`, "").trim(),
    frames,
  };
}

/** A subclass seldom sets `name`. Vitest has already turned the constructor into text. */
function classOf({ name, constructor, matcherResult }) {
  if (matcherResult || constructor?.name === "JestAssertionError") return "AssertionError";
  if (name && name !== "Error") return String(name);
  const made =
    typeof constructor === "string" ? /<(\w+)>/.exec(constructor)?.[1] : constructor?.name;
  return made && made !== "Object" ? made : "Error";
}

module.exports = { describe };
