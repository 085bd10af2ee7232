/** The controller as a service: what runs next, and how each job ends. */
import type { KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { AttemptLog } from "../controller/state/attempts.ts";
import { recover } from "../controller/state/recovery.ts";
import { RunFolder } from "../controller/state/run-folder.ts";
import { Blocked, type Cause, causeOf, messageOf } from "../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../evidence-schema/candidate.ts";
import { Configuration } from "../evidence-schema/configuration.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { publicPem } from "../evidence-schema/keys.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import type { ApprovalStore } from "../platform/approval-store.ts";
import { judgeAbandoned } from "../tools/judge/abandoned.ts";
import { readControllerKey } from "../tools/roles/keys.ts";
import { newRunId } from "../tools/run/plan.ts";
import type { LocalRecords } from "../tools/runs/local-records.ts";
import { nameOfDay, slotAt } from "./api/calendar.ts";
import { isDaily, Job, type Status } from "./api/formats.ts";
import { resolveFollowed } from "./follow.ts";
import type { Gate } from "./gate.ts";
import { Jobs, type Kept } from "./jobs.ts";
import type { Task } from "./worker.ts";
import { BUILDS_KEPT, Lane } from "./workers.ts";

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
  readonly records: LocalRecords;
  readonly approval: ApprovalStore;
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
  private runsSinceLook = 0;

  constructor(
    readonly settings: Settings,
    readonly gate: Gate | undefined,
  ) {
    this.jobs = new Jobs(join(settings.records.address, "service", "queue.json"));
    this.lane = new Lane(settings.say);
  }

  get deadlines(): Configuration["deadlines"] {
    return Configuration.parse(this.settings.approval.current.predicate.settings).deadlines;
  }

  /** Those under which a job may run. */
  get approvals(): Signed<Approval>[] {
    return this.gate?.successors.inUse ?? [this.settings.approval.current];
  }

  async status(): Promise<Status> {
    const { records, follow: follows, here, publicUrl } = this.settings;
    const { ahead, publisher } = this;
    const own = { follows, ahead, here, gateway: `${publicUrl}/gateway`, publisher, gate: this.gate?.status() };
    const state = await records.state();
    return { format: "assay.status/1", ...state, jobs: this.jobs.all.map((job) => Job.parse(job)), ...own };
  }

  add(job: Pick<Kept, "candidate"> & Partial<Kept>): Kept {
    const times = { queuedAt: new Date().toISOString(), expires: Date.now() + WAIT_FOR_A_CLAIM_MS };
    const defaults = { id: newRunId(), ...times, only: [], here: this.settings.here, blockers: [], archive: null };
    return this.jobs.add({ ...defaults, state: "queued", ...job });
  }

  /** Until `stop`. A step that fails, as on a full disk, is tried again. */
  async work(stop: AbortSignal): Promise<void> {
    const { say, pollSeconds } = this.settings;
    const every = async (ms: number, step: () => unknown): Promise<void> => {
      for (let pause = ms; !stop.aborted; pause = ms) {
        try {
          await step();
        } catch (error) {
          say(`The queue is held up: ${messageOf(error)}`);
          pause = 10_000;
        }
        await setTimeout(pause, undefined, { signal: stop }).catch(() => {});
      }
    };
    stop.addEventListener("abort", () => this.lane.stop({ code: "interrupted", reason: "The service was stopped." }));
    // Neither waits for a run, and the end of the service waits for neither.
    void every(pollSeconds * 1000, () => this.gate?.look());
    void every(TICK_MS, () => this.makeWay());
    await every(TICK_MS, () => this.step());
  }

  private get ready(): Kept[] {
    return this.jobs.open.filter(
      ({ candidate, here, state }) => candidate.kind !== "prepared" && (here || state === "claimed"),
    );
  }

  private async step(): Promise<void> {
    if (!(await this.tidy())) return;
    this.beginDay();
    const next = this.ready.find(isDaily) ?? this.ready[0];
    const unbuilt = this.jobs.open.find(({ state }) => state === "queued");
    if (next) return this.run(next);
    if (unbuilt) return this.build(unbuilt);
    if (Date.now() >= this.nextLook) await this.lookAhead();
    const wanted = await this.gate?.next(this.jobs.all);
    if (wanted && this.ready.length === 0) this.add(wanted);
  }

  /** Ends the gate's jobs that are out of date, and its run if the day's run is ready. */
  private makeWay(): void {
    this.beginDay();
    for (const job of this.jobs.open.filter(({ gate }) => gate)) {
      const running = job.state === "running";
      const outdated = !this.gate?.wants(job) && "The pull request, its base or its approval has changed.";
      const reason = outdated || (running && this.ready.some(isDaily) && "The day's run goes first.");
      if (reason && running) this.lane.stop({ code: "superseded", reason });
      else if (reason) this.jobs.end(job, [{ code: "superseded", reason }]);
    }
  }

  /** Ends the jobs that nobody will finish. False while the run of an earlier service is still being sealed. */
  private async tidy(): Promise<boolean> {
    const { records, keys, say } = this.settings;
    for (const job of this.jobs.open) {
      const lost = job.state === "running" && job.candidate.kind !== "prepared";
      if (lost) {
        await recover(records.address, await readControllerKey(keys), { say, judgeAbandoned });
        if (await this.awaitsEnd(job)) return false;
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
    this.runsSinceLook += 1;
    const blockers = await this.perform(job.here ? "run here" : "run for a claim", job);
    // After a crash, it is `tidy` that clears up, logs the attempt and ends the job.
    if (!(await this.awaitsEnd(job))) await this.end(job, blockers);
  }

  /** Whether the run's end is yet to be logged. A lease also outlasts a clean-up that failed, which holds up no job. */
  private async awaitsEnd({ id }: Job): Promise<boolean> {
    const { address } = this.settings.records;
    if (!existsSync(new RunFolder(address, id).lease)) return false;
    const state = (await new AttemptLog(address).find(id))?.state;
    return state === undefined || state === "unfinished";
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
      // Other candidates push a build out of the cache, unless it is asked for again.
      if (settled && (this.runsSinceLook < BUILDS_KEPT / 2 || this.ahead?.blockers[0])) return;
      this.runsSinceLook = 0;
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

  private async perform(work: Task["work"], job: Pick<Job, "id" | "candidate" | "only" | "gate">): Promise<Cause[]> {
    const { owners, keys } = this.settings;
    try {
      const what = { id: job.id, candidate: await this.specOf(job.candidate), only: job.only, daily: isDaily(job) };
      const approval = this.approvals.find(({ digest }) => !job.gate || digest === job.gate.approval);
      if (!approval) throw new Blocked("superseded", "Its approval has been replaced.");
      const terms = { approval: approval.envelope, owners: owners.map(publicPem), keys };
      return await this.lane.perform({ work, ...what, ...terms }, 2 * this.deadlines.wait);
    } catch (error) {
      return [causeOf(error)];
    }
  }

  private async specOf(candidate: Job["candidate"]): Promise<CandidateSpec> {
    const { location, follow } = this.settings;
    if (candidate.kind === "release") return candidate;
    if (candidate.kind === "commit") return { ...candidate, kind: "git", location };
    const { ref, commit } = await resolveFollowed(location, follow);
    if (!this.gate?.successors.waiting.length) return { kind: "git", location, ref };
    // The commit is fixed first, so it cannot have a change of behaviour whose contract is not yet in force.
    await this.gate.successors.promote();
    return { kind: "git", location, ref: commit };
  }

  async end(job: Job, blockers: Cause[]): Promise<void> {
    const archive = await this.settings.records.evidence(job.id);
    const causes = blockers.map(({ code, reason }) => ({ code, reason }));
    if (job.gate) this.gate?.ended(job, causes, archive !== undefined);
    this.jobs.end(job, causes, archive ? sha256(archive) : null);
    // An author reproduces a failure elsewhere, and the storage of every red check would fill the disk.
    if (job.gate) await this.settings.records.removeStorage(job.id);
    this.settings.say(`${job.id}  Ended${causes[0] ? `, blocked: ${causes[0].reason}` : ""}`);
  }
}
