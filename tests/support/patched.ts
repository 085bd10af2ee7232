/** The reference server with a script in front of it, and ways to act on a run's server from outside. */
import { join } from "node:path";
import { procFile, trees } from "../../dist/controller/hosting/processes.js";
import { folder, REFERENCE, write } from "./cli.ts";

/**
 * Gives the server's main file. In `script`, `onPost(handler)` runs before every POST, and takes it over if it gives true.
 * `isRestart` says whether an earlier server has run on the same storage.
 */
export function patchedServer(script) {
  return write(
    join(folder(), "patched.mjs"),
    `import fs from "node:fs";
    import http from "node:http";
    const { emit } = http.Server.prototype;
    const onPost = (handler) => {
      http.Server.prototype.emit = function (name, ...args) {
        const isTaken = name === "request" && args[0].method === "POST" && handler(...args, this);
        return isTaken || emit.call(this, name, ...args);
      };
    };
    const isRestart = fs.existsSync(process.env.HOME + "/started");
    fs.writeFileSync(process.env.HOME + "/started", "");
    ${script};
    await import(${JSON.stringify(REFERENCE)});`,
  );
}

/** One program with its arguments. It names the reference server too, so that a sandbox shows that file. */
export const commandFor = (script) => `REFERENCE='${REFERENCE}' '${process.execPath}' '${patchedServer(script)}'`;

/** The Node processes below `root` whose command line has this text. */
export function nodesBelow(root, text) {
  return trees(({ pid }) => pid === root).filter((pid) => {
    const line = procFile(pid, "cmdline");
    return pid !== root && line.split("\0")[0].endsWith("/node") && line.includes(text);
  });
}
