// Attaches to a test runner when it loads. Every Node.js process loads this, so the rest is required only when needed.
"use strict";

const Module = require("node:module");
const { realpathSync } = require("node:fs");
const { Readable } = require("node:stream");
const { restoreShims } = require("./environment.cjs");

/**
 * What to do with the exports of a runner's module, by its path. The result takes their place.
 * @type {[RegExp, (exports: any) => any][]}
 */
const HOOKS = [
  [/\/@jest\/test-result\/build\/index\.js$/, (exports) => require("./jest.cjs").recordResults(exports)],
  [/\/@jest\/core\/build\/(index|jest)\.js$/, (exports) => require("./jest.cjs").chooseFiles(exports)],
  [/\/jest-config\/build\/index\.js$/, (exports) => require("./jest.cjs").configure(exports)],
  [/\/mocha\/lib\/mocha\.c?js$/, (exports) => require("./mocha.cjs").attach(exports)],
];

/**
 * Calls `observe` with each object whose constructor sets `property`. A wrapper around `require` or around a stream's
 * methods would show in the stack traces that programs print.
 * @param {object} prototype
 * @param {string} property
 * @param {(instance: any) => void} observe
 */
function onConstruction(prototype, property, observe) {
  Object.defineProperty(prototype, property, {
    configurable: true,
    set(value) {
      define(this, property, value);
      observe(this);
    },
  });
}

/**
 * @param {object} object
 * @param {string} property
 * @param {unknown} value
 */
function define(object, property, value) {
  Object.defineProperty(object, property, { value, configurable: true, enumerable: true, writable: true });
}

/** @param {NodeJS.Module} loading */
function watchModule(loading) {
  const hook = HOOKS.find(([path]) => path.test(loading.id))?.[1];
  if (!hook) return;
  Object.defineProperty(loading, "loaded", {
    get: () => false,
    set(isLoaded) {
      define(loading, "loaded", isLoaded);
      loading.exports = hook(loading.exports);
    },
  });
}

function install() {
  restoreShims();
  onConstruction(Module.prototype, "loaded", watchModule);
  onConstruction(Readable.prototype, "_readableState", (stream) => {
    if (stream.constructor?.name === "TestsStream") require("./node-test.cjs").attach(stream);
  });
  if (process.env.NODE_TEST_CONTEXT) require("./node-test.cjs").startFile();
  const program = /\/vitest(\.mjs)?$/.test(process.argv[1] ?? "") ? realpathSync(process.argv[1]) : "";
  if (program.endsWith("/vitest/vitest.mjs")) require("./vitest.cjs").attachBeforeMain(program);
}

if (require("node:worker_threads").isMainThread) install();
