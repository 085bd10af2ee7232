/** All that an operator's token can change. Each order is checked at once, and not only when its turn comes. */
import { Blocked, type Cause } from "../evidence-schema/blocked.ts";
import { checkMayReplace, isSuccessor } from "../evidence-schema/in-force.ts";
import { parseBundle } from "../evidence-schema/manifest.ts";
import { selectScenarios } from "../evidence-schema/selection.ts";
import { checkValidity, openApproval, openOwners } from "../evidence-schema/statements.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";
import { approvedBundle, storeBundle } from "../platform/bundle-store.ts";
import { checkRoleKeys } from "../tools/roles/keys.ts";
import { approvedConfiguration, checkApprovedSettings } from "../tools/run/approval.ts";
import { openTicket } from "../verifier/verify.ts";
import type { Job, Order } from "./api/formats.ts";
import type { Gate } from "./gate.ts";
import { type NewJob, withoutSecrets } from "./jobs.ts";
import type { Service } from "./service.ts";

function gateOf({ gate }: Service): Gate {
  if (!gate) throw new Blocked("request-refused", "The service does not gate pull requests: serve it with --gate.");
  return gate;
}

/** Throws if a pattern matches no scenario of the contract in force. */
function checkPatterns({ settings }: Service, only: readonly string[]): void {
  const bundle = approvedBundle(settings.approval.current.predicate.bundle, undefined);
  const ids = parseBundle(bundle).manifest.scenarios.map(({ id }) => id);
  selectScenarios(ids, only);
}

async function preparedJob({ settings }: Service, given: Ticket): Promise<NewJob> {
  const { ticket, binding, approval } = await openTicket(given, settings.owners);
  // This throws unless the store has the bundle, which the verifier may need to be sent.
  approvedBundle(approval.predicate.bundle, undefined);
  return { id: binding.predicate.run, candidate: { kind: "prepared" }, ticket, here: false, state: "waiting" };
}

async function jobFor(service: Service, { candidate, only, here }: Order): Promise<NewJob> {
  const isFiltered = only.length > 0;
  if (candidate.kind === "pull") {
    if (isFiltered) throw new Blocked("request-refused", "A pull request is run on the whole contract.");
    return gateOf(service).permit(candidate.number, service.jobs.all);
  }
  if (candidate.kind === "prepared") {
    if (here || isFiltered) throw new Blocked("request-refused", "A ticket has its scenarios, and needs a claim.");
    return preparedJob(service, candidate.ticket);
  }
  checkPatterns(service, only);
  return { candidate, only, here: here ?? service.settings.here };
}

export async function queue(service: Service, order: Order): Promise<Job> {
  return withoutSecrets(service.jobs.add(await jobFor(service, order)));
}

export function cancel({ jobs, workers }: Service, id: string): void {
  const job = jobs.open.find((each) => each.id === id);
  if (!job) throw new Blocked("not-found", `No job ${id} is open.`);
  const cause: Cause = { code: "interrupted", reason: "An operator cancelled it." };
  const hasWorker = job.state === "running" && job.candidate.kind !== "prepared";
  // A job that is not running may have a worker too, which builds its candidate.
  workers.stop(id, cause);
  if (!hasWorker) jobs.end(job, [cause]);
}

export async function removeStorage({ settings: { records } }: Service, id: string): Promise<void> {
  const found = await records.log.find(id);
  if (!found || found.state === "unfinished") throw new Blocked("not-found", `No run ${id} has ended.`);
  await records.removeStorage(id);
}

/** The operator's token only lets an approval be offered. It is the owner's signature that puts it in force. */
export async function activate(service: Service, envelope: string, bundle: Buffer): Promise<void> {
  const { settings } = service;
  const next = await openApproval(envelope, settings.owners);
  // A successor may be due, and `next` must then be later than it. But a renewal must work even when GitHub does not.
  await service.gate?.successors.promote().catch(() => {});
  checkMayReplace(settings.approval.current, next);
  checkValidity(next.predicate, new Date().toISOString());
  await checkRoleKeys(settings.keys, next.predicate);
  const { manifest } = parseBundle(approvedBundle(next.predicate.bundle, bundle));
  checkApprovedSettings(approvedConfiguration(next.predicate, undefined), manifest);
  storeBundle(bundle);

  const isInForceAlready = next.digest === settings.approval.current.digest;
  if (!isInForceAlready && isSuccessor(next)) return gateOf(service).successors.add(next);
  settings.approval.replaceWith(next);
  settings.say(`Approval ${next.predicate.version} is in force`);
}

/** Only a waiver that a trusted owner has signed is stored. */
export async function waive({ settings }: Service, envelope: string): Promise<void> {
  await openOwners("waiver", envelope, settings.owners);
  await settings.records.waive(envelope);
}

/** Only a gap that a trusted owner has signed is stored. */
export async function acceptGap({ settings }: Service, envelope: string): Promise<void> {
  const [{ predicate }] = await openOwners("gap", envelope, settings.owners);
  await settings.records.acceptGap(envelope);
  settings.say(`The owner has accepted a gap in the attempt log: ${predicate.reason}`);
}
