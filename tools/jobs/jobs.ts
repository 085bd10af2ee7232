/** What an operator does from another machine: wait for a job, fetch its evidence, and judge it there. */
import type { KeyObject } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import type { Cloud } from "../../automation/cloud.ts";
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

/** Has the automation claim a job, once the job is built. Gives the job when it has ended. */
export async function dispatch(
  controller: ServiceClient,
  id: string,
  cloud: Cloud,
  automation: string,
  say: Say,
): Promise<Job> {
  const built = await waitForJob(controller, id, say, ({ state }) => state !== "queued");
  if (built.state !== "waiting") return waitForEnd(controller, id, say);
  const started = await cloud.dispatch(automation);
  say(`OpenHands Cloud has begun its run ${started.id}`);

  let lastCloudPollAt = 0;
  const checkCloudGoesOn = async ({ state, candidate }: Job): Promise<void> => {
    // Once its own run has been claimed, the service sees that run to its end, whatever Cloud says.
    const dependsOnCloud = state === "waiting" || candidate.kind === "prepared";
    if (!dependsOnCloud || Date.now() - lastCloudPollAt < CLOUD_POLL_MS) return;
    lastCloudPollAt = Date.now();
    const cloudRuns = await cloud.runs(automation).catch(() => []);
    const cloudRun = cloudRuns.find((each) => each.id === started.id);
    if (!cloudRun || ["PENDING", "RUNNING"].includes(cloudRun.status)) return;
    // Cloud's run may have done its work since the service was last polled.
    const { jobs } = await controller.state();
    if (jobs.some((job) => job.id === id && job.state !== state)) return;
    const reason = `The automation ended as ${cloudRun.status} without verifying ${id}. ${cloudRun.error_detail ?? ""}`;
    throw new Blocked("automation-failed", reason.trim());
  };
  return waitForJob(controller, id, say, hasEnded, checkCloudGoesOn);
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
