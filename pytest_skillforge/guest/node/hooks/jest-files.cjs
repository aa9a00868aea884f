// Jest's `testSequencer`, which chooses among the files that the project's configuration finds.
"use strict";

const { chosen } = require("./request.cjs");

module.exports = class Sequencer {
  sort = (tests) => chosen(tests, (it) => it.path);
  shard = (tests) => tests;
  allFailedTests = (tests) => tests;
  cacheResults() {}
};
