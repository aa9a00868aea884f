// Reports what goes wrong in Jest before a file's tests are reached, as in its `setupFiles`.
"use strict";

const { describe } = require("./errors.cjs");
const { close, emit, pathOf } = require("./request.cjs");

module.exports = class Reporter {
  #files = new Set();

  onTestResult({ context: { config } }, { testFilePath, testExecError, testResults }) {
    const { globalSetup, globalTeardown, resolver, snapshotResolver, testEnvironment } = config;
    const transformers = config.transform.map(([, file]) => file);
    const files = [globalSetup, globalTeardown, resolver, snapshotResolver, testEnvironment];
    for (const it of [...files, ...transformers]) this.#files.add(it && pathOf(it));
    if (testExecError && !testResults.length) {
      emit("error", { culprit: pathOf(testFilePath), failure: describe(testExecError) });
    }
  }

  onRunComplete() {
    emit("configured", { files: [...this.#files].filter(Boolean) });
    close();
  }
};
