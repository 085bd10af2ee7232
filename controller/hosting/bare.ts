/** Runs a candidate as a plain process of this user. It gets a clean environment, and nothing else confines it. */
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { constants } from "node:os";
import { listen } from "../../evidence-schema/address.ts";
import type { Enclosure } from "./enclosure.ts";
import { killTree, MARKER, signal, stopAll, treeOf } from "./processes.ts";

/** A server binds its port only seconds after it got it, so another lane must not get the same one meanwhile. */
let lastPort = randomInt(20_000, 32_768);

/** Below the range from which the kernel picks ports, so that no connection takes it while the server starts. */
export async function freePort(): Promise<number> {
  for (let tries = 1; ; tries += 1) {
    lastPort = 20_000 + ((lastPort - 20_000 + randomInt(1, 100)) % 12_768);
    const [port, server] = [lastPort, createServer()];
    try {
      await listen(server, { host: "127.0.0.1", port });
      await once(server.close(), "close");
      return port;
    } catch (error) {
      if (tries === 20) throw error;
    }
  }
}

/** `mark` tells its processes from all others. */
export function bare(mark: string, storage: string, providerUrl: string): Enclosure {
  let leader: number | undefined;
  return {
    storage,
    providerUrl,
    providerRoute: { url: providerUrl },
    async start(program, output) {
      const port = await freePort();
      const { argv, env, cwd = storage } = program(port);
      // In a group of its own, it does not get the terminal's Ctrl-C: the controller ends it, after it has stopped recording.
      const child = spawn("/bin/sh", ["-c", 'exec "$@"', "sh", ...argv], {
        cwd,
        env: { ...env, [MARKER]: mark },
        detached: true,
        stdio: ["ignore", "pipe", "pipe"],
      });
      child.stdout.on("data", output);
      child.stderr.on("data", output);
      const status = new Promise<number>((resolve) => {
        child.on("exit", (code, name) => resolve(name ? 128 + constants.signals[name] : Number(code)));
      });
      await once(child, "spawn");
      leader = child.pid;
      return { endpoint: { url: `http://127.0.0.1:${port}` }, status };
    },
    stop() {
      const group = leader;
      if (!group) return;
      signal(-group, "SIGSTOP");
      stopAll(() => treeOf(group, mark));
    },
    async kill() {
      const group = leader;
      leader = undefined;
      if (group) await killTree(group, mark);
    },
  };
}
