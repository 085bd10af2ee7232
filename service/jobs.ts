/** The service's queue. Each change is on disk before anyone hears of it. */
import { existsSync, readFileSync } from "node:fs";
import * as z from "zod";
import { Blocked, type Cause, orBlock } from "../evidence-schema/blocked.ts";
import { Digest } from "../evidence-schema/digest.ts";
import { Ticket } from "../evidence-schema/ticket.ts";
import { replaceFile } from "../platform/files.ts";
import { isDaily, Job } from "./api/formats.ts";

const MAX_OPEN = 20;
const MAX_ENDED = 100;

const Kept = Job.extend({
  /** The digest of the secret with which a verifier claimed it. */
  claim: Digest.optional(),
  /** Of a prepared candidate, until its job has ended. */
  ticket: Ticket.optional(),
  /** When it is given up, if it is still waiting for a verifier. */
  expires: z.number(),
});
export type Kept = z.infer<typeof Kept>;

const Queue = z.object({ format: z.literal("assay.queue/1"), jobs: z.array(Kept) });

export class Jobs {
  all: readonly Kept[];

  constructor(private readonly path: string) {
    const read = (): Kept[] => Queue.parse(JSON.parse(readFileSync(path, "utf8"))).jobs;
    this.all = existsSync(path) ? orBlock("internal-error", `${path} cannot be read`, read) : [];
  }

  get open(): Kept[] {
    return this.all.filter(({ state }) => state !== "ended");
  }

  /** The day's run has a place of its own, so a full queue cannot keep it out. */
  add(job: Kept): Kept {
    if (this.all.some(({ id }) => id === job.id)) throw new Blocked("request-refused", `${job.id} has been queued.`);
    const rivals = this.open.filter((other) => isDaily(other) === isDaily(job));
    if (rivals.length >= (isDaily(job) ? 1 : MAX_OPEN)) {
      const reason = isDaily(job) ? `The day's run is queued already, as ${rivals[0]?.id}.` : `${MAX_OPEN} jobs wait.`;
      throw new Blocked("queue-full", reason);
    }
    this.save([...this.all, job]);
    return job;
  }

  update({ id }: Job, change: Partial<Kept>): Kept {
    this.save(this.all.map((job) => (job.id === id ? { ...job, ...change } : job)));
    return this.all.find((job) => job.id === id) as Kept;
  }

  end(job: Job, blockers: Cause[], archive: string | null = null): void {
    this.update(job, { state: "ended", blockers, archive, ticket: undefined });
  }

  private save(all: readonly Kept[]): void {
    // The last daily job is how the service knows that the day has had its run.
    const daily = all.findLast(isDaily);
    const forgotten = all.filter((job) => job.state === "ended" && job !== daily).slice(0, -MAX_ENDED);
    const jobs = all.filter((job) => !forgotten.includes(job));
    replaceFile(this.path, JSON.stringify({ format: "assay.queue/1", jobs }));
    this.all = jobs;
  }
}
