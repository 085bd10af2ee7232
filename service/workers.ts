/** Gives each task to a new worker process. One task goes on at a time, since runs that share a machine miss deadlines. */
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Builds } from "../controller/candidate/builds.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";
import { built, cache } from "../platform/places.ts";
import type { Task, WorkerMessage } from "./worker.ts";

/** Enough for the released clients, and the last few candidates. */
export const BUILDS_KEPT = 8;

export interface WaitingRun {
  readonly id: string;
  /** Its `gateway` is the worker's own address, on this machine. */
  readonly ticket: Ticket;
}

export class Workers {
  private worker: ChildProcess | undefined;
  private waiting: WaitingRun | undefined;

  constructor(private readonly say: (text: string) => void) {}

  /** The run whose verifier has yet to connect. */
  get waitingRun(): WaitingRun | undefined {
    return this.waiting;
  }

  markTicketUsed(): void {
    this.waiting = undefined;
  }

  /** Gives why the task was blocked, if it was. A ticket that is still unused after `ticketSeconds` ends its run. */
  async perform(task: Task, ticketSeconds: number): Promise<Cause[]> {
    // The cache is the service's own, so pruning it cannot take a build away from a run of the command line.
    const ownCache = join(cache(), "service");
    const worker = fork(built("programs/commands/worker.js"), {
      env: { ...process.env, ASSAY_CACHE: ownCache },
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      detached: true,
    });
    this.worker = worker;
    let blockers: Cause[] | undefined;
    let ticketTimer: NodeJS.Timeout | undefined;
    worker.on("message", (message: WorkerMessage) => {
      if ("say" in message) this.say(`${task.id}  ${message.say}`);
      if ("blockers" in message) blockers = message.blockers;
      if ("ticket" in message) {
        this.waiting = { id: task.id, ticket: message.ticket };
        ticketTimer = setTimeout(() => this.stopIfStillWaiting(ticketSeconds), ticketSeconds * 1000);
      }
    });
    // A message that cannot be sent needs no handling: the worker has ended, and `close` follows.
    worker.send(task, () => {});

    const [status, signal] = await once(worker, "close");
    clearTimeout(ticketTimer);
    this.worker = undefined;
    this.waiting = undefined;
    if (!blockers) return [{ code: "internal-error", reason: `The controller's process ended (${signal ?? status}).` }];
    await new Builds(ownCache).prune(BUILDS_KEPT);
    return blockers;
  }

  /** Ends the task that is under way, as blocked by `cause`. */
  stop(cause: Cause): void {
    this.worker?.send(cause, () => {});
  }

  private stopIfStillWaiting(seconds: number): void {
    const reason = `The verifier that claimed the run did not use its ticket in ${seconds} s.`;
    if (this.waiting) this.stop({ code: "verifier-lost", reason });
  }
}
