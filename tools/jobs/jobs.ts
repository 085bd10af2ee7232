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
const PATIENCE_MS = 120_000;

type Say = (text: string) => void;

/** The service may be restarted meanwhile. `watch` is called between looks, and may throw. */
export async function untilJob(
  controller: ServiceClient,
  id: string,
  done: (job: Job) => boolean,
  say: Say,
  watch: (job: Job) => Promise<void> = async () => {},
): Promise<Job> {
  for (let [heard, state] = [Date.now(), ""]; ; await setTimeout(POLL_MS)) {
    const status = await controller.state().catch((error: unknown) => {
      if (causeOf(error).code !== "controller-unreachable" || Date.now() - heard > PATIENCE_MS) throw error;
    });
    if (!status) continue;
    const job = status.jobs.find((each) => each.id === id);
    if (!job) throw new Blocked("not-found", `The controller has no job ${id}.`);
    if (job.state !== state) say(`${id} is ${job.state}`);
    if (job.state === "ended" || done(job)) return job;
    [heard, state] = [Date.now(), job.state];
    await watch(job);
  }
}

export function waitForEnd(controller: ServiceClient, id: string, say: Say): Promise<Job> {
  return untilJob(controller, id, () => false, say);
}

/** Has the automation take a job, once that is built. Gives the job when it has ended. */
export async function dispatch(
  controller: ServiceClient,
  id: string,
  cloud: Cloud,
  automation: string,
  say: Say,
): Promise<Job> {
  const built = await untilJob(controller, id, ({ state }) => state !== "queued", say);
  if (built.state !== "waiting") return untilJob(controller, id, () => false, say);
  const started = await cloud.dispatch(automation);
  say(`OpenHands Cloud has begun its run ${started.id}`);
  let looked = 0;
  // Once the service has a claim on a run of its own, it sees that run to its end, whatever Cloud says.
  const watch = async ({ state, candidate }: Job): Promise<void> => {
    if ((state !== "waiting" && candidate.kind !== "prepared") || Date.now() - looked < 2000) return;
    looked = Date.now();
    const run = (await cloud.runs(automation).catch(() => [])).find((each) => each.id === started.id);
    if (!run || ["PENDING", "RUNNING"].includes(run.status)) return;
    if ((await controller.state()).jobs.some((job) => job.id === id && job.state !== state)) return;
    const reason = `The automation ended as ${run.status} without verifying ${id}. ${run.error_detail ?? ""}`;
    throw new Blocked("automation-failed", reason.trim());
  };
  return untilJob(controller, id, () => false, say, watch);
}

/** It has the logs of the server and of the build. */
export async function fetchEvidence(records: Records, run: string, out: string | undefined): Promise<Evidence> {
  const archive = await records.evidence(run);
  if (!archive) throw new Blocked("not-found", `The controller has no evidence of ${run}.`);
  const evidence = await unpackArchive(archive);
  if (out) makeEmptyFolder(out);
  if (out) await writeFolder(evidence, out);
  return evidence;
}

/** The verdict is judged here. The controller's word can only say why there is nothing to judge. */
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
