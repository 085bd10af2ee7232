/** Decides what the service does next: the daily run, an operator's job, a prebuild, or a run for a pull request. */
import { setTimeout } from "node:timers/promises";
import { type Cause, messageOf } from "../evidence-schema/blocked.ts";
import { dayStartAt, nameOfDay } from "./api/calendar.ts";
import { isDaily, type Job } from "./api/formats.ts";
import { build, endJob, recoverJob, runJob } from "./execute.ts";
import { Prebuilder } from "./prebuilder.ts";
import type { Service } from "./service.ts";

const TICK_MS = 200;
const PAUSE_AFTER_ERROR_MS = 10_000;

export class Scheduler {
  private readonly prebuilder: Prebuilder;

  constructor(private readonly service: Service) {
    this.prebuilder = new Prebuilder(service);
  }

  async runUntil(stop: AbortSignal): Promise<void> {
    const { settings, workers, gate } = this.service;
    stop.addEventListener("abort", () => workers.stop({ code: "interrupted", reason: "The service was stopped." }));
    // These two loops go on during a run. The end of the service does not wait for them.
    if (gate) void this.repeat(() => gate.poll(), settings.pollSeconds * 1000, stop);
    void this.repeat(() => this.supersedeGateJobs(), TICK_MS, stop);
    await this.repeat(() => this.doNext(), TICK_MS, stop);
  }

  /** A step that fails, as on a full disk, is tried again. */
  private async repeat(step: () => Promise<void> | void, intervalMs: number, stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      let pauseMs = intervalMs;
      try {
        await step();
      } catch (error) {
        this.service.settings.say(`The queue is held up: ${messageOf(error)}`);
        pauseMs = PAUSE_AFTER_ERROR_MS;
      }
      await setTimeout(pauseMs, undefined, { signal: stop }).catch(() => {});
    }
  }

  /** The open jobs that have a verifier. A prepared candidate is left out: another controller runs it. */
  private runnableJobs(): Job[] {
    const ownJobs = this.service.jobs.open.filter(({ candidate }) => candidate.kind !== "prepared");
    return ownJobs.filter(({ here, state }) => here || state === "claimed");
  }

  private async doNext(): Promise<void> {
    const { jobs, gate } = this.service;
    const isMachineFree = await this.endStrandedJobs();
    if (!isMachineFree) return;
    this.queueDailyRun();

    const runnable = this.runnableJobs();
    const next = runnable.find(isDaily) ?? runnable[0];
    if (next) {
      this.prebuilder.countRun();
      return runJob(this.service, next);
    }
    const unbuilt = jobs.open.find(({ state }) => state === "queued");
    if (unbuilt) return this.buildForClaim(unbuilt);

    await this.prebuilder.buildIfDue();
    const gateJob = await gate?.nextJob(jobs.all);
    // A caller may have queued or claimed a job meanwhile. That job goes first.
    if (gateJob && this.runnableJobs().length === 0) jobs.add(gateJob);
  }

  /** Ends the jobs that nobody will finish. Gives false while the run of an earlier service is still being sealed. */
  private async endStrandedJobs(): Promise<boolean> {
    for (const job of this.service.jobs.open) {
      // This is called between runs, so a job that is `running` now has lost its worker.
      const hasLostWorker = job.state === "running" && job.candidate.kind !== "prepared";
      if (hasLostWorker) {
        const hasEnded = await recoverJob(this.service, job);
        if (!hasEnded) return false;
      } else if (!job.here && Date.now() > job.expires) {
        await endJob(this.service, job, [{ code: "verifier-lost", reason: "No verifier finished the job in time." }]);
      }
    }
    return true;
  }

  /** Without `here`, it is a verifier's claim that queues the daily run. */
  private queueDailyRun(): void {
    const { settings, jobs } = this.service;
    if (!settings.here) return;
    const dayStart = dayStartAt(Date.now());
    const isOpenOrToday = ({ state, queuedAt }: Job): boolean => state !== "ended" || Date.parse(queuedAt) >= dayStart;
    if (jobs.all.filter(isDaily).some(isOpenOrToday)) return;
    const { id } = jobs.add({ candidate: { kind: "followed" }, here: true });
    settings.say(`${id}  The run for ${nameOfDay(dayStart)}`);
  }

  /** A job whose build fails waits for a claim all the same. Its run then says why the build fails, with evidence. */
  private async buildForClaim(job: Job): Promise<void> {
    const { jobs } = this.service;
    await build(this.service, job);
    const isUnclaimed = jobs.open.some(({ id, state }) => id === job.id && state === "queued");
    if (isUnclaimed) jobs.update(job, { state: "waiting" });
  }

  /** Ends each job of the gate that is out of date, or that is in the way of the daily run. */
  private supersedeGateJobs(): void {
    const { jobs, workers } = this.service;
    // The day can begin during a run, when `doNext` is not called.
    this.queueDailyRun();
    for (const job of jobs.open.filter(({ gate }) => gate !== undefined)) {
      const reason = this.whySuperseded(job);
      if (!reason) continue;
      const cause: Cause = { code: "superseded", reason };
      if (job.state === "running") workers.stop(cause);
      else jobs.end(job, [cause]);
    }
  }

  private whySuperseded(job: Job): string | undefined {
    if (!this.service.gate?.needs(job)) return "The pull request, its base or its approval has changed.";
    if (job.state === "running" && this.runnableJobs().some(isDaily)) return "The day's run goes first.";
    return undefined;
  }
}
