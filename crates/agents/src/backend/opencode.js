// Loaded into OpenCode. It tells Shipwheel what `opencode run` does not print, and keeps the file tools to their
// folders, since OpenCode's own check follows no link and its process can read its login.
import { lstatSync, readlinkSync } from "node:fs";
import path from "node:path";

const MOST_LINKS = 40;
const PATCHED = /^\s*\*\*\* (?:Add File|Update File|Delete File|Move to):(.*)$/gm;
const { read, write } = JSON.parse(process.env.SHIPWHEEL_FOLDERS);

function tell(event) {
  console.log(JSON.stringify(event));
}

/** Follows links as the system does, also to what is not there yet. */
function resolve(name) {
  let real = "/";
  let links = 0;
  const parts = name.split("/");
  while (parts.length > 0) {
    const next = path.join(real, parts.shift());
    if (!lstatSync(next, { throwIfNoEntry: false })?.isSymbolicLink()) {
      real = next;
    } else if (++links > MOST_LINKS) {
      throw new Error(`${name} has too many links`);
    } else {
      const target = readlinkSync(next);
      real = path.isAbsolute(target) ? "/" : real;
      parts.unshift(...target.split("/"));
    }
  }
  return real;
}

function check(tool, args, directory) {
  const folders = ["read", "grep", "glob"].includes(tool) ? read : ["edit", "write", "apply_patch"].includes(tool) ? write : null;
  if (!folders) return;
  const patched = [...(args.patchText ?? "").matchAll(PATCHED)].map((match) => match[1].trim());
  for (const name of [args.filePath, args.path, ...patched].filter(Boolean)) {
    // Tools differ in whether they take `..` away before the system sees it.
    const readings = [path.resolve(directory, name), path.isAbsolute(name) ? name : `${directory}/${name}`];
    const isInside = (real) => folders.some((folder) => `${real}/`.startsWith(`${resolve(folder)}/`));
    if (!readings.map(resolve).every(isInside)) {
      tell({ type: "shipwheel.refused", tool, name });
      throw new Error(`${name} is outside the worktree`);
    }
  }
}

export const Shipwheel = async ({ directory }) => {
  tell({ type: "shipwheel.loaded" });
  return {
    "tool.execute.before": async ({ tool, callID }, { args }) => {
      tell({ type: "shipwheel.call", tool, callID, args });
      check(tool, args, directory);
    },
    event: async ({ event }) => {
      const status = event.type === "session.status" && event.properties.status;
      if (status?.type === "retry") tell({ type: "shipwheel.retry", message: status.message, delay: status.next - Date.now() });
    },
  };
};
