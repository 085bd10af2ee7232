/** Joins the roles on one machine. */
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { executeRun } from "../../controller/execute.ts";
import type { Dependencies, Plan } from "../../controller/plan.ts";
import { RunFolder } from "../../controller/state/run-folder.ts";
import { causeOf } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import type { Ticket } from "../../evidence-schema/ticket.ts";
import { blockedVerdict, type Verdict, withAdvice } from "../../evidence-schema/verdict.ts";
import { type HostPort, LOOPBACK } from "../../platform/address.ts";
import { storeBundle } from "../../platform/bundle-store.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { cache, EVIDENCE_ROOT, home, KEYS_FOLDER } from "../../platform/places.ts";
import { judgeAbandoned } from "../judge/abandoned.ts";
import { type Authority, type Credentials, credentialsOf } from "./approval.ts";
import { preflight } from "./preflight.ts";
import { type Roles, roleProcesses } from "./roles.ts";

export interface RunRequest {
  readonly authority: Authority;
  readonly candidate: CandidateSpec;
  readonly sandboxed: boolean;
  /** The most servers that run at once. */
  readonly jobs?: number | undefined;
  readonly id?: string;
  /** Null for no other copy of the evidence than the controller's own. */
  readonly out?: string | null | undefined;
  readonly daily?: boolean | undefined;
  /** In place of this machine's state, and of a process for each role. */
  readonly home?: string;
  readonly roles?: Roles;
  /** More paths to hide from the candidate. */
  readonly secret?: readonly string[];
  readonly providerListen?: HostPort | undefined;
  readonly providerUrl?: string | undefined;
  /** For a verifier elsewhere. Without it, one is started here. */
  readonly remote?:
    | { readonly gateway: NonNullable<Plan["gateway"]>; issue(ticket: Ticket): Promise<void> }
    | undefined;
  readonly say: Dependencies["say"];
  readonly interrupt: AbortSignal;
}

export interface Judged {
  readonly verdict: Verdict;
  readonly evidence?: Evidence | undefined;
  /** Where the evidence is. A run that preflight refused has none. */
  readonly out?: string;
  /** Where the candidate's storage is, if it was kept. */
  readonly storage?: string | undefined;
  /** What a rerun needs of the command line, beyond what the evidence says. */
  readonly flags?: readonly string[];
}

/** Each server may use all of `limits.memory`. */
const USUAL_MAX_JOBS = 4;

/** Sorts by time, as in `20261225-203000-1a2b3c4d`. */
export function newRunId(): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${time}-${randomBytes(4).toString("hex")}`;
}

/** Two copies of a command that nothing confines could get in each other's way, and a URL is one server. */
function jobsOf({ jobs, candidate, sandboxed }: RunRequest): number {
  if (candidate.kind === "url") return 1;
  return jobs ?? (candidate.kind === "command" && !sandboxed ? 1 : Math.min(availableParallelism(), USUAL_MAX_JOBS));
}

export function planOf(request: RunRequest, credentials: Credentials, id: string, out: string | undefined): Plan {
  const { configuration, manifest, scenarios, shard } = request.authority;
  const { candidate, sandboxed, providerUrl, remote, daily } = request;
  const places = { out, home: request.home ?? home(), cache: cache() };
  const hidden = [...Object.values(places), EVIDENCE_ROOT, KEYS_FOLDER, ...(request.secret ?? [])];
  const secret = hidden.flatMap((path) => (path ? [resolve(path)] : []));
  const terms = { ...credentials, configuration, manifest, scenarios, shard, jobs: jobsOf(request) };
  return { id, ...terms, candidate, sandboxed, secret, providerUrl, daily, gateway: remote?.gateway, ...places };
}

/** The loss of the signer blocks a pass. Any other verdict stands, unsigned, so that a failure still reaches the log. */
async function signed(verdict: Verdict, roles: Roles): ReturnType<Dependencies["judge"]> {
  try {
    return { verdict, envelope: await roles.sign(verdict) };
  } catch (error) {
    if (verdict.result !== "pass") return { verdict, envelope: undefined };
    return { verdict: { ...verdict, result: "blocked", blockers: [withAdvice(causeOf(error))] }, envelope: undefined };
  }
}

function partnersOf(
  { authority, remote, say }: RunRequest,
  { approval, owner }: Credentials,
  roles: Roles,
): Dependencies {
  const ownKey = approval.predicate.selfApproved ? publicPem(owner) : undefined;
  const terms = { owners: [owner], bundle: () => authority.bundle };
  return {
    provider: roles.provider,
    issue(ticket) {
      roles.prepareJudge();
      return remote ? remote.issue({ ...ticket, owner: ownKey }) : roles.verify(ticket, owner);
    },
    judge: async (sealed) => signed(await roles.judge(sealed, terms), roles),
    judgeAbandoned,
    say,
  };
}

async function runWith(request: RunRequest, roles: Roles): Promise<Judged> {
  const { authority, id = newRunId() } = request;
  const out = request.out === null ? undefined : (request.out ?? join(EVIDENCE_ROOT, id));
  const refusals = await preflight(authority, request.candidate, request.sandboxed, out ?? home());
  const credentials = await credentialsOf(authority.grant, await roles.publicKeys());
  if (refusals.length > 0) return { verdict: blockedVerdict(...refusals) };

  const plan = planOf(request, credentials, id, out);
  mkdirSync(plan.home, { recursive: true, mode: 0o700 });
  if (out) makeEmptyFolder(out);
  if (!request.roles) storeBundle(authority.bundle);
  const { verdict, evidence } = await executeRun(plan, partnersOf(request, credentials, roles), request.interrupt);
  const { storage } = new RunFolder(plan.home, id);
  return { verdict, evidence, out, storage: existsSync(storage) ? storage : undefined };
}

export async function run(request: RunRequest): Promise<Judged> {
  const { authority, providerListen = LOOPBACK, remote } = request;
  const roles = request.roles ?? roleProcesses(authority, providerListen, !remote);
  return runWith(request, roles).finally(roles.stop);
}
