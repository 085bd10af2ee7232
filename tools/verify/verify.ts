/** The verifier's half of a run whose controller is elsewhere. */
import type { KeyObject } from "node:crypto";
import { join } from "node:path";
import { unpackArchive } from "../../evidence-schema/archive.ts";
import { Blocked, messageOf, UsageError } from "../../evidence-schema/blocked.ts";
import { writeFolder } from "../../evidence-schema/evidence.ts";
import { parsePublicKey } from "../../evidence-schema/keys.ts";
import { Ticket } from "../../evidence-schema/ticket.ts";
import { judge } from "../../judge/judge.ts";
import { scopeOf } from "../../judge/options.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { readText } from "../../platform/inputs.ts";
import { EVIDENCE_ROOT } from "../../platform/places.ts";
import { openTicket, verify } from "../../verifier/verify.ts";
import type { Selection } from "../run/approval.ts";
import type { Judged } from "../run/run.ts";

export interface VerifyRequest extends Selection {
  readonly ticket: string;
  readonly owners: readonly KeyObject[];
  readonly bundle: Buffer | undefined;
  readonly out?: string | undefined;
  say(text: string): void;
}

export async function readTicket(path: string): Promise<Ticket> {
  try {
    return Ticket.parse(JSON.parse(await readText(path)));
  } catch (error) {
    // The parser's own message would quote the file, and with it the key.
    throw new UsageError(`${path} is no ticket: ${error instanceof SyntaxError ? "it is not JSON" : messageOf(error)}`);
  }
}

/** A ticket opens its run once, so all that could be refused here is refused before it is used. */
export async function verifyRemotely(request: VerifyRequest): Promise<Judged> {
  const ticket = await readTicket(request.ticket);
  const owners = request.owners.length > 0 || !ticket.owner ? request.owners : [parsePublicKey(ticket.owner)];
  const needsTrust = new UsageError("This ticket is for an approved run. Give --trust the owner's public key.");
  if (owners.length === 0) throw needsTrust;
  const assignment = await openTicket(ticket, owners);
  const { approval, binding } = assignment;
  if (request.owners.length === 0 && !approval.predicate.selfApproved) throw needsTrust;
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
