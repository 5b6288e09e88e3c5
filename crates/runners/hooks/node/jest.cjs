// Jest. A reporter of ours would take the place of the default ones, so this listens where Jest adds up its results.
"use strict";

const { hideHooks } = require("./environment.cjs");
const { explain, isPartial, isWanted, record } = require("./records.cjs");

/**
 * @typedef {{ancestorTitles: string[], title: string, status: string, failing?: boolean, failureMessages: string[]}} Test
 * @typedef {{testFilePath: string, testResults: Test[], testExecError?: Error, failureMessage?: string}} TestFile
 */

/**
 * The chosen files that have no result yet.
 * @type {Set<string>}
 */
const unfinished = new Set();

/**
 * Jest's exports cannot be assigned to.
 * @param {object} exports
 * @param {object} replacements
 */
function replacing(exports, replacements) {
  const properties = { ...Object.getOwnPropertyDescriptors(exports), ...Object.getOwnPropertyDescriptors(replacements) };
  return Object.defineProperties({}, properties);
}

/** @param {{addResult: (total: unknown, file: TestFile) => void}} exports */
function recordResults(exports) {
  /** @type {typeof exports.addResult} */
  const addResult = (total, file) => {
    recordFile(file);
    return exports.addResult(total, file);
  };
  return replacing(exports, { addResult });
}

/** @param {TestFile} file */
function recordFile({ testFilePath, testResults, testExecError, failureMessage }) {
  unfinished.delete(testFilePath);
  if (testExecError) record(testFilePath, [], "failed", explain(testExecError) || failureMessage);
  for (const test of testResults) {
    const isPass = test.status === "passed" && !test.failing;
    const status = test.status === "failed" ? "failed" : isPass ? "passed" : "skipped";
    record(testFilePath, [...test.ancestorTitles, test.title], status, test.failureMessages?.join("\n"));
  }
}

/** @param {{SearchSource: {prototype: {getTestPaths: (...args: unknown[]) => Promise<{tests: {path: string}[]}>}}}} exports */
function chooseFiles(exports) {
  const { prototype } = exports.SearchSource;
  const { getTestPaths } = prototype;
  // Without a result, a test that calls `process.exit` looks like a command that never came to its tests.
  process.on("exit", (code) => {
    if (code) unfinished.forEach((file) => record(file, [], "failed", `Jest exited with ${code} before it finished.`));
  });
  prototype.getTestPaths = async function (...args) {
    // The workers need no hooks.
    hideHooks();
    const found = await getTestPaths.apply(this, args);
    const tests = found.tests.filter((test) => isWanted(test.path));
    if (isPartial) tests.forEach((test) => unfinished.add(test.path));
    return { ...found, tests };
  };
  return exports;
}

/** @param {{readConfigs: (...args: unknown[]) => Promise<{globalConfig: object}>}} exports */
function configure(exports) {
  if (!isPartial) return exports;
  /** @type {typeof exports.readConfigs} */
  const readConfigs = async (...args) => {
    const configs = await exports.readConfigs(...args);
    // Part of a suite may be no test at all. Its coverage would be too low, and takes long to measure.
    const globalConfig = { ...configs.globalConfig, bail: 0, passWithNoTests: true, collectCoverage: false };
    return { ...configs, globalConfig };
  };
  return replacing(exports, { readConfigs });
}

module.exports = { chooseFiles, configure, recordResults };
