/** Makes the controller's plan of a caller's request: the scenarios, the signed approval, the keys and the places. */
import { createPublicKey, randomBytes } from "node:crypto";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import type { Plan } from "../../controller/plan.ts";
import { newSigningKey, publicPem } from "../../evidence-schema/keys.ts";
import { requireRules } from "../../evidence-schema/selection.ts";
import type { Approval } from "../../evidence-schema/statements.ts";
import { pin, signApproval, suggestedStatuses } from "../../owner/approval.ts";
import { cache, EVIDENCE_ROOT, home, KEYS_FOLDER } from "../../platform/places.ts";
import { checkPinned, type PublicKeys, readControllerKey } from "../roles/keys.ts";
import { checkApprovedSettings } from "./approval.ts";
import type { RunRequest } from "./request.ts";
import { scenariosFor } from "./selection.ts";

const DAY_MS = 86_400_000;
/** Each server may use all of `limits.memory`. */
export const USUAL_MAX_JOBS = 4;

type Credentials = Pick<Plan, "approval" | "owner" | "key">;

/** Sorts by time, as in `20261225-203000-1a2b3c4d`. */
export function newRunId(): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${time}-${randomBytes(4).toString("hex")}`;
}

function jobsOf({ jobs, candidate, sandboxed }: RunRequest): number {
  if (candidate.kind === "url") return 1;
  if (jobs !== undefined) return jobs;
  // Two copies of a command that nothing confines could get in each other's way.
  if (candidate.kind === "command" && !sandboxed) return 1;
  return Math.min(availableParallelism(), USUAL_MAX_JOBS);
}

/** The private keys live only in memory, so once the run is over nobody can sign for it. */
async function selfApprove(
  { bundle, configuration }: RunRequest,
  rules: Approval["rules"],
  others: PublicKeys,
): Promise<Credentials> {
  const owner = newSigningKey();
  const key = newSigningKey();
  const approval: Approval = {
    version: 1,
    previous: null,
    selfApproved: true,
    repository: null,
    notBefore: new Date(Date.now() - DAY_MS).toISOString(),
    notAfter: new Date(Date.now() + 2 * DAY_MS).toISOString(),
    ...pin(bundle, configuration),
    rules,
    keys: { controller: publicPem(key), provider: others.provider, judge: others.judge ?? publicPem(newSigningKey()) },
  };
  return { approval: await signApproval(approval, owner), owner: createPublicKey(owner), key };
}

async function credentialsOf(
  request: RunRequest,
  { manifest, scenarios, shard }: Pick<Plan, "manifest" | "scenarios" | "shard">,
  others: PublicKeys,
): Promise<Credentials> {
  const { approver } = request;
  if (approver.kind === "self") {
    const { statuses = suggestedStatuses(manifest), require = [] } = approver;
    return selfApprove(request, requireRules(statuses, require, shard?.of ?? scenarios), others);
  }
  const { approval, owner, keys } = approver;
  checkApprovedSettings(request.configuration, manifest, scenarios);
  const key = await readControllerKey(keys, approval.predicate);
  checkPinned(others, approval.predicate);
  return { approval, owner, key };
}

/**
 * Creates nothing. `others` are the keys that the other roles say they hold: an owner's approval must pin them,
 * and a self-approval is made to pin them.
 */
export async function planOf(request: RunRequest, others: PublicKeys): Promise<Plan> {
  const { configuration, candidate, sandboxed, approver, providerUrl, daily, id = newRunId() } = request;
  const selection = scenariosFor(request);
  const places = {
    out: request.out === null ? undefined : (request.out ?? join(EVIDENCE_ROOT, id)),
    home: request.home ?? home(),
    cache: cache(),
  };
  const keyFolders = approver.kind === "owner" ? [KEYS_FOLDER, approver.keys] : [KEYS_FOLDER];
  const hidden = [...Object.values(places), EVIDENCE_ROOT, ...keyFolders, ...(request.secret ?? [])];
  return {
    id,
    ...selection,
    ...(await credentialsOf(request, selection, others)),
    ...places,
    configuration,
    candidate,
    sandboxed,
    jobs: jobsOf(request),
    secret: hidden.flatMap((path) => (path ? [resolve(path)] : [])),
    gateway: request.remote?.gateway,
    providerUrl,
    daily,
    forPull: request.forPull,
  };
}
