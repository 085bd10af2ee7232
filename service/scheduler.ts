/** Gives each idle worker the next thing to do: the daily run, an operator's job, a run for a pull request, or a prebuild. */
import { setTimeout } from "node:timers/promises";
import { type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { isDaily, type Job } from "./api/formats.ts";
import { build, endJob, recoverJob, runJob } from "./execute.ts";
import { Prebuilder } from "./prebuilder.ts";
import { pruneRecords } from "./pruner.ts";
import { QUEUE_LOOP, type Service } from "./service.ts";

const TICK_MS = 200;
const PAUSE_AFTER_ERROR_MS = 10_000;
const WATCH_MS = 30_000;
const PRUNING_MS = 3_600_000;

export class Scheduler {
  private readonly prebuilder: Prebuilder;

  constructor(private readonly service: Service) {
    this.prebuilder = new Prebuilder(service);
  }

  async runUntil(stop: AbortSignal): Promise<void> {
    const { settings, workers, gate, jobs, publisher } = this.service;
    // The end of the service waits only for the last of these loops, and for the workers.
    if (gate) void this.repeat("The gate", () => gate.poll(jobs.all), settings.pollSeconds * 1000, stop);
    void this.repeat("The gate's queue", () => this.supersedeGateJobs(), TICK_MS, stop);
    void this.repeat("The watch on the publisher", () => publisher.tellOfSilence(), WATCH_MS, stop);
    if (settings.retention) void this.repeat("Pruning", () => pruneRecords(this.service, stop), PRUNING_MS, stop);
    await this.repeat(QUEUE_LOOP, () => this.fillWorkers(stop), TICK_MS, stop);
    await workers.stopAll({ code: "interrupted", reason: "The service was stopped." });
  }

  /** A step that fails, as on a full disk, is tried again. Until it works, the overview shows why it fails. */
  private async repeat(name: string, step: () => unknown, intervalMs: number, stop: AbortSignal): Promise<void> {
    const { heldUp, settings } = this.service;
    while (!stop.aborted) {
      let pauseMs = intervalMs;
      try {
        await step();
        heldUp.delete(name);
      } catch (error) {
        const { code, reason } = causeOf(error);
        const cause = { code, reason: `${name} is held up: ${reason}` };
        if (heldUp.get(name)?.reason !== cause.reason) settings.say(cause.reason);
        heldUp.set(name, cause);
        pauseMs = Math.max(intervalMs, PAUSE_AFTER_ERROR_MS);
      }
      await setTimeout(pauseMs, undefined, { signal: stop }).catch(() => {});
    }
  }

  /** The open jobs that have a verifier and need a worker. A prepared candidate is left out: another controller runs it. */
  private runnableJobs(): Job[] {
    const ownJobs = this.service.jobs.open.filter(({ candidate }) => candidate.kind !== "prepared");
    return ownJobs.filter(({ here, state }) => state !== "running" && (here || state === "claimed"));
  }

  private async fillWorkers(stop: AbortSignal): Promise<void> {
    const isMachineFree = await this.endStrandedJobs();
    if (!isMachineFree) return;
    // A job would be refused, and the day's job would not be queued again.
    if (this.runnableJobs().length > 0) await this.service.settings.records.log.checkEnd();
    while (this.service.workers.idle > 0 && !stop.aborted) {
      const hasStarted = await this.startNext();
      if (!hasStarted) return;
    }
  }

  private async startNext(): Promise<boolean> {
    const { jobs, workers, gate } = this.service;
    this.queueDailyRun();
    const runnable = this.runnableJobs().filter(({ id }) => !workers.has(id));
    const next = runnable.find(isDaily) ?? runnable[0];
    if (next) {
      jobs.update(next, { state: "running" });
      this.startRun(next);
      return true;
    }
    const unbuilt = jobs.open.find(({ id, state }) => state === "queued" && !workers.has(id));
    if (unbuilt) {
      workers.start(unbuilt.id, () => this.buildForClaim(unbuilt));
      return true;
    }

    const before = jobs.all;
    const gateJob = await gate?.nextJob(before);
    // A caller may have queued a job meanwhile, or a run may have ended. The choice is then made again.
    if (jobs.all !== before) return true;
    if (gateJob) this.startRun(jobs.add({ ...gateJob, state: "running" }));
    else this.prebuilder.startIfDue();
    return gateJob !== undefined;
  }

  private startRun(job: Job): void {
    this.prebuilder.countRun();
    this.service.workers.start(job.id, () => runJob(this.service, job));
  }

  /** Ends the jobs that nobody will finish. Gives false while the run of an earlier service is still being sealed. */
  private async endStrandedJobs(): Promise<boolean> {
    const { jobs, workers } = this.service;
    const stranded = jobs.open.filter(({ id }) => !workers.has(id));
    for (const job of stranded) {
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
    const dayStart = settings.calendar.dayStartAt(Date.now());
    const isOpenOrToday = ({ state, queuedAt }: Job): boolean => state !== "ended" || Date.parse(queuedAt) >= dayStart;
    if (jobs.all.filter(isDaily).some(isOpenOrToday)) return;
    const { id } = jobs.add({ candidate: { kind: "followed" }, here: true });
    settings.say(`${id}  The run for ${settings.calendar.nameOfDay(dayStart)}`);
  }

  /** A job whose build fails waits for a claim all the same. Its run then says why the build fails, with evidence. */
  private async buildForClaim(job: Job): Promise<void> {
    const { jobs } = this.service;
    await build(this.service, job.id, job);
    const isUnclaimed = jobs.open.some(({ id, state }) => id === job.id && state === "queued");
    if (isUnclaimed) jobs.update(job, { state: "waiting" });
  }

  /** Ends each job of the gate that is out of date, and the latest one if the daily run has no worker. */
  private supersedeGateJobs(): void {
    const { jobs, workers, gate } = this.service;
    // The day can begin while every worker is busy.
    this.queueDailyRun();
    const gateJobs = jobs.open.filter((job) => job.gate !== undefined);
    for (const job of gateJobs.filter((each) => !gate?.needs(each))) {
      const cause: Cause = { code: "superseded", reason: "The pull request, its base or its approval has changed." };
      if (job.state === "running") workers.stop(job.id, cause);
      else jobs.end(job, [cause]);
    }
    const inTheWay = gateJobs.findLast(({ state }) => state === "running");
    const isDayWaiting = this.runnableJobs().some((job) => isDaily(job) && !workers.has(job.id));
    if (inTheWay && isDayWaiting && workers.idle === 0 && !workers.isOneStopping) {
      workers.stop(inTheWay.id, { code: "superseded", reason: "The day's run goes first." });
    }
  }
}
