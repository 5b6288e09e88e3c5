// Loaded into OpenCode. It tells Shipwheel what `opencode run` does not print, and keeps the file tools to their
// folders, since OpenCode's own check follows no link and its process can read its login. It also keeps out the
// worktree's instruction files, which an agent could have written.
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
  const isInside = (real) => folders.some((folder) => `${real}/`.startsWith(`${resolve(folder)}/`));
  const checked = (name) => {
    // Tools differ in whether they take `..` away before the system sees it.
    const readings = [path.resolve(directory, name), path.isAbsolute(name) ? name : `${directory}/${name}`].map(resolve);
    if (!readings.every(isInside)) {
      tell({ type: "shipwheel.refused", tool, name });
      throw new Error(`${name} is outside the worktree`);
    }
    return readings[0];
  };
  for (const match of (args.patchText ?? "").matchAll(PATCHED)) checked(match[1].trim());
  // The tool gets the very path that was checked. Where it can, the system refuses a link that is swapped in later.
  for (const key of ["filePath", "path"]) {
    if (args[key]) args[key] = checked(args[key]);
  }
}

/** `read` appends each AGENTS.md above the file. The file's own lines are numbered, so none of them looks like this. */
function dropInstructions(result) {
  const start = result.output.indexOf("\n</content>\n\n<system-reminder>");
  if (start >= 0) result.output = `${result.output.slice(0, start)}\n</content>`;
}

export const Shipwheel = async ({ directory }) => {
  tell({ type: "shipwheel.loaded" });
  return {
    "tool.execute.before": async ({ tool, callID }, { args }) => {
      tell({ type: "shipwheel.call", tool, callID, args });
      check(tool, args, directory);
    },
    "tool.execute.after": async ({ tool }, result) => {
      if (tool === "read") dropInstructions(result);
    },
    event: async ({ event }) => {
      const status = event.type === "session.status" && event.properties.status;
      if (status?.type === "retry") tell({ type: "shipwheel.retry", message: status.message, delay: status.next - Date.now() });
    },
  };
};
