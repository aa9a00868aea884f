// In Vitest's main process: puts our runner into each project, and chooses the files.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const require = createRequire(import.meta.url);
const { describe } = require("./errors.cjs");
const { chosen, close, emit, pathOf } = require("./request.cjs");
const RUNNER = fileURLToPath(new URL("vitest-runner.mjs", import.meta.url));

// Before Vitest 3 a file is a pair.
const projectOf = (it) => (it.project?.config ? it.project : it[0]);
const fileOf = (it) => it.moduleId ?? it[1];

class Sequencer {
  shard = (files) => files;
  sort(files) {
    const inNode = (it) => !projectOf(it).config.browser?.enabled && it.pool !== "typescript";
    return chosen(files.filter(inNode), fileOf);
  }
}

export default class Reporter {
  #hasEnded = false;

  onInit(vitest) {
    const files = [];
    this.#hasEnded = false;
    vitest.config.sequence.sequencer = Sequencer;
    vitest.config.snapshotOptions.updateSnapshot = "none";
    for (const project of vitest.projects) {
      const { config } = project;
      const vite = (project.vite ?? project.server).config;
      if (config.runner !== RUNNER) {
        config.env = { ...config.env, SKILLFORGE_VITEST_RUNNER: config.runner ?? "" };
        config.runner = RUNNER;
        vite.server.fs.allow.push(RUNNER); // with jsdom, Vite serves only what a browser may have
      }
      config.snapshotOptions.updateSnapshot = "none";
      config.bail = 0;
      files.push(...vite.configFileDependencies, ...[config.globalSetup ?? []].flat());
    }
    emit("configured", { files: files.map(pathOf).filter(Boolean) });
  }

  onTestRunEnd(_, errors) {
    this.onFinished(_, errors);
  }

  /** Errors that no test caught, such as a promise that was rejected with nobody waiting. */
  onFinished(_, errors = []) {
    for (const error of this.#hasEnded ? [] : errors) {
      const culprit = pathOf(error.VITEST_TEST_PATH ?? "") ?? "";
      emit("uncaught", {
        culprit,
        title: error.VITEST_TEST_NAME,
        failure: describe(error.cause ?? error),
      });
    }
    this.#hasEnded = true;
    close();
  }
}
