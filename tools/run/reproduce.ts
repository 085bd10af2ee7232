/** Runs on the terms of an approval, without its keys. The digest in a check's address pins them, so the service needs no trust. */
import * as z from "zod";
import { Blocked, messageOf, orBlock, UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { Envelope } from "../../evidence-schema/envelope.ts";
import { Approval } from "../../evidence-schema/statements.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import { call, gist } from "../../platform/http.ts";
import { readText } from "../../platform/inputs.ts";
import { ApprovalWithBundle } from "../../service/api/formats.ts";
import { type Authority, approvedConfiguration, type Selection, selfApprove } from "./approval.ts";

function payloadOf(envelope: string): Buffer {
  return Buffer.from(Envelope.parse(JSON.parse(envelope)).payload, "base64");
}

async function fetchTerms(url: string): Promise<[envelope: string, bundle: Buffer]> {
  const digest = /\/terms\/([0-9a-f]{64})$/.exec(url)?.[1];
  if (!digest) throw new UsageError("--terms takes the address in a check, which ends in /terms/ and a digest.");
  const reply = await call(url).catch(messageOf);
  if (typeof reply !== "string" && reply.status === 404)
    throw new Blocked("approval-superseded", "These terms are not in use. Take the command from the latest check.");
  if (typeof reply === "string" || reply.status !== 200)
    throw new Blocked(
      "controller-unreachable",
      `${url} gives no terms: ${typeof reply === "string" ? reply : gist(reply)}`,
    );
  return orBlock("not-approved", `${url} gives other terms than it names`, () => {
    const { approval, bundle } = ApprovalWithBundle.parse(JSON.parse(String(reply.body)));
    if (sha256(payloadOf(approval)) !== digest) throw new Error("their digest differs");
    return [approval, Buffer.from(bundle, "base64")];
  });
}

/** `place` is the address in a check, or an approval's file. That one's bundle is given, or in the store. */
export async function reproduce(place: string, selection: Selection, given?: Buffer): Promise<Authority> {
  const [envelope, bundle] = /^https?:/.test(place) ? await fetchTerms(place) : [await readText(place), given];
  const { predicate } = orBlock("not-approved", `${place} is no approval`, () =>
    z.object({ predicate: Approval }).parse(JSON.parse(String(payloadOf(envelope)))),
  );
  const configuration = approvedConfiguration(predicate, undefined);
  return selfApprove(approvedBundle(predicate.bundle, bundle), configuration, selection, predicate.rules);
}
