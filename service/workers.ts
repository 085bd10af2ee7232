/** The service's workers. Each does one task at a time, and gives each run or build to a new process. */
import { fork } from "node:child_process";
import { join } from "node:path";
import { Builds } from "../controller/candidate/builds.ts";
import { type Cause, causeOf, messageOf } from "../evidence-schema/blocked.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";
import { built, cache } from "../platform/places.ts";
import type { Settings } from "./settings.ts";
import type { Task, WorkerMessage } from "./worker.ts";

interface Busy {
  readonly since: number;
  readonly done: Promise<void>;
  /** Why the task must stop, once someone has said so. */
  stoppedBy?: Cause;
  /** Tells the task's process, while there is one. */
  tell?: ((cause: Cause) => void) | undefined;
  /** Until the verifier has connected. Its `gateway` is the process's own address, on this machine. */
  ticket?: Ticket | undefined;
}

/** The cache is the service's own, so pruning it cannot take a build away from a run of the command line. */
function ownCache(): string {
  return join(cache(), "service");
}

export class Workers {
  /** By the id of the job, or of the build. */
  private readonly busy = new Map<string, Busy>();

  constructor(private readonly settings: Pick<Settings, "workers" | "builds" | "say">) {}

  get idle(): number {
    return this.settings.workers - this.busy.size;
  }

  /** Whether a worker will soon be idle, since its task has been told to stop. */
  get isOneStopping(): boolean {
    return [...this.busy.values()].some(({ stoppedBy }) => stoppedBy !== undefined);
  }

  has(id: string): boolean {
    return this.busy.has(id);
  }

  /** The worker is busy from this moment, so that a `stop` cannot come too early to be heard. */
  start(id: string, work: () => Promise<void>): void {
    const done = Promise.resolve()
      .then(work)
      .catch((error: unknown) => this.settings.say(`${id}  ${messageOf(error)}`))
      .finally(() => this.busy.delete(id));
    this.busy.set(id, { since: Date.now(), done });
  }

  /** Ends the task with this id, as blocked by `cause`. */
  stop(id: string, cause: Cause): void {
    const busy = this.busy.get(id);
    if (!busy || busy.stoppedBy) return;
    busy.stoppedBy = cause;
    busy.tell?.(cause);
  }

  /** Resolves when every run has been sealed. */
  async stopAll(cause: Cause): Promise<void> {
    for (const id of this.busy.keys()) this.stop(id, cause);
    await Promise.all([...this.busy.values()].map(({ done }) => done));
  }

  /** The runs whose verifier has yet to connect. */
  get waitingRuns(): { id: string; ticket: Ticket }[] {
    return [...this.busy].flatMap(([id, { ticket }]) => (ticket ? { id, ticket } : []));
  }

  markTicketUsed(id: string): void {
    const busy = this.busy.get(id);
    if (busy) busy.ticket = undefined;
  }

  /**
   * For the work that was started as `id`. Gives why the task was blocked, if it was.
   * A ticket that is still unused after `ticketSeconds` ends its run.
   */
  async perform(id: string, task: Task, ticketSeconds: number): Promise<Cause[]> {
    const busy = this.busy.get(id);
    if (!busy) throw new Error(`No worker has been started for ${id}.`);
    if (busy.stoppedBy) return [busy.stoppedBy];
    const worker = fork(built("programs/commands/worker.js"), {
      env: { ...process.env, ASSAY_CACHE: ownCache() },
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      detached: true,
    });
    const ended = new Promise<Cause>((resolve) => {
      worker.on("error", (error) => resolve(causeOf(error)));
      worker.on("close", (status, signal) => {
        resolve({ code: "internal-error", reason: `The controller's process ended (${signal ?? status}).` });
      });
    });
    let blockers: Cause[] | undefined;
    let ticketTimer: NodeJS.Timeout | undefined;
    worker.on("message", (message: WorkerMessage) => {
      if ("say" in message) this.settings.say(`${task.id}  ${message.say}`);
      if ("blockers" in message) blockers = message.blockers;
      if ("ticket" in message) {
        busy.ticket = message.ticket;
        ticketTimer = setTimeout(() => this.stopIfStillWaiting(id, ticketSeconds), ticketSeconds * 1000);
      }
    });
    // A message that cannot be sent needs no handling: the process has ended, and `close` follows.
    busy.tell = (cause) => worker.send(cause, () => {});
    if (worker.connected) worker.send(task, () => {});

    const end = await ended;
    clearTimeout(ticketTimer);
    busy.tell = undefined;
    busy.ticket = undefined;
    if (!blockers) return [end];
    const othersSince = [...this.busy.values()].filter((each) => each !== busy).map(({ since }) => since);
    await new Builds(ownCache()).prune(this.settings.builds, Math.min(Date.now(), ...othersSince));
    return blockers;
  }

  private stopIfStillWaiting(id: string, seconds: number): void {
    const reason = `The verifier that claimed the run did not use its ticket in ${seconds} s.`;
    if (this.busy.get(id)?.ticket) this.stop(id, { code: "verifier-lost", reason });
  }
}
