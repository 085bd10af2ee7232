/** Builds a candidate for a run that is yet to come, on the terms of that run. */
import { type Built, prebuildCandidate } from "../../controller/prebuild.ts";
import type { Cause } from "../../evidence-schema/blocked.ts";
import { newSigningKey, publicPem } from "../../evidence-schema/keys.ts";
import { judgeAbandoned } from "../judge/abandoned.ts";
import { checkRoleKeys, type PublicKeys } from "../roles/keys.ts";
import { planOf } from "./plan.ts";
import { preflight } from "./preflight.ts";
import type { Approver, RunRequest } from "./request.ts";

/** A build has neither a provider nor a judge, so a self-approved build pins keys that nobody holds. */
async function publicKeysOf(approver: Approver): Promise<PublicKeys> {
  if (approver.kind === "owner") return checkRoleKeys(approver.keys, approver.approval.predicate);
  return { provider: publicPem(newSigningKey()), judge: undefined };
}

/** The build's log goes to the request's `out`. Gives what this machine lacks, if the build cannot begin. */
export async function prebuildFor(request: RunRequest): Promise<{ built: Built } | { refusals: Cause[] }> {
  const refusals = await preflight(request);
  if (refusals.length > 0) return { refusals };
  const plan = await planOf(request, await publicKeysOf(request.approver));
  return { built: await prebuildCandidate(plan, { say: request.say, judgeAbandoned }, request.interrupt) };
}
