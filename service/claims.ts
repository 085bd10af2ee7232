/** All that a claim token can do. Whoever holds one is trusted with nothing, and chooses no candidate. */
import { Blocked } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { openApproval } from "../evidence-schema/statements.ts";
import { replaceFile } from "../platform/files.ts";
import { type Claim, type ClaimAnswer, isDaily, Job } from "./api/formats.ts";
import type { Kept } from "./jobs.ts";
import type { Service } from "./service.ts";

function claimed({ jobs }: Service, secret: string): Kept | undefined {
  return jobs.all.find(({ claim }) => claim === sha256(secret));
}

function take(service: Service, secret: string, manual: boolean): Kept {
  const free = service.jobs.open.filter(({ here, claim }) => !here && !claim);
  const job = (manual ? free[0] : free.find(isDaily)) ?? service.add({ candidate: { kind: "followed" }, here: false });
  service.settings.say(`${job.id}  Claimed`);
  // Another controller runs a prepared candidate, so its job needs no turn here.
  const expires = job.ticket ? Date.now() + (service.deadlines.run + service.deadlines.wait) * 1000 : job.expires;
  return service.jobs.update(job, { claim: sha256(secret), state: job.ticket ? "running" : "claimed", expires });
}

export async function answerClaim(service: Service, secret: string, claim: Claim): Promise<ClaimAnswer> {
  const { publicUrl, owners, records } = service.settings;
  const job = claimed(service, secret) ?? take(service, secret, claim.manual);
  const { offer } = service.lane;
  const ticket = offer?.id === job.id ? { ...offer.ticket, gateway: `${publicUrl}/gateway` } : job.ticket;
  if (!ticket) return { job: Job.parse(job) };
  const { bundle } = (await openApproval(ticket.approval, owners)).predicate;
  const bytes = bundle === claim.bundle ? undefined : await records.bundle(bundle);
  return { job: Job.parse(job), ticket, bundle: bytes?.toString("base64") };
}

/** The evidence of a prepared candidate, once. It is kept as it comes: whoever reads it must judge it. */
export async function deliver(service: Service, secret: string, read: () => Promise<Buffer>): Promise<void> {
  const due = (): Kept => {
    const job = claimed(service, secret);
    if (!job?.ticket) throw new Blocked("request-refused", "This claim has no evidence to deliver.");
    return job;
  };
  due();
  const archive = await read();
  const job = due();
  replaceFile(service.settings.records.delivered(job.id), archive);
  service.jobs.end(job, [], sha256(archive));
}
