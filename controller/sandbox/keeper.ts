/**
 * A shell gives the status 143 both for `exit(143)`, which is a crash, and for SIGTERM, which is not. So a server's
 * parent is a second shell, the keeper, which is stopped. A stopped parent does not collect its child. So a server that has
 * ended stays in /proc, which shows how it ended.
 */
import { setTimeout } from "node:timers/promises";
import type { Exit } from "../hosting/launcher.ts";
import { allProcesses, type Process, signal, startOf, stateOf, waitStatusOf } from "../hosting/processes.ts";
import { INTERVAL_MS } from "../watch.ts";

/** In the parentheses, `$$` is still the keeper. What the keeper itself says is no part of the server's log. */
const SCRIPT = 'exec 2>/dev/null; (exec 2>&1; kill -STOP $$; exec "$@"); exit $?';

export interface KeptProgram {
  /** Undefined if the program ended before it was found. */
  readonly pid: number | undefined;
  readonly ended: Promise<Exit>;
}

export function underKeeper(shell: string, argv: readonly string[]): string[] {
  return [shell, "-c", SCRIPT, "sh", ...argv];
}

/** The first process also adopts the program's daemons, which are younger than the keeper. */
function eldestChildOf(firstPid: number): Process | undefined {
  const living = allProcesses().filter(({ parent, state }) => parent === firstPid && state !== undefined);
  return living.sort((a, b) => Number(startOf(a.pid)) - Number(startOf(b.pid)))[0];
}

/** `firstPid` is the sandbox's first process, whose child the keeper is. `status` is the keeper's. */
export async function followKeptProgram(firstPid: number, status: Promise<number>): Promise<KeptProgram> {
  let isOver = false;
  const plainExit = status.then((value): Exit => {
    isOver = true;
    return { status: value, calledExit: false };
  });

  async function awaitExit(pid: number, keeper: number): Promise<Exit> {
    while (!isOver && stateOf(pid) !== undefined) await setTimeout(INTERVAL_MS, undefined, { ref: false });
    if (isOver) return plainExit;
    const waitStatus = waitStatusOf(pid);
    signal(keeper, "SIGCONT");
    const value = await status;
    // wait(2) gives an exit's status in its second byte, and a signal in its first.
    return { status: value, calledExit: waitStatus === value * 256 };
  }

  while (!isOver) {
    const keeper = eldestChildOf(firstPid);
    if (keeper) {
      const program = allProcesses().find(({ parent }) => parent === keeper.pid);
      if (program) return { pid: program.pid, ended: awaitExit(program.pid, keeper.pid) };
      // A keeper that is stopped and has no child collected the program just before it stopped.
      if (keeper.state === "T") signal(keeper.pid, "SIGCONT");
    }
    await setTimeout(5);
  }
  return { pid: undefined, ended: plainExit };
}
