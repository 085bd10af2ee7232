/** What an operator does from another machine: wait for a job, fetch its evidence, and judge it there. */
import type { KeyObject } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import type { Cloud, CloudRun } from "../../automation/cloud.ts";
import { unpackArchive } from "../../evidence-schema/archive.ts";
import { Blocked, causeOf } from "../../evidence-schema/blocked.ts";
import { type Evidence, writeFolder } from "../../evidence-schema/evidence.ts";
import { blockedVerdict } from "../../evidence-schema/verdict.ts";
import { approvedBundle, storeBundle } from "../../platform/bundle-store.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import type { ServiceClient } from "../../service/api/client.ts";
import type { Job, Records } from "../../service/api/formats.ts";
import { judgeEvidence } from "../judge/judge-evidence.ts";
import type { Judged } from "../judge/judged.ts";

const POLL_MS = 500;
const CLOUD_POLL_MS = 2000;
/** How long the service may be unreachable, as during a restart. */
const RESTART_MS = 120_000;

/** At its limits, Cloud skips a run and never tries it again. Its limit on runs at once may pass within minutes. */
const SECONDS_BEFORE_EACH_RETRY = [10, 60, 300];

type Say = (text: string) => void;

/** Polls the service until `isDone` accepts the job. `afterPoll` is called between polls, and may throw. */
async function waitForJob(
  controller: ServiceClient,
  id: string,
  say: Say,
  isDone: (job: Job) => boolean,
  afterPoll?: (job: Job) => Promise<void>,
): Promise<Job> {
  let lastAnswerAt = Date.now();
  let lastState: Job["state"] | undefined;
  for (;;) {
    const status = await controller.state().catch((error: unknown) => {
      const isUnreachable = causeOf(error).code === "controller-unreachable";
      const mayBeRestarting = isUnreachable && Date.now() - lastAnswerAt <= RESTART_MS;
      if (!mayBeRestarting) throw error;
    });
    if (status) {
      const job = status.jobs.find((each) => each.id === id);
      if (!job) throw new Blocked("not-found", `The controller has no job ${id}.`);
      if (job.state !== lastState) say(`${id} is ${job.state}`);
      if (isDone(job)) return job;
      lastAnswerAt = Date.now();
      lastState = job.state;
      await afterPoll?.(job);
    }
    await setTimeout(POLL_MS);
  }
}

function hasEnded({ state }: Job): boolean {
  return state === "ended";
}

export function waitForEnd(controller: ServiceClient, id: string, say: Say): Promise<Job> {
  return waitForJob(controller, id, say, hasEnded);
}

function hasCloudEnded({ status }: CloudRun): boolean {
  return !["PENDING", "RUNNING"].includes(status);
}

/** Once its own run has been claimed, the service sees that run to its end, whatever Cloud says. */
function dependsOnCloud({ state, candidate }: Job, cloudRun: CloudRun): boolean {
  if (state === "waiting") return true;
  // A run that was skipped has claimed nothing, so the claim is another verifier's.
  return candidate.kind === "prepared" && state !== "ended" && cloudRun.status !== "SKIPPED";
}

function notVerified(id: string, { status, error_detail }: CloudRun): Blocked {
  const limits = "Cloud skips a run at its limit on runs at once, or on sandboxes in a day. The job still waits.";
  const parts = [`The automation ended as ${status} without verifying ${id}.`, error_detail];
  if (status === "SKIPPED")
    parts.push(limits, "Dispatch again later, or have the service verify a run: `assay queue --here`.");
  return new Blocked("automation-failed", parts.filter(Boolean).join(" "));
}

/** Has the automation claim a job, once the job is built. Gives the job when it has ended. */
export async function dispatch(
  controller: ServiceClient,
  id: string,
  cloud: Cloud,
  automation: string,
  say: Say,
  secondsBeforeEachRetry: readonly number[] = SECONDS_BEFORE_EACH_RETRY,
): Promise<Job> {
  const built = await waitForJob(controller, id, say, ({ state }) => state !== "queued");
  if (built.state !== "waiting") return waitForEnd(controller, id, say);

  const pauses = [...secondsBeforeEachRetry];
  /** Cloud's run, until it has been seen to end. */
  let followed: string | undefined;
  let dispatchAt: number | undefined;
  let lastCloudPollAt = 0;

  async function start(): Promise<void> {
    dispatchAt = undefined;
    followed = (await cloud.dispatch(automation)).id;
    say(`OpenHands Cloud has begun its run ${followed}`);
  }

  async function takeEndedRun(): Promise<CloudRun | undefined> {
    if (followed === undefined || Date.now() - lastCloudPollAt < CLOUD_POLL_MS) return undefined;
    lastCloudPollAt = Date.now();
    const cloudRuns = await cloud.runs(automation).catch(() => []);
    const ended = cloudRuns.find((each) => each.id === followed && hasCloudEnded(each));
    if (ended) followed = undefined;
    return ended;
  }

  async function followCloud({ state }: Job): Promise<void> {
    const isRetryDue = dispatchAt !== undefined && Date.now() >= dispatchAt;
    // If another verifier has claimed the job meanwhile, a further run in Cloud would claim some other job.
    if (isRetryDue && state === "waiting") await start();
    const ended = await takeEndedRun();
    if (!ended) return;
    // Cloud's run may have done its work since the service was last polled.
    const job = (await controller.state()).jobs.find((each) => each.id === id);
    if (!job || !dependsOnCloud(job, ended)) {
      if (ended.error_detail) say(`OpenHands Cloud's run ended as ${ended.status}: ${ended.error_detail}`);
      return;
    }
    const pause = ended.status === "SKIPPED" ? pauses.shift() : undefined;
    if (pause === undefined) throw notVerified(id, ended);
    say(`OpenHands Cloud is at its limits, and skipped the run. Trying again in ${pause} s`);
    dispatchAt = Date.now() + pause * 1000;
  }

  await start();
  return waitForJob(controller, id, say, hasEnded, followCloud);
}

/** With `out`, the evidence is also written to that folder. */
export async function fetchEvidence(records: Records, run: string, out: string | undefined): Promise<Evidence> {
  const archive = await records.evidence(run);
  if (!archive) throw new Blocked("not-found", `The controller has no evidence of ${run}.`);
  const evidence = await unpackArchive(archive);
  if (out) {
    makeEmptyFolder(out);
    await writeFolder(evidence, out);
  }
  return evidence;
}

/** The evidence is judged on this machine. The controller's word can only say why there is nothing to judge. */
export async function judgeJob(
  controller: ServiceClient,
  job: Job,
  owners: readonly KeyObject[],
  out: string | undefined,
): Promise<Judged> {
  if (!job.archive) return { verdict: blockedVerdict(...job.blockers) };
  const evidence = await fetchEvidence(controller, job.id, out);
  // The bundle is kept, so that the fetched evidence can be judged here again.
  const fetchBundle = async (digest: string): Promise<Buffer> => {
    const bundle = approvedBundle(digest, await controller.bundle(digest));
    storeBundle(bundle);
    return bundle;
  };
  const verdict = await judgeEvidence(evidence, { owners, fallback: fetchBundle });
  if (verdict.run !== undefined && verdict.run !== job.id)
    throw new Blocked("proof-foreign", `The controller gave the evidence of ${verdict.run}, not of ${job.id}.`);
  return { verdict, evidence, out };
}
