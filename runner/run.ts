/** Joins the roles on one machine. */
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { conduct } from "../controller/conduct.ts";
import type { CandidateSpec, Partners } from "../controller/plan.ts";
import { messageOf, UsageError } from "../evidence-schema/blocked.ts";
import { type Evidence, readFolder } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { privatePem, publicPem } from "../evidence-schema/keys.ts";
import { ProviderAddress } from "../evidence-schema/provider.ts";
import { signStatement } from "../evidence-schema/statements.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { type HostPort, LOOPBACK } from "../evidence-schema/wire.ts";
import { judge } from "../judge/judge.ts";
import type { Authority } from "./authority.ts";
import { storeBundle } from "./bundles.ts";
import { cache, home } from "./places.ts";
import { startRole } from "./role-process.ts";

export interface RunRequest {
  readonly authority: Authority;
  readonly candidate: CandidateSpec;
  readonly out?: string | undefined;
  readonly providerListen?: HostPort | undefined;
  readonly providerUrl?: string | undefined;
  /** Takes the ticket to a verifier elsewhere. Without it, one is started here. */
  readonly issue?: Partners["issue"] | undefined;
  readonly say: Partners["say"];
  readonly interrupt: AbortSignal;
}

export interface Judged {
  readonly verdict: Verdict;
  readonly evidence: Evidence;
  /** Where the evidence is. */
  readonly out: string;
}

/** Sorts by time, as in `20261225-203000-1a2b3c4d`. */
function newRunId(): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${time}-${randomBytes(4).toString("hex")}`;
}

/** Evidence is never written over, or in among, other files. */
export function makeEmptyFolder(out: string): void {
  try {
    if (existsSync(out) && readdirSync(out).length > 0) throw new Error("it is not empty");
    mkdirSync(out, { recursive: true });
  } catch (error) {
    throw new UsageError(`The evidence cannot go into ${out}: ${messageOf(error)}`);
  }
}

async function gather(request: RunRequest, id: string, out: string): Promise<void> {
  const { authority, candidate, providerUrl, say } = request;
  const { approval, configuration, manifest, scenarios, keys } = authority;
  const bundle = storeBundle(authority.bundle);
  const provider = startRole("provider");
  const verifier = request.issue ? undefined : startRole("verifier");
  provider.tell({ signingKey: privatePem(keys.provider), listen: request.providerListen ?? LOOPBACK });
  const partners: Partners = {
    provider: async () => ProviderAddress.parse(JSON.parse(await provider.firstLine())),
    async issue(ticket) {
      verifier?.tell({ ticket, bundle });
      await (request.issue?.(ticket) ?? verifier?.ended);
    },
    say,
  };
  const places = { out, home: home(), cache: cache() };
  const plan = { id, approval, configuration, manifest, scenarios, candidate, key: keys.controller, providerUrl };
  try {
    await conduct({ ...plan, ...places }, partners, request.interrupt);
  } finally {
    await Promise.all([provider.stop(), verifier?.stop()]);
    rmSync(join(places.home, "runs", id), { recursive: true, force: true });
  }
}

export async function run(request: RunRequest): Promise<Judged> {
  const { owner, approval, bundle, keys } = request.authority;
  const id = newRunId();
  const out = request.out ?? join("evidence", id);
  makeEmptyFolder(out);
  if (approval.predicate.selfApproved) writeFileSync(join(out, FILES.ownerKey), publicPem(owner));
  await gather(request, id, out);

  const evidence = readFolder(out);
  const verdict = await judge(evidence, { owner, bundle: () => bundle });
  const subjects = { candidate: verdict.candidate?.artifact ?? approval.digest };
  writeFileSync(join(out, FILES.verdict), (await signStatement("verdict", verdict, subjects, keys.judge)).envelope);
  return { verdict, evidence, out };
}
