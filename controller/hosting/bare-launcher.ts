/** Runs a candidate as a plain process of this user. The candidate gets a clean environment, and no other confinement. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { freePort } from "./free-port.ts";
import type { Exit, Launcher } from "./launcher.ts";
import { killTree, listPids, MARKER, processOf, signal, startedBy, stopAll, trees } from "./processes.ts";

/** `mark` tells the candidate's processes from all others. */
export function bareLauncher(mark: string, storage: string, providerUrl: string): Launcher {
  let leader: number | undefined;
  const pids = (): number[] => (leader ? trees(startedBy(leader, mark)) : []);
  /** For each process of the machine, whether it is the candidate's. So only new processes need a look. */
  let known = new Map<number, boolean>();
  const belongsToCandidate = (pid: number): boolean => {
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
      // In a group of its own, the server does not get the terminal's Ctrl-C. The controller stops recording, then ends it.
      const child = spawn("/bin/sh", ["-c", 'exec "$@"', "sh", ...argv], {
        cwd,
        env: { ...env, [MARKER]: mark },
        detached: true,
        stdio: ["ignore", "pipe", "pipe"],
      });
      leader = child.pid;
      const ended = new Promise<Exit>((resolve) => {
        child.on("exit", (code, signalName) => {
          if (signalName) resolve({ status: 128 + constants.signals[signalName], calledExit: false });
          else resolve({ status: Number(code), calledExit: true });
        });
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
      known = new Map(listPids().map((pid) => [pid, known.get(pid) ?? belongsToCandidate(pid)]));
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
