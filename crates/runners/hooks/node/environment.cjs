// The variables that lead a process to the hooks.
"use strict";

const folder = require("node:path").dirname(__dirname);

/** A shim takes its folder off PATH to find the real program. */
function restoreShims() {
  if (process.env.PATH) process.env.PATH = process.env.PATH.split(`${folder}/no-shims`).join(`${folder}/shims`);
}

/** Gives tests the user's own environment, so that a runner which they start is left alone. */
function hideHooks() {
  for (const [name, ours, separator] of [
    ["PATH", `${folder}/shims`, ":"],
    ["PYTHONPATH", `${folder}/python`, ":"],
    ["SHIPWHEEL_PYTHON_HOOKS", `${folder}/python`, ":"],
    ["NODE_OPTIONS", `--require "${folder}/node/preload.cjs"`, " "],
  ]) {
    const value = process.env[name] ?? "";
    if (value === ours) {
      delete process.env[name];
    } else if (value.includes(ours)) {
      const withoutLeading = value.split(ours + separator).join("");
      process.env[name] = withoutLeading.split(separator + ours).join("");
    }
  }
}

module.exports = { folder, hideHooks, restoreShims };
