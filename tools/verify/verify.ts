/** The verifier's half of a run whose controller is elsewhere. */
import type { KeyObject } from "node:crypto";
import { join } from "node:path";
import { unpackArchive } from "../../evidence-schema/archive.ts";
import { Blocked, UsageError } from "../../evidence-schema/blocked.ts";
import { writeFolder } from "../../evidence-schema/evidence.ts";
import { parsePublicKey } from "../../evidence-schema/keys.ts";
import { openApproval } from "../../evidence-schema/statements.ts";
import type { Ticket } from "../../evidence-schema/ticket.ts";
import { judge } from "../../judge/judge.ts";
import { type JudgeOptions, scopeOf } from "../../judge/options.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { EVIDENCE_ROOT } from "../../platform/places.ts";
import { openTicket, verify } from "../../verifier/verify.ts";
import type { Judged } from "../judge/judged.ts";
import { readTicket } from "./ticket-file.ts";

export interface VerifyRequest extends Pick<JudgeOptions, "only" | "require"> {
  readonly ticket: string;
  readonly owners: readonly KeyObject[];
  readonly bundle: Buffer | undefined;
  readonly out?: string | undefined;
  say(text: string): void;
}

/** The key that comes with a ticket is trusted only for a self-approved run. */
async function throwAwayOwnerOf(ticket: Ticket): Promise<KeyObject> {
  const needsTrust = new UsageError("This ticket is for an approved run. Give --trust the owner's public key.");
  if (!ticket.owner) throw needsTrust;
  const owner = parsePublicKey(ticket.owner);
  const { predicate } = await openApproval(ticket.approval, [owner]);
  if (!predicate.selfApproved) throw needsTrust;
  return owner;
}

/** A ticket opens its run once, so all that could be refused here is refused before it is used. */
export async function verifyRemotely(request: VerifyRequest): Promise<Judged> {
  const ticket = await readTicket(request.ticket);
  const owners = request.owners.length > 0 ? request.owners : [await throwAwayOwnerOf(ticket)];
  const assignment = await openTicket(ticket, owners);
  const { approval, binding } = assignment;
  const bundle = approvedBundle(approval.predicate.bundle, request.bundle);
  scopeOf(approval.predicate, binding.predicate, request);
  const { run } = binding.predicate;
  const out = request.out ?? join(EVIDENCE_ROOT, `${run}-verifier`);
  makeEmptyFolder(out);

  request.say(`Playing the scenarios through ${ticket.gateway}`);
  const archive = await verify(assignment, bundle);
  if (!archive) throw new Blocked("verifier-lost", "The gateway hung up before it had sent the evidence.");
  request.say("Judging the evidence");
  const evidence = await unpackArchive(archive);
  await writeFolder(evidence, out);
  const verdict = await judge(evidence, { ...request, owners, current: approval, bundle: () => bundle });
  if (verdict.run !== undefined && verdict.run !== run) {
    throw new Blocked("proof-foreign", `The gateway sent the evidence of the run ${verdict.run}, not of ${run}.`);
  }
  return { verdict, evidence, out };
}
