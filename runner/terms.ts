/** Runs on the terms of a red check. The digest at the end of the address pins them, so the service need not be trusted. */
import { z } from "zod";
import { Blocked, messageOf, orBlock, UsageError } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { Envelope } from "../evidence-schema/envelope.ts";
import { call, gist } from "../evidence-schema/http.ts";
import { Terms } from "../evidence-schema/service.ts";
import { Approval } from "../evidence-schema/statements.ts";
import { type Authority, approvedConfiguration, type Selection, selfApprove } from "./authority.ts";
import { approvedBundle } from "./bundles.ts";

export async function reproduce(url: string, selection: Selection): Promise<Authority> {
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

  const [approval, bundle] = orBlock("not-approved", `${url} gives other terms than it names`, () => {
    const terms = Terms.parse(JSON.parse(String(reply.body)));
    const payload = Buffer.from(Envelope.parse(JSON.parse(terms.approval)).payload, "base64");
    if (sha256(payload) !== digest) throw new Error(`their digest is ${sha256(payload)}`);
    const { predicate } = z.object({ predicate: Approval }).parse(JSON.parse(String(payload)));
    return [predicate, approvedBundle(predicate.bundle, Buffer.from(terms.bundle, "base64"))] as const;
  });
  return selfApprove(bundle, approvedConfiguration(approval, undefined), selection, approval.rules);
}
