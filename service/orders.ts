/** What an operator can ask for. Each is checked now, so that a mistake is not found only when its turn comes. */

import { Blocked } from "../evidence-schema/blocked.ts";
import { checkMayReplace } from "../evidence-schema/in-force.ts";
import { parseBundle } from "../evidence-schema/manifest.ts";
import { selectScenarios } from "../evidence-schema/selection.ts";
import { checkValidity, openApproval, openOwners } from "../evidence-schema/statements.ts";
import { approvedBundle, storeBundle } from "../platform/bundle-store.ts";
import { checkRoleKeys } from "../tools/roles/keys.ts";
import { approvedConfiguration, checkApprovedSettings } from "../tools/run/approval.ts";
import { history } from "../tools/runs/history.ts";
import { openTicket } from "../verifier/verify.ts";
import { type ApprovalWithBundle, Job, type Order } from "./api/formats.ts";
import type { Gate } from "./gate.ts";
import type { Service } from "./service.ts";

function gateOf({ gate }: Service): Gate {
  if (!gate) throw new Blocked("request-refused", "The service does not gate pull requests: serve it with --gate.");
  return gate;
}

export async function queue(service: Service, { candidate, only, here }: Order): Promise<Job> {
  const { owners, approval } = service.settings;
  if (candidate.kind === "pull") {
    if (only.length > 0) throw new Blocked("request-refused", "A pull request is run on the whole contract.");
    return Job.parse(service.add(await gateOf(service).ask(candidate.number)));
  }
  if (candidate.kind !== "prepared") {
    const { scenarios } = parseBundle(approvedBundle(approval.current.predicate.bundle, undefined)).manifest;
    selectScenarios(
      scenarios.map(({ id }) => id),
      only,
    );
    return Job.parse(service.add({ candidate, only, here: here ?? service.settings.here }));
  }
  if (here || only.length > 0) throw new Blocked("request-refused", "A ticket has its scenarios, and needs a claim.");
  const { ticket, binding, approval: its } = await openTicket(candidate.ticket, owners);
  approvedBundle(its.predicate.bundle, undefined);
  const job = { id: binding.predicate.run, candidate: { kind: candidate.kind }, ticket, here: false };
  return Job.parse(service.add({ ...job, state: "waiting" }));
}

export async function cancel(service: Service, id: string): Promise<void> {
  const job = service.jobs.open.find((each) => each.id === id);
  if (!job) throw new Blocked("not-found", `No job ${id} is open.`);
  const cause = { code: "interrupted", reason: "An operator cancelled it." } as const;
  if (job.state === "running" && !job.ticket) service.lane.stop(cause);
  else service.jobs.end(job, [cause]);
}

export async function release({ settings: { records } }: Service, id: string): Promise<void> {
  const state = (await history(records)).runs.find(({ run }) => run === id)?.state;
  if (!state || state === "unfinished") throw new Blocked("not-found", `No run ${id} has ended.`);
  await records.removeStorage(id);
}

/** The token only lets it be offered. It is the owner's signature that puts it in force. */
export async function activate(service: Service, envelope: string, bundle: Buffer): Promise<void> {
  const { settings } = service;
  const next = await openApproval(envelope, settings.owners);
  // A renewal must work even when GitHub does not.
  await service.gate?.successors.promote().catch(() => {});
  checkMayReplace(settings.approval.current, next);
  checkValidity(next.predicate, new Date().toISOString());
  await checkRoleKeys(settings.keys, next.predicate);
  const { manifest } = parseBundle(approvedBundle(next.predicate.bundle, bundle));
  checkApprovedSettings(approvedConfiguration(next.predicate, undefined), manifest);
  storeBundle(bundle);
  if (next.predicate.pull && next.digest !== settings.approval.current.digest)
    return gateOf(service).successors.add(next);
  settings.approval.replaceWith(next);
  settings.say(`Approval ${next.predicate.version} is in force`);
}

/** What an author needs to reproduce a run. The approval's digest, which only its checks tell, is the key to it. */
export async function terms({ approvals, settings }: Service, digest: string): Promise<ApprovalWithBundle> {
  const approval = approvals.find((each) => each.digest === digest);
  const bundle = approval && (await settings.records.bundle(approval.predicate.bundle));
  if (!bundle) throw new Blocked("not-found", "The controller does not use this approval any more.");
  return { approval: approval.envelope, bundle: bundle.toString("base64") };
}

export async function waive({ settings }: Service, envelope: string): Promise<void> {
  await openOwners("waiver", envelope, settings.owners);
  await settings.records.waive(envelope);
}
