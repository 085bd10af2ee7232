/** Joins the roles on one machine. */
import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { conduct } from "../controller/conduct.ts";
import type { CandidateSpec, Partners, Plan } from "../controller/plan.ts";
import { RunFolder } from "../controller/state/run-folder.ts";
import { type HostPort, LOOPBACK } from "../evidence-schema/address.ts";
import { makeEmptyFolder } from "../evidence-schema/disk.ts";
import { type Evidence, readFolder } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { privatePem, publicPem } from "../evidence-schema/keys.ts";
import { ProviderAddress } from "../evidence-schema/provider.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";
import { blockedVerdict, type Verdict } from "../evidence-schema/verdict.ts";
import { judge } from "../judge/judge.ts";
import { signVerdict } from "./attestation.ts";
import type { Authority } from "./authority.ts";
import { storeBundle } from "./bundles.ts";
import { cache, EVIDENCE_ROOT, home } from "./places.ts";
import { preflight } from "./preflight.ts";
import { startRole } from "./role-process.ts";

export interface RunRequest {
  readonly authority: Authority;
  readonly candidate: CandidateSpec;
  readonly sandboxed: boolean;
  readonly out?: string | undefined;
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
  readonly evidence?: Evidence;
  /** Where the evidence is. A run that preflight refused has none. */
  readonly out?: string;
  /** Where the candidate's storage is, if it was kept. */
  readonly storage?: string | undefined;
}

/** Sorts by time, as in `20261225-203000-1a2b3c4d`. */
function newRunId(): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${time}-${randomBytes(4).toString("hex")}`;
}

function planOf(request: RunRequest, id: string, out: string): Plan {
  const { approval, configuration, manifest, scenarios, owner, keys } = request.authority;
  const { candidate, sandboxed, providerUrl, remote } = request;
  const places = { out, home: home(), cache: cache() };
  const secret = [...Object.values(places), EVIDENCE_ROOT, ...(request.secret ?? [])].map((path) => resolve(path));
  const terms = { approval, configuration, manifest, scenarios, owner, key: keys.controller };
  return { id, ...terms, candidate, sandboxed, secret, providerUrl, gateway: remote?.gateway, ...places };
}

export async function run(request: RunRequest): Promise<Judged> {
  const { authority, remote } = request;
  const { owner, approval, keys } = authority;
  const id = newRunId();
  const out = request.out ?? join(EVIDENCE_ROOT, id);
  const refusals = await preflight(authority, request.candidate, request.sandboxed, out);
  if (refusals.length > 0) return { verdict: blockedVerdict(...refusals) };

  makeEmptyFolder(out);
  const ownKey = approval.predicate.selfApproved ? publicPem(owner) : undefined;
  if (ownKey) writeFileSync(join(out, FILES.ownerKey), ownKey);
  const bundle = storeBundle(authority.bundle);
  const provider = startRole("provider");
  const verifier = remote ? undefined : startRole("verifier");
  provider.tell({ signingKey: privatePem(keys.provider), listen: request.providerListen ?? LOOPBACK });
  let evidence: Evidence = new Map();

  const partners: Partners = {
    provider: async () => ProviderAddress.parse(JSON.parse(await provider.firstLine())),
    async issue(ticket) {
      verifier?.tell({ ticket, owner: publicPem(owner), bundle });
      await (remote ? remote.issue({ ...ticket, owner: ownKey }) : verifier?.ended);
    },
    async judge() {
      evidence = readFolder(out);
      const verdict = await judge(evidence, { owners: [owner], bundle: () => authority.bundle });
      if (keys.judge) writeFileSync(join(out, FILES.verdict), await signVerdict(verdict, keys.judge), { flag: "wx" });
      return verdict;
    },
    say: request.say,
  };
  try {
    const verdict = await conduct(planOf(request, id, out), partners, request.interrupt);
    const { storage } = new RunFolder(home(), id);
    return { verdict, evidence, out, storage: existsSync(storage) ? storage : undefined };
  } finally {
    await Promise.all([provider.stop(), verifier?.stop()]);
  }
}
