/** The controller as a service: what runs next, and how each job ends. */
import type { KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { CandidateSpec } from "../../controller/plan.ts";
import { recover } from "../../controller/state/lease.ts";
import { RunFolder } from "../../controller/state/run-folder.ts";
import { type Cause, causeOf, messageOf } from "../../evidence-schema/blocked.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { nameOfDay, slotAt } from "../../evidence-schema/day.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { HeldApproval } from "../../evidence-schema/held-approval.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import { isDaily, Job, type Status } from "../../evidence-schema/service.ts";
import { keyFiles, readPrivateKey } from "../inputs.ts";
import type { HomeRecords } from "../records.ts";
import { newRunId } from "../run.ts";
import { resolveFollowed } from "./follow.ts";
import { Jobs, type Kept } from "./jobs.ts";
import { Lane } from "./lane.ts";
import type { Task } from "./worker.ts";

export interface Settings {
  readonly location: string;
  readonly follow: string;
  /** Whether it runs the verifier itself, and so begins the day's run itself. */
  readonly here: boolean;
  readonly pollSeconds: number;
  readonly owners: readonly KeyObject[];
  /** The folder of the roles' keys and the tokens. */
  readonly keys: string;
  readonly publicUrl: string;
  readonly records: HomeRecords;
  readonly approval: HeldApproval;
  say(text: string): void;
}

const TICK_MS = 200;
const WAIT_FOR_A_CLAIM_MS = 86_400_000;

export class Service {
  readonly jobs: Jobs;
  readonly lane: Lane;
  publisher: Status["publisher"] = null;
  private ahead: Status["ahead"] = null;
  private nextLook = 0;

  constructor(readonly settings: Settings) {
    this.jobs = new Jobs(join(settings.records.address, "service", "queue.json"));
    this.lane = new Lane(settings.say);
  }

  get deadlines(): Configuration["deadlines"] {
    return Configuration.parse(this.settings.approval.current.predicate.settings).deadlines;
  }

  async status(): Promise<Status> {
    const { records, follow: follows, here, publicUrl } = this.settings;
    const { ahead, publisher } = this;
    const own = { follows, ahead, here, gateway: `${publicUrl}/gateway`, publisher };
    const holdings = await records.holdings();
    return { format: "assay.status/1", ...holdings, jobs: this.jobs.all.map((job) => Job.parse(job)), ...own };
  }

  add(job: Pick<Kept, "candidate"> & Partial<Kept>): Kept {
    const times = { queuedAt: new Date().toISOString(), expires: Date.now() + WAIT_FOR_A_CLAIM_MS };
    const defaults = { id: newRunId(), ...times, only: [], here: this.settings.here, blockers: [], archive: null };
    return this.jobs.add({ ...defaults, state: "queued", ...job });
  }

  /** Until `stop`. A step that fails, as on a full disk, is tried again. */
  async work(stop: AbortSignal): Promise<void> {
    stop.addEventListener("abort", () => this.lane.stop({ code: "interrupted", reason: "The service was stopped." }));
    while (!stop.aborted) {
      const pause = await this.step().then(
        () => TICK_MS,
        (error: unknown) => {
          this.settings.say(`The queue is held up: ${messageOf(error)}`);
          return 10_000;
        },
      );
      await setTimeout(pause, undefined, { signal: stop }).catch(() => {});
    }
  }

  private async step(): Promise<void> {
    if (!(await this.tidy())) return;
    this.beginDay();
    const own = this.jobs.open.filter(({ candidate }) => candidate.kind !== "prepared");
    const ready = own.filter(({ here, state }) => here || state === "claimed");
    const [next, unbuilt] = [ready.find(isDaily) ?? ready[0], own.find(({ state }) => state === "queued")];
    if (next) await this.run(next);
    else if (unbuilt) await this.build(unbuilt);
    else if (Date.now() >= this.nextLook) await this.lookAhead();
  }

  /** Ends the jobs that nobody will finish. False while the run of an earlier service is still being sealed. */
  private async tidy(): Promise<boolean> {
    const { records, keys, say } = this.settings;
    for (const job of this.jobs.open) {
      const lost = job.state === "running" && job.candidate.kind !== "prepared";
      if (lost) {
        await recover(records.address, await readPrivateKey(keyFiles(keys, "controller").secret), say);
        if (existsSync(new RunFolder(records.address, job.id).lease)) return false;
        await this.end(job, [{ code: "interrupted", reason: "The service died during the run." }]);
      } else if (Date.now() > job.expires && !job.here) {
        await this.end(job, [{ code: "verifier-lost", reason: "No verifier saw it through in time." }]);
      }
    }
    return true;
  }

  private beginDay(): void {
    const slot = slotAt(Date.now());
    const begun = (job: Job): boolean => isDaily(job) && (job.state !== "ended" || Date.parse(job.queuedAt) >= slot);
    if (!this.settings.here || this.jobs.all.some(begun)) return;
    this.settings.say(`${this.add({ candidate: { kind: "followed" } }).id}  The run for ${nameOfDay(slot)}`);
  }

  private async run(job: Kept): Promise<void> {
    this.jobs.update(job, { state: "running" });
    const blockers = await this.perform(job.here ? "run here" : "run for a claim", job);
    // A lease that is left is a crash, which `tidy` clears up and logs.
    if (!existsSync(new RunFolder(this.settings.records.address, job.id).lease)) await this.end(job, blockers);
  }

  /** One that does not build waits all the same: its run then says why, with evidence. */
  private async build(job: Kept): Promise<void> {
    await this.perform("build", { ...job, id: newRunId() });
    const unclaimed = this.jobs.open.some(({ id, state }) => id === job.id && state === "queued");
    if (unclaimed) this.jobs.update(job, { state: "waiting" });
  }

  private async lookAhead(): Promise<void> {
    const { location, follow, pollSeconds, say } = this.settings;
    try {
      const { commit } = await resolveFollowed(location, follow);
      const settled = this.ahead?.commit === commit && this.ahead.blockers.every(({ code }) => code === "build-failed");
      if (settled) return;
      const job = { id: newRunId(), candidate: { kind: "commit" as const, ref: commit }, only: [] };
      this.ahead = { commit, blockers: await this.perform("build", job) };
      say(`${commit} ${this.ahead.blockers[0] ? `is not built: ${this.ahead.blockers[0].reason}` : "is built"}`);
    } catch (error) {
      if (this.ahead?.commit !== null) say(messageOf(error));
      this.ahead = { commit: null, blockers: [causeOf(error)] };
    } finally {
      this.nextLook = Date.now() + pollSeconds * 1000;
    }
  }

  private async perform(work: Task["work"], job: Pick<Job, "id" | "candidate" | "only">): Promise<Cause[]> {
    const { owners, keys, approval } = this.settings;
    try {
      const what = { id: job.id, candidate: await this.specOf(job.candidate), only: job.only, daily: isDaily(job) };
      const terms = { approval: approval.current.envelope, owners: owners.map(publicPem), keys };
      return await this.lane.perform({ work, ...what, ...terms }, 2 * this.deadlines.wait);
    } catch (error) {
      return [causeOf(error)];
    }
  }

  private async specOf(candidate: Job["candidate"]): Promise<CandidateSpec> {
    const { location, follow } = this.settings;
    if (candidate.kind === "release") return candidate;
    const { ref } = candidate.kind === "commit" ? candidate : await resolveFollowed(location, follow);
    return { kind: "git", location, ref };
  }

  async end(job: Job, blockers: Cause[]): Promise<void> {
    const archive = await this.settings.records.evidence(job.id);
    const causes = blockers.map(({ code, reason }) => ({ code, reason }));
    this.jobs.end(job, causes, archive ? sha256(archive) : null);
    this.settings.say(`${job.id}  Ended${causes[0] ? `, blocked: ${causes[0].reason}` : ""}`);
  }
}
