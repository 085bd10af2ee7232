/** All that a claim token can do. Whoever holds that token is trusted with nothing, and chooses no candidate. */
import { Blocked } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { openApproval } from "../evidence-schema/statements.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";
import { replaceFile } from "../platform/files.ts";
import { type Claim, type ClaimAnswer, isDaily } from "./api/formats.ts";
import { type StoredJob, withoutSecrets } from "./jobs.ts";
import type { Service } from "./service.ts";

function jobClaimedWith({ jobs }: Service, secret: string): StoredJob | undefined {
  return jobs.all.find(({ claim }) => claim === sha256(secret));
}

/** Another controller runs a prepared candidate, so such a job does not wait for its turn here. */
function stateOnceClaimed({ deadlines }: Service, job: StoredJob): Pick<StoredJob, "state" | "expires"> {
  if (!job.ticket) return { state: "claimed", expires: job.expires };
  return { state: "running", expires: Date.now() + (deadlines.run + deadlines.wait) * 1000 };
}

/** A manual claim gets the oldest unclaimed job. Otherwise the claim gets the daily run, which is queued if need be. */
function claimJob(service: Service, secret: string, manual: boolean): StoredJob {
  const { jobs, settings } = service;
  const unclaimed = jobs.open.filter(({ here, claim }) => !here && !claim);
  const queued = manual ? unclaimed[0] : unclaimed.find(isDaily);
  const job = queued ?? jobs.add({ candidate: { kind: "followed" }, here: false });
  settings.say(`${job.id}  Claimed`);
  const change = { claim: sha256(secret), ...stateOnceClaimed(service, job) };
  jobs.update(job, change);
  return { ...job, ...change };
}

/** Undefined until the job's run waits for its verifier, and again once the verifier has connected. */
function ticketOf({ workers, gatewayUrl }: Service, job: StoredJob): Ticket | undefined {
  const waitingRun = workers.waitingRuns.find(({ id }) => id === job.id);
  return waitingRun ? { ...waitingRun.ticket, gateway: gatewayUrl } : job.ticket;
}

export async function answerClaim(service: Service, secret: string, claim: Claim): Promise<ClaimAnswer> {
  const { owners, records } = service.settings;
  const job = jobClaimedWith(service, secret) ?? claimJob(service, secret, claim.manual);
  const ticket = ticketOf(service, job);
  if (!ticket) return { job: withoutSecrets(job) };
  const approved = (await openApproval(ticket.approval, owners)).predicate.bundle;
  const bundle = approved === claim.bundle ? undefined : await records.bundle(approved);
  return { job: withoutSecrets(job), ticket, bundle: bundle?.toString("base64") };
}

/** Only the job of a prepared candidate has a ticket, and only until the job has ended. */
function jobAwaitingEvidence(service: Service, secret: string): StoredJob {
  const job = jobClaimedWith(service, secret);
  if (!job?.ticket) throw new Blocked("request-refused", "This claim has no evidence to deliver.");
  return job;
}

/** Takes the evidence of a prepared candidate, once. The archive is stored unchecked: whoever reads it must judge it. */
export async function deliver(service: Service, secret: string, readBody: () => Promise<Buffer>): Promise<void> {
  // The first check spares reading a large body. The second is needed since the job may end during the upload.
  jobAwaitingEvidence(service, secret);
  const archive = await readBody();
  const job = jobAwaitingEvidence(service, secret);
  replaceFile(service.settings.records.deliveredArchive(job.id), archive);
  service.jobs.end(job, [], sha256(archive));
}
