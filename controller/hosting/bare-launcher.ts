/** Runs a candidate as a plain process of this user. It gets a clean environment, and nothing else confines it. */
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { constants } from "node:os";
import { listen } from "../../platform/address.ts";
import type { Exit, Launcher } from "./launcher.ts";
import { killTree, listPids, MARKER, processOf, signal, startedBy, stopAll, trees } from "./processes.ts";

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
export function bareLauncher(mark: string, storage: string, providerUrl: string): Launcher {
  let leader: number | undefined;
  const pids = (): number[] => (leader ? trees(startedBy(leader, mark)) : []);
  /** For each process of the machine, whether it is the candidate's. So only new processes need a look. */
  let known = new Map<number, boolean>();
  const isCandidates = (pid: number): boolean => {
    const found = processOf(pid);
    return found !== undefined && leader !== undefined && startedBy(leader, mark)(found);
  };
  return {
    sharesNetwork: true,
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
      leader = child.pid;
      const ended = new Promise<Exit>((resolve) => {
        child.on("exit", (code, name) =>
          resolve({ status: name ? 128 + constants.signals[name] : Number(code), calledExit: name === null }),
        );
      });
      // A child that could not be spawned may have no streams.
      await once(child, "spawn");
      child.stdout.on("data", output);
      child.stderr.on("data", output);
      return { endpoint: { url: `http://127.0.0.1:${port}` }, pid: child.pid, ended };
    },
    processes: () => pids().flatMap((pid) => processOf(pid) ?? []),
    folders() {
      if (!leader) return [];
      known = new Map(listPids().map((pid) => [pid, known.get(pid) ?? isCandidates(pid)]));
      return [...known.keys()].filter((pid) => known.get(pid)).map((pid) => `/proc/${pid}`);
    },
    stop() {
      if (leader) signal(-leader, "SIGSTOP");
      stopAll(pids);
    },
    async kill() {
      if (leader) await killTree(leader, mark);
      leader = undefined;
    },
  };
}
