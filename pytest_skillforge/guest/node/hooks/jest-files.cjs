// Jest's `testSequencer`, which chooses among the files that the project's configuration finds.
"use strict";

const { chosen } = require("./request.cjs");
const { startCounting } = require("./run.cjs");

module.exports = class Sequencer {
  sort(tests) {
    startCounting(); // in case the tests run in this process
    return chosen(tests, (it) => it.path);
  }
  shard = (tests) => tests;
  allFailedTests = (tests) => tests;
  cacheResults() {}
};
