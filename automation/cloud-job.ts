/** A verifier that nobody attends: it claims a run, plays it, and makes sure that the evidence is kept. */
import { setTimeout } from "node:timers/promises";
import { Blocked, causeOf, messageOf } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { newAccessKey, parsePublicKey } from "../evidence-schema/keys.ts";
import type { ServiceClient } from "../service/api/client.ts";
import type { ClaimAnswer } from "../service/api/formats.ts";
import { openTicket, verify } from "../verifier/verify.ts";

export interface CloudJob {
  readonly controller: ServiceClient;
  readonly owners: readonly string[];
  readonly bundle: Buffer;
  readonly manual: boolean;
  /** How long the controller may be away, as for a restart. */
  readonly patienceSeconds: number;
  say(text: string): void;
}

const POLL_MS = 1000;

/** Gives one line on the evidence, whatever the verdict. Throws if there is none. */
export async function runCloudJob({
  controller,
  owners,
  bundle,
  manual,
  patienceSeconds,
  say,
}: CloudJob): Promise<string> {
  const [secret, claim] = [newAccessKey(), { manual, bundle: sha256(bundle) }];
  const until = async (done: (answer: ClaimAnswer) => unknown): Promise<ClaimAnswer> => {
    for (let heard = Date.now(); ; await setTimeout(POLL_MS)) {
      try {
        const answer = await controller.claim(secret, claim);
        if (answer.job.state === "ended" || done(answer)) return answer;
        heard = Date.now();
      } catch (error) {
        const { code } = causeOf(error);
        const away = code === "controller-unreachable" && Date.now() - heard < patienceSeconds * 1000;
        if (!away && code !== "queue-full") throw error;
      }
    }
  };

  say("Claiming a run");
  const offer = await until(({ ticket }) => ticket);
  let archive: Buffer | undefined;
  if (offer.ticket) {
    say(`Verifying the run ${offer.job.id}`);
    const assignment = await openTicket(offer.ticket, owners.map(parsePublicKey));
    const playing = verify(assignment, offer.bundle ? Buffer.from(offer.bundle, "base64") : bundle);
    if (offer.job.candidate.kind === "prepared") {
      archive = await playing;
      if (!archive) throw new Blocked("verifier-lost", "The gateway hung up before it had sent the evidence.");
      await controller.deliver(secret, archive);
    } else {
      // The service seals its own runs however they end, and that evidence is still to be waited for.
      archive = await playing.catch((error: unknown) => void say(messageOf(error)));
    }
  }

  const { job } = await until(() => false);
  if (!job.archive) throw new Error(`The run ${job.id} left no evidence. ${job.blockers[0]?.reason ?? ""}`.trim());
  if (archive && sha256(archive) !== job.archive)
    throw new Error(`The controller keeps ${job.archive} for ${job.id}, but it sent ${sha256(archive)}.`);
  return `The controller keeps the evidence of ${job.id}, sha256 ${job.archive}. This is no verdict.`;
}
