// Preloaded into Gemini CLI.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");

// It has no setting against loading each GEMINI.md in the worktree, which an agent could have written, or made a link
// to the login. It finds them with this call, which its file tools do not use.
const { access } = fs.promises;
fs.promises.access = async (name, mode) => {
  if (mode === fs.constants.R_OK && path.basename(String(name)) === "GEMINI.md") {
    throw Object.assign(new Error(`${name} is not loaded`), { code: "ENOENT" });
  }
  return access(name, mode);
};

// This process may read a link in the worktree but not follow it, which Node's own way of resolving one tries to do.
const { native } = fs.realpathSync;
fs.realpathSync = Object.assign((...args) => native(...args), { native });

syncBuiltinESMExports();
