// What the hooks are asked to run, and what they saw.
"use strict";

// Tests replace these with mocks, so they are bound before any test runs.
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = require("node:fs");
const { stringify } = JSON;
const { folder } = require("./environment.cjs");

const MAX_MESSAGE = 4000;

/** @type {{partial: boolean, files: string[] | null}} */
const request = JSON.parse(readFileSync(`${folder}/request.json`, "utf8"));
const wanted = request.files && new Set(request.files);
const descriptor = openSync(`${folder}/records/results.jsonl`, "a");

/** @param {string | undefined} file */
function isWanted(file) {
  return !wanted || !file || !existsSync(file) || wanted.has(realpathSync(file));
}

/**
 * Writes at once, since the process may end at any moment.
 * @param {string | undefined} file
 * @param {string[]} titles The groups around the test, and then its own title.
 * @param {"passed" | "skipped" | "failed"} status
 * @param {string} [message]
 */
function record(file, titles, status, message = "") {
  const name = wellFormed(titles.join(" > "));
  writeSync(descriptor, `${stringify({ file, name, status, message: wellFormed(message.slice(0, MAX_MESSAGE)) })}\n`);
}

/** @param {string} text */
function wellFormed(text) {
  return Buffer.from(text).toString();
}

/**
 * A test can throw anything.
 * @param {any} error
 */
function explain(error) {
  const [message, stack] = [error?.message, error?.stack].map((text) => (typeof text === "string" ? text : ""));
  if (typeof error === "string") return error;
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}

module.exports = { explain, isPartial: request.partial, isWanted, record };
