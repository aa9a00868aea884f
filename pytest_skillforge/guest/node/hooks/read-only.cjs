// Preloaded in a sandbox, where `node_modules` is read-only. Vite bundles its configuration
// there, and turns to the project's folder only if it is refused with this one code.
"use strict";

const { promises } = require("node:fs");

const { mkdir } = promises;
promises.mkdir = (folder, ...rest) =>
  String(folder).endsWith("/node_modules/.vite-temp")
    ? Promise.reject(Object.assign(new Error(`${folder} is read-only`), { code: "EACCES" }))
    : mkdir(folder, ...rest);
