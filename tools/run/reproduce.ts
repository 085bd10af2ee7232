/** The terms of an approval, for a run without its keys. The digest in a check's address pins them, so the service needs no trust. */
import { Blocked, messageOf, orBlock, UsageError } from "../../evidence-schema/blocked.ts";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import { type Approval, unverifiedApproval } from "../../evidence-schema/statements.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import { call, gist } from "../../platform/http.ts";
import { readText } from "../../platform/inputs.ts";
import { ApprovalWithBundle } from "../../service/api/formats.ts";
import { approvedConfiguration } from "./approval.ts";

async function fetchApproval(url: string): Promise<{ envelope: string; bundle: Buffer }> {
  const digest = /\/terms\/([0-9a-f]{64})$/.exec(url)?.[1];
  if (!digest) throw new UsageError("--terms takes the address in a check, which ends in /terms/ and a digest.");
  const reply = await call(url).catch((error: unknown) => {
    throw new Blocked("controller-unreachable", `${url} gives no terms: ${messageOf(error)}`);
  });
  if (reply.status === 404)
    throw new Blocked("approval-superseded", "These terms are not in use. Take the command from the latest check.");
  if (reply.status !== 200) throw new Blocked("controller-unreachable", `${url} gives no terms: ${gist(reply)}`);
  return orBlock("not-approved", `${url} gives other terms than it names`, () => {
    const { approval, bundle } = ApprovalWithBundle.parse(JSON.parse(String(reply.body)));
    if (unverifiedApproval(approval).digest !== digest) throw new Error("their digest differs");
    return { envelope: approval, bundle: Buffer.from(bundle, "base64") };
  });
}

/** `place` is the address in a check, or an approval's file. The bundle of a file is `given`, or in the store. */
export async function reproduce(
  place: string,
  given: Buffer | undefined,
): Promise<{ bundle: Buffer; configuration: Configuration; statuses: Approval["rules"] }> {
  const isAddress = /^https?:/.test(place);
  const { envelope, bundle } = isAddress
    ? await fetchApproval(place)
    : { envelope: await readText(place), bundle: given };
  const { predicate } = orBlock("not-approved", `${place} is no approval`, () => unverifiedApproval(envelope));
  return {
    configuration: approvedConfiguration(predicate, undefined),
    bundle: approvedBundle(predicate.bundle, bundle),
    statuses: predicate.rules,
  };
}
