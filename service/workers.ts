/** Does one task at a time, since runs that share a machine would eat each other's deadlines. */
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Builds } from "../controller/candidate/builds.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";
import { built, cache } from "../platform/places.ts";
import type { Report, Task } from "./worker.ts";

/** The released clients, and the last few candidates. */
export const BUILDS_KEPT = 8;

export class Lane {
  /** The run that waits for its verifier. The ticket names the gateway's own, local address. */
  offer: { readonly id: string; readonly ticket: Ticket } | undefined;
  private worker: ChildProcess | undefined;

  constructor(private readonly say: (text: string) => void) {}

  /** Gives why the task was blocked. A ticket that nobody has used after `patience` seconds ends its run. */
  async perform(task: Task, patience: number): Promise<Cause[]> {
    // The cache is the service's own, so pruning it cannot take a build from under another run.
    const ownCache = join(cache(), "service");
    const env = { ...process.env, ASSAY_CACHE: ownCache };
    const stdio: ("ignore" | "ipc")[] = ["ignore", "ignore", "ignore", "ipc"];
    const worker = fork(built("programs/commands/worker.js"), { env, stdio, detached: true });
    this.worker = worker;
    let blockers: Cause[] | undefined;
    let timer: NodeJS.Timeout | undefined;
    worker.on("message", (report: Report) => {
      if ("say" in report) this.say(`${task.id}  ${report.say}`);
      else if ("blockers" in report) ({ blockers } = report);
      else {
        this.offer = { id: task.id, ticket: report.ticket };
        const reason = `The verifier that claimed the run did not use its ticket in ${patience} s.`;
        timer = setTimeout(() => this.offer && this.stop({ code: "verifier-lost", reason }), patience * 1000);
      }
    });
    worker.send(task, () => {});
    const [status, signal] = await once(worker, "close");
    clearTimeout(timer);
    [this.worker, this.offer] = [undefined, undefined];
    if (blockers) await new Builds(ownCache).prune(BUILDS_KEPT);
    return blockers ?? [{ code: "internal-error", reason: `The controller's process ended (${signal ?? status}).` }];
  }

  stop(cause: Cause): void {
    this.worker?.send(cause, () => {});
  }
}
