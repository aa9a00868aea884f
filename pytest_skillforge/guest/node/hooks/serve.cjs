// Keeps Jest or Vitest loaded, with its transforms, and runs the request at each line of input.
"use strict";

const { createRequire } = require("node:module");
const { createInterface } = require("node:readline");
const { pathToFileURL } = require("node:url");
const { close, emit, read } = require("./request.cjs");

const [runner, ...options] = process.argv.slice(2);
const { package: folder } = read();

async function jest() {
  const { run } = createRequire(`${folder}/`)(folder);
  return async () => {
    await run(options);
    return true;
  };
}

async function vitest() {
  Object.assign(process.env, { TEST: "true", VITEST: "true" });
  process.env.NODE_ENV ??= "test";
  const { createVitest, parseCLI } = await import(pathToFileURL(`${folder}/dist/node.js`));
  const parsed = parseCLI(["vitest", ...options]);
  const server = await createVitest("test", { ...parsed.options, watch: false });
  return async () => {
    await server.start(parsed.filter);
    return server.projects.every((it) => it.config.isolate);
  };
}

async function serve() {
  const requests = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  let run;
  process.stdout.write("\n"); // the sandbox is set up
  while (!(await requests.next()).done) {
    process.env.SKILLFORGE_PROBE = read().switch;
    run ??= await { jest, vitest }[runner]();
    const canRunAgain = await run();
    emit("answered", { canRunAgain });
    close();
    process.stdout.write("\n"); // wakes whoever waits
  }
}

serve().catch((error) => {
  console.error(error);
  process.exit(1);
});
