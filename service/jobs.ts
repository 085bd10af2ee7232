/** The service's queue. Each change is on disk before any caller hears of it. */
import { existsSync, readFileSync, renameSync } from "node:fs";
import * as z from "zod";
import { Blocked, type Cause, messageOf } from "../evidence-schema/blocked.ts";
import { Digest } from "../evidence-schema/digest.ts";
import { Ticket } from "../evidence-schema/ticket.ts";
import { replaceFile } from "../platform/files.ts";
import { newRunId } from "../tools/run/plan.ts";
import { isDaily, Job } from "./api/formats.ts";

const MAX_OPEN = 20;
const MAX_ENDED = 100;
const WAIT_FOR_A_CLAIM_MS = 86_400_000;

const StoredJob = Job.extend({
  /** The digest of the secret with which a verifier claimed the job. */
  claim: Digest.optional(),
  /** The ticket of a prepared candidate, until the job has ended. */
  ticket: Ticket.optional(),
  /** When the job is given up, if it is still waiting for a verifier. */
  expires: z.number(),
});
export type StoredJob = z.infer<typeof StoredJob>;

export type NewJob = Pick<StoredJob, "candidate" | "here"> &
  Partial<Pick<StoredJob, "id" | "only" | "gate" | "state" | "ticket">>;

const Queue = z.object({ format: z.literal("assay.queue/1"), jobs: z.array(StoredJob) });

/** A job as a caller may see it. The claim and the ticket are secret, and parsing drops them. */
export function withoutSecrets(job: StoredJob): Job {
  return Job.parse(job);
}

/** The log has the results, and the gate finds its jobs again. So a damaged queue costs only an operator's open jobs. */
function readJobs(path: string, say: (text: string) => void): StoredJob[] {
  if (!existsSync(path)) return [];
  const text = readFileSync(path, "utf8");
  try {
    return Queue.parse(JSON.parse(text)).jobs;
  } catch (error) {
    const aside = `${path}.damaged-${Date.now()}`;
    renameSync(path, aside);
    say(`The queue starts empty, since its file is damaged (${messageOf(error)}). That file is kept as ${aside}`);
    return [];
  }
}

export class Jobs {
  private stored: readonly StoredJob[];

  constructor(
    private readonly path: string,
    say: (text: string) => void,
  ) {
    this.stored = readJobs(path, say);
  }

  /** Oldest first. Each change makes a new array. */
  get all(): readonly StoredJob[] {
    return this.stored;
  }

  get open(): StoredJob[] {
    return this.stored.filter(({ state }) => state !== "ended");
  }

  add(given: NewJob): StoredJob {
    const job: StoredJob = {
      id: newRunId(),
      queuedAt: new Date().toISOString(),
      expires: Date.now() + WAIT_FOR_A_CLAIM_MS,
      only: [],
      blockers: [],
      archive: null,
      state: "queued",
      ...given,
    };
    if (this.stored.some(({ id }) => id === job.id)) throw new Blocked("request-refused", `${job.id} has been queued.`);
    this.checkRoomFor(job);
    this.save([...this.stored, job]);
    return job;
  }

  update({ id }: Job, change: Partial<StoredJob>): void {
    this.save(this.stored.map((job) => (job.id === id ? { ...job, ...change } : job)));
  }

  end(job: Job, blockers: Cause[], archive: string | null = null): void {
    this.update(job, { state: "ended", blockers, archive, ticket: undefined });
  }

  /** The daily run has a place of its own, so a full queue cannot keep it out. */
  private checkRoomFor(job: Job): void {
    if (isDaily(job)) {
      const daily = this.open.find(isDaily);
      if (daily) throw new Blocked("queue-full", `The day's run is queued already, as ${daily.id}.`);
      return;
    }
    // The gate adds a job only for an idle worker, so that job takes no place in the queue.
    const takesPlace = ({ gate, state }: Job): boolean => !gate || state !== "running";
    const others = this.open.filter((other) => !isDaily(other) && takesPlace(other));
    if (takesPlace(job) && others.length >= MAX_OPEN) throw new Blocked("queue-full", `${MAX_OPEN} jobs wait.`);
  }

  private save(all: readonly StoredJob[]): void {
    // The last daily job is how the service knows that the day has had its run.
    const lastDaily = all.findLast(isDaily);
    const forgotten = all.filter((job) => job.state === "ended" && job !== lastDaily).slice(0, -MAX_ENDED);
    const jobs = all.filter((job) => !forgotten.includes(job));
    replaceFile(this.path, JSON.stringify({ format: "assay.queue/1", jobs }));
    this.stored = jobs;
  }
}
