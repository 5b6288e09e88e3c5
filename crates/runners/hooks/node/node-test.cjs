// node:test. A reporter in NODE_OPTIONS would clash with the command's own, so this listens to what feeds them.
"use strict";

const { resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { hideHooks } = require("./environment.cjs");
const { explain, isWanted, record } = require("./records.cjs");

/**
 * @typedef {object} Report
 * @property {string} name
 * @property {number} nesting
 * @property {string} [file]
 * @property {unknown} [skip]
 * @property {unknown} [todo]
 * @property {{type?: string, error?: Error & {failureType?: string}}} [details]
 */

const isLauncher = process.execArgv.includes("--test") && !process.env.NODE_TEST_CONTEXT;
const isIsolated = !/test-isolation[= ]none/.test(`${process.execArgv.join(" ")} ${process.env.NODE_OPTIONS}`);
const start = process.cwd();
let isAttached = false;

/** In the process that `node --test` starts for one file. */
function startFile() {
  hideHooks();
  if (!isWanted(process.argv[1])) process.exit(0);
}

/** @param {import("node:stream").Readable} stream */
function attach(stream) {
  // Any later stream is from a test that calls `run`.
  if (isAttached) return;
  isAttached = true;
  const observe = isLauncher && isIsolated ? observeFile : observeTest;
  const { emit } = stream;
  stream.emit = /** @type {(type: string, report: Report) => boolean} */ (
    function (type, ...args) {
      if (["test:start", "test:pass", "test:fail"].includes(type)) observe(type, ...args);
      // The first test is queued before any runs. A file is queued under its own name, and needs the hooks.
      if (type === "test:enqueue" && observe === observeTest && !isFile(args[0])) hideHooks();
      return emit.call(stream, type, ...args);
    }
  );
}

/** @param {Report} report */
function isFile({ name, file, nesting }) {
  return nesting === 0 && resolve(start, name) === file;
}

/**
 * A file that reports no tests, because it has only plain assertions or did not load, is reported as one test.
 * @param {string} type
 * @param {Report} report
 */
function observeFile(type, report) {
  if (type === "test:start" || !isFile(report) || !isWanted(report.file)) return;
  record(report.file, [], type === "test:pass" ? "passed" : "failed", explain(report.details?.error));
}

/** @param {string | undefined} file */
function pathOf(file) {
  return file?.startsWith("file:") ? fileURLToPath(file) : file;
}

/** @type {string[]} */
const titles = [];

/**
 * @param {string} type
 * @param {Report} report
 */
function observeTest(type, report) {
  if (isFile(report)) return observeFile(type, report);
  titles.splice(report.nesting, Infinity, report.name);
  if (type === "test:start") return;
  // `report.file` is where `test` was called, which may be a helper.
  const file = process.env.NODE_TEST_CONTEXT ? process.argv[1] : pathOf(report.file ?? process.argv[1]);
  const { type: kind, error } = report.details ?? {};
  const isSkipped = report.skip !== undefined || report.todo !== undefined;
  if (kind === "suite" && (!error || error.failureType === "subtestsFailed")) return;
  record(file, titles, isSkipped ? "skipped" : error ? "failed" : "passed", explain(error?.cause ?? error));
}

module.exports = { attach, startFile };
