// Mocha takes one reporter, so this listens to the runner beside it.
"use strict";

const { hideHooks } = require("./environment.cjs");
const { explain, isPartial, isWanted, record } = require("./records.cjs");

/**
 * @typedef {import("node:events").EventEmitter} Emitter
 * @typedef {{file?: string, title: string, titlePath?: () => string[]}} Test
 * @typedef {Emitter & {file?: string, suites: Suite[], tests: Test[], bail: (bail: boolean) => void}} Suite
 * @typedef {object} Mocha
 * @property {string[]} files
 * @property {Suite} suite
 * @property {{bail?: boolean, failZero?: boolean, parallel?: boolean}} options
 * @property {(this: Mocha, ...args: unknown[]) => Emitter} run
 * @property {(this: Mocha, ...args: unknown[]) => Promise<void>} [loadFilesAsync]
 */

// Any other run meanwhile was started by a test.
let isRunning = false;

/** @param {{prototype: Mocha}} exports */
function attach(exports) {
  const { run, loadFilesAsync } = exports.prototype;
  exports.prototype.run = function (...args) {
    if (isRunning) return run.apply(this, args);
    isRunning = true;
    hideHooks();
    if (isPartial) narrow(this);
    return listen(run.apply(this, args));
  };
  if (loadFilesAsync) {
    exports.prototype.loadFilesAsync = function (...args) {
      let loading = "";
      this.suite.on("pre-require", (_context, file) => (loading = file));
      return loadFilesAsync.apply(this, args).catch((error) => {
        if (!isRunning) record(loading, [], "failed", explain(error));
        throw error;
      });
    };
  }
  return exports;
}

/** @param {Emitter} runner */
function listen(runner) {
  /** @param {Test} test */
  const titles = (test) => test.titlePath?.() ?? [test.title];
  runner.on("pass", (test) => record(test.file, titles(test), "passed"));
  runner.on("pending", (test) => record(test.file, titles(test), "skipped"));
  runner.on("fail", (test, error) => record(test.file, titles(test), "failed", explain(error)));
  runner.on("end", () => (isRunning = false));
  return runner;
}

/**
 * Every file is loaded all the same, since any of them may set up the others.
 * @param {Mocha} mocha
 */
function narrow(mocha) {
  mocha.options.bail = false;
  mocha.options.failZero = false;
  if (mocha.options.parallel) mocha.files = mocha.files.filter(isWanted);
  prune(mocha.suite);
}

/** @param {Suite} suite */
function prune(suite) {
  suite.bail(false);
  suite.tests = suite.tests.filter((test) => isWanted(test.file));
  suite.suites.forEach(prune);
}

module.exports = { attach };
