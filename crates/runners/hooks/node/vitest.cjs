// Vitest. A reporter on its command line would take the place of the configured ones, so ours joins them later.
"use strict";

const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { hideHooks } = require("./environment.cjs");
const { explain, isPartial, isWanted, record } = require("./records.cjs");

/**
 * @typedef {{name: string, mode: string, fails?: boolean, tasks?: Task[], result?: {state: string, errors?: Error[]}}} Task
 * @typedef {Task & {filepath: string}} TestFile
 * @typedef {{bail?: number, passWithNoTests?: boolean}} Config
 * @typedef {{reporters: object[], config: Config, projects?: {config: Config}[]}} Vitest
 */

const reporter = {
  /** @param {{task: TestFile}} testModule */
  onTestModuleEnd: ({ task }) => recordTask(task.filepath, task, []),
  /**
   * For versions before 3.
   * @param {TestFile[]} files
   */
  onFinished: (files = []) => files.forEach((file) => recordTask(file.filepath, file, [])),
};

/**
 * @param {string} file
 * @param {Task} task
 * @param {string[]} titles
 */
function recordTask(file, task, titles) {
  const state = task.result?.state ?? task.mode;
  const message = task.result?.errors?.map(explain).join("\n");
  if (state === "fail" && (message || !task.tasks)) record(file, titles, "failed", message);
  if (task.tasks) {
    task.tasks.forEach((inner) => recordTask(file, inner, [...titles, inner.name]));
  } else if (["pass", "skip", "todo"].includes(state)) {
    record(file, titles, state === "pass" && !task.fails ? "passed" : "skipped");
  }
}

/** @param {Vitest} vitest */
function join(vitest) {
  if (!vitest.reporters.includes(reporter)) vitest.reporters.push(reporter);
  if (!isPartial) return;
  for (const { config } of [vitest, ...(vitest.projects ?? [])]) {
    config.bail = 0;
    config.passWithNoTests = true;
  }
}

/**
 * Vitest does not export its own class, but hands itself to its sequencer and its reporters.
 * @param {Record<string, any>} exports
 */
function attach(exports) {
  const { sort } = exports.BaseSequencer.prototype;
  /** @param {any[]} files */
  exports.BaseSequencer.prototype.sort = function (files) {
    join(this.ctx);
    const wanted = files.filter((file) => isWanted(file.moduleId ?? file[1]));
    return sort.call(this, wanted);
  };
  for (const { prototype } of Object.values(exports.ReportersMap)) {
    const { onInit } = prototype;
    /** @param {Vitest} vitest */
    prototype.onInit = function (vitest) {
      join(vitest);
      return onInit?.call(this, vitest);
    };
  }
}

/**
 * Vitest is an ES module, which cannot be required.
 * @param {string} program
 */
function attachBeforeMain(program) {
  hideHooks();
  const { runMain } = Module;
  /** @param {string} name */
  const load = (name) => import(new URL(`dist/${name}.js`, pathToFileURL(program)).href);
  Module.runMain = async (...args) => {
    try {
      const exports = await load("node");
      // Before version 4, the reporters are a module of their own.
      attach(exports.ReportersMap ? exports : { ...exports, ...(await load("reporters")) });
    } catch {
      // A version that is laid out otherwise reports no tests, and still runs them.
    }
    runMain(...args);
  };
}

module.exports = { attachBeforeMain };
