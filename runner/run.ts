/** Joins the roles on one machine. */
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { conduct } from "../controller/conduct.ts";
import type { CandidateSpec, Partners, Plan } from "../controller/plan.ts";
import { RunFolder } from "../controller/state/run-folder.ts";
import { type HostPort, LOOPBACK } from "../evidence-schema/address.ts";
import { makeEmptyFolder } from "../evidence-schema/disk.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { publicPem } from "../evidence-schema/keys.ts";

import type { Ticket } from "../evidence-schema/ticket.ts";
import { blockedVerdict, type Verdict } from "../evidence-schema/verdict.ts";
import { judge } from "../judge/judge.ts";
import { signVerdict } from "./attestation.ts";
import type { Authority } from "./authority.ts";

import { cache, EVIDENCE_ROOT, home, KEYS_FOLDER } from "./places.ts";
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
  readonly say: Partners["say"];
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

export function planOf(request: RunRequest, id: string, out: string | undefined): Plan {
  const { approval, configuration, manifest, scenarios, shard, owner, keys } = request.authority;
  const { candidate, sandboxed, providerUrl, remote, daily } = request;
  const places = { out, home: request.home ?? home(), cache: cache() };
  const hidden = [...Object.values(places), EVIDENCE_ROOT, KEYS_FOLDER, ...(request.secret ?? [])];
  const secret = hidden.flatMap((path) => (path ? [resolve(path)] : []));
  const terms = {
    approval,
    configuration,
    manifest,
    scenarios,
    shard,
    owner,
    key: keys.controller,
    jobs: jobsOf(request),
  };
  return { id, ...terms, candidate, sandboxed, secret, providerUrl, daily, gateway: remote?.gateway, ...places };
}

export async function run(request: RunRequest): Promise<Judged> {
  const { authority, remote } = request;
  const { owner, approval, keys } = authority;
  const { id = newRunId() } = request;
  const out = request.out === null ? undefined : (request.out ?? join(EVIDENCE_ROOT, id));
  const refusals = await preflight(authority, request.candidate, request.sandboxed, out ?? home());
  if (refusals.length > 0) return { verdict: blockedVerdict(...refusals) };

  const plan = planOf(request, id, out);
  mkdirSync(plan.home, { recursive: true, mode: 0o700 });
  if (out) makeEmptyFolder(out);
  const roles = request.roles ?? roleProcesses(authority, request.providerListen ?? LOOPBACK, !remote);
  const ownKey = approval.predicate.selfApproved ? publicPem(owner) : undefined;

  const partners: Partners = {
    provider: roles.provider,
    issue: (ticket) => (remote ? remote.issue({ ...ticket, owner: ownKey }) : roles.verify(ticket)),
    async judge(sealed) {
      const verdict = await judge(sealed, { owners: [owner], bundle: () => authority.bundle });
      return { verdict, envelope: keys.judge && (await signVerdict(verdict, keys.judge)) };
    },
    say: request.say,
  };
  const { verdict, evidence } = await conduct(plan, partners, request.interrupt).finally(roles.stop);
  const { storage } = new RunFolder(plan.home, id);
  return { verdict, evidence, out, storage: existsSync(storage) ? storage : undefined };
}
