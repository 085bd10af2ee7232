/** A verifier that nobody attends: it claims a run, plays it, and makes sure that the controller keeps the evidence. */
import { setTimeout } from "node:timers/promises";
import { Blocked, causeOf, messageOf } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { newAccessKey, parsePublicKey } from "../evidence-schema/keys.ts";
import type { ServiceClient } from "../service/api/client.ts";
import type { ClaimAnswer } from "../service/api/formats.ts";
import { openTicket, verify } from "../verifier/verify.ts";
import { WORK_SECONDS } from "./settings.ts";

export interface CloudJob {
  readonly controller: ServiceClient;
  /** The trusted owners' public keys, in PEM. */
  readonly owners: readonly string[];
  readonly bundle: Buffer;
  /** Whether a person started the job, and not the schedule. */
  readonly manual: boolean;
  /** How long the controller may be unreachable, as during a restart. */
  readonly patienceSeconds: number;
  say(text: string): void;
}

/** What the job is doing. It is kept up to date, so that a job that runs out of time can say where. */
interface Progress {
  step: keyof typeof OUT_OF_TIME;
  readonly signal: AbortSignal;
}

const OUT_OF_TIME = {
  waiting:
    "The run had not begun: the controller was still building, or busy with other runs. " +
    "`assay automation dispatch` waits for the build before it starts Cloud's clock.",
  verifying:
    "The run was under way, and is blocked as verifier-lost. " +
    "Give the controller more cores, or let it verify its own runs with --verify-here.",
  collecting: "The scenarios had ended, so the controller may still have the evidence: see `assay runs`.",
} as const;

const POLL_MS = 1000;

function hasEnded({ job }: ClaimAnswer): boolean {
  return job.state === "ended";
}

/** Repeats the claim until `isWanted` accepts the answer. The first claim with a secret takes a job. */
async function claimUntil(
  { controller, bundle, manual, patienceSeconds }: CloudJob,
  secret: string,
  isWanted: (answer: ClaimAnswer) => boolean,
  signal: AbortSignal,
): Promise<ClaimAnswer> {
  const claim = { manual, bundle: sha256(bundle) };
  let lastAnswerAt = Date.now();
  for (;;) {
    try {
      const answer = await controller.claim(secret, claim);
      if (isWanted(answer)) return answer;
      lastAnswerAt = Date.now();
    } catch (error) {
      const { code } = causeOf(error);
      const mayBeRestarting = code === "controller-unreachable" && Date.now() - lastAnswerAt < patienceSeconds * 1000;
      // The queue is full while another verifier has the daily run.
      if (!mayBeRestarting && code !== "queue-full") throw error;
    }
    await setTimeout(POLL_MS, undefined, { signal });
  }
}

/** Gives the evidence archive that the gateway sent, if it sent one. */
async function play(cloudJob: CloudJob, secret: string, offer: ClaimAnswer): Promise<Buffer | undefined> {
  const { controller, owners, say } = cloudJob;
  if (!offer.ticket) return undefined;
  say(`Verifying the run ${offer.job.id}`);
  const assignment = await openTicket(offer.ticket, owners.map(parsePublicKey));
  const bundle = offer.bundle ? Buffer.from(offer.bundle, "base64") : cloudJob.bundle;

  if (offer.job.candidate.kind === "prepared") {
    // The run is another controller's, so only this verifier can bring its evidence to the service.
    const archive = await verify(assignment, bundle);
    if (!archive) throw new Blocked("verifier-lost", "The gateway hung up before it had sent the evidence.");
    await controller.deliver(secret, archive);
    return archive;
  }
  try {
    return await verify(assignment, bundle);
  } catch (error) {
    // The service seals its own runs however they end, so there is still evidence to wait for.
    say(messageOf(error));
    return undefined;
  }
}

function isOffered(answer: ClaimAnswer): boolean {
  return answer.ticket !== undefined || hasEnded(answer);
}

async function claimAndVerify(cloudJob: CloudJob, progress: Progress): Promise<string> {
  const secret = newAccessKey();
  cloudJob.say("Claiming a run");
  const offer = await claimUntil(cloudJob, secret, isOffered, progress.signal);
  progress.step = "verifying";
  const archive = await play(cloudJob, secret, offer);
  progress.step = "collecting";
  const { job } = await claimUntil(cloudJob, secret, hasEnded, progress.signal);
  if (!job.archive) throw new Error(`The run ${job.id} left no evidence. ${job.blockers[0]?.reason ?? ""}`.trim());
  if (archive && sha256(archive) !== job.archive) {
    throw new Error(`The controller keeps ${job.archive} for ${job.id}, but it sent ${sha256(archive)}.`);
  }
  return `The controller keeps the evidence of ${job.id}, sha256 ${job.archive}. This is no verdict.`;
}

/** Gives one line about the evidence, whatever the verdict. Throws if the controller keeps no evidence, or `seconds` are over. */
export async function runCloudJob(cloudJob: CloudJob, seconds = WORK_SECONDS): Promise<string> {
  const over = new AbortController();
  const progress: Progress = { step: "waiting", signal: over.signal };
  const runOutOfTime = async (): Promise<never> => {
    await setTimeout(seconds * 1000, undefined, { signal: over.signal });
    throw new Error(`The ${seconds} s that a job has in OpenHands Cloud are over. ${OUT_OF_TIME[progress.step]}`);
  };
  return Promise.race([claimAndVerify(cloudJob, progress), runOutOfTime()]).finally(() => over.abort());
}
