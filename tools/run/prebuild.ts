/** Builds a candidate for a run that is yet to come, on the terms of that run. */
import { type Built, prebuildCandidate } from "../../controller/prebuild.ts";
import { newSigningKey, publicPem } from "../../evidence-schema/keys.ts";
import { judgeAbandoned } from "../judge/abandoned.ts";
import { checkRoleKeys, type PublicKeys } from "../roles/keys.ts";
import { credentialsOf, type Grant } from "./approval.ts";
import { planOf, type RunRequest } from "./run.ts";

/** A build has neither a provider nor a judge, so a self-approved one pins keys that nobody holds. */
async function publicKeysOf(grant: Grant): Promise<PublicKeys> {
  if (grant.kind === "owner") return checkRoleKeys(grant.keys, grant.approval.predicate);
  return { provider: publicPem(newSigningKey()), judge: undefined };
}

/** `logs` is the folder for the build's log, if the caller wants it. */
export async function buildFor(request: RunRequest, id: string, logs: string | undefined): Promise<Built> {
  const { grant } = request.authority;
  const credentials = await credentialsOf(grant, await publicKeysOf(grant));
  return prebuildCandidate(
    planOf(request, credentials, id, logs),
    { say: request.say, judgeAbandoned },
    request.interrupt,
  );
}
