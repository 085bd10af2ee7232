/** Takes one job of the queue to its end. */
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { recover } from "../controller/state/recovery.ts";
import { RunFolder } from "../controller/state/run-folder.ts";
import { Blocked, type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { publicPem } from "../evidence-schema/keys.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import { judgeAbandoned } from "../tools/judge/abandoned.ts";
import { readControllerKey } from "../tools/roles/keys.ts";
import { newRunId, USUAL_MAX_JOBS } from "../tools/run/plan.ts";
import { isDaily, type Job } from "./api/formats.ts";
import { candidateSpecOf } from "./candidate-spec.ts";
import type { Service } from "./service.ts";
import type { Task } from "./worker.ts";

type Work = Pick<Job, "candidate" | "only" | "gate">;

/** A job of the gate names its approval. Any other job runs under the approval in force. */
function approvalOf(service: Service, { gate }: Work): Signed<Approval> {
  if (!gate) return service.settings.approval.current;
  const approval = service.approvalsInUse.find(({ digest }) => digest === gate.approval);
  if (!approval) throw new Blocked("superseded", "The job's approval has been replaced.");
  return approval;
}

/** The runs of the gate that may keep their storage. The storage of every red check would fill the disk. */
const GATE_JOBS_WITH_STORAGE = 30;

/** The workers share the cores. */
function serversPerRun(workers: number): number {
  return Math.min(Math.max(Math.floor(availableParallelism() / workers), 1), USUAL_MAX_JOBS);
}

/** For the worker that was started as `worker`. Gives why the work was blocked, if it was. */
async function giveToWorker(service: Service, work: Task["work"], worker: string, job: Work): Promise<Cause[]> {
  const { settings } = service;
  try {
    // The candidate comes before the approval, since finding the followed commit can put a successor in force.
    const candidate = await candidateSpecOf(job.candidate, settings, service.gate?.successors);
    const task: Task = {
      work,
      // A build is no attempt, so it has an id of its own and is not logged.
      id: work === "build" ? newRunId() : worker,
      candidate,
      only: job.only,
      daily: isDaily(job),
      forPull: job.gate?.pull,
      jobs: serversPerRun(settings.workers),
      approval: approvalOf(service, job).envelope,
      owners: settings.owners.map(publicPem),
      keys: settings.keys,
    };
    return await service.workers.perform(worker, task, 2 * service.deadlines.wait);
  } catch (error) {
    return [causeOf(error)];
  }
}

/** Builds a candidate into the cache. */
export function build(service: Service, worker: string, job: Work): Promise<Cause[]> {
  return giveToWorker(service, "build", worker, job);
}

async function removeGateStorage({ settings: { records }, jobs }: Service): Promise<void> {
  const ended = jobs.all.filter(({ gate, state }) => gate && state === "ended");
  const superseded = ended.filter(({ blockers }) => blockers[0]?.code === "superseded");
  for (const { id } of [...ended.slice(0, -GATE_JOBS_WITH_STORAGE), ...superseded]) await records.removeStorage(id);
}

export async function endJob(service: Service, job: Job, blockers: readonly Cause[]): Promise<void> {
  const { settings, gate, jobs } = service;
  const archive = await settings.records.evidence(job.id);
  // A verdict's blockers also carry advice, which is no part of a job.
  const causes = blockers.map(({ code, reason }) => ({ code, reason }));
  if (job.gate) gate?.noteEnd(causes, archive !== undefined);
  jobs.end(job, causes, archive ? sha256(archive) : null);
  if (job.gate) await removeGateStorage(service);
  settings.say(causes[0] ? `${job.id}  Ended, blocked: ${causes[0].reason}` : `${job.id}  Ended`);
}

/** Whether the run's end has yet to be logged. A lease alone does not tell: it also stays after a failed clean-up. */
async function isEndPending({ settings: { records } }: Service, { id }: Job): Promise<boolean> {
  if (!existsSync(new RunFolder(records.address, id).lease)) return false;
  const logged = await records.log.find(id);
  return logged === undefined || logged.state === "unfinished";
}

/** The job must have been marked `running`. */
export async function runJob(service: Service, job: Job): Promise<void> {
  const blockers = await giveToWorker(service, job.here ? "run here" : "run for a claim", job.id, job);
  // If the worker has crashed, the job stays `running`, and the scheduler's next step recovers it.
  if (await isEndPending(service, job)) return;
  await endJob(service, job, blockers);
}

/**
 * Ends a job that is marked `running` but has no worker of this service.
 * Gives false while the worker of an earlier service is still sealing the run.
 */
export async function recoverJob(service: Service, job: Job): Promise<boolean> {
  const { records, keys, say } = service.settings;
  await records.log.checkEnd();
  await recover(records.address, await readControllerKey(keys), { say, judgeAbandoned });
  if (await isEndPending(service, job)) return false;
  await endJob(service, job, [{ code: "interrupted", reason: "The service died during the run." }]);
  return true;
}
