/** Judges the controller's attempts afresh. The log says which there were, and nothing in it can make a pass. */
import type { KeyObject } from "node:crypto";
import { unpackArchive } from "../evidence-schema/archive.ts";
import type { LoggedRun } from "../evidence-schema/attempts.ts";
import { Blocked, causeOf } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import type { Records } from "../evidence-schema/service.ts";
import { approvalIn } from "../evidence-schema/shards.ts";
import { type Approval, openApproval, type Signed } from "../evidence-schema/statements.ts";
import { blockedVerdict, type Verdict } from "../evidence-schema/verdict.ts";
import { judge } from "../judge/judge.ts";

export interface Examined {
  readonly logged: LoggedRun;
  readonly verdict: Verdict;
  /** The SHA-256 of the archive. */
  readonly archive?: string;
  /** The one in the evidence, if a trusted owner signed it. */
  readonly approval?: Signed<Approval> | undefined;
  /** Whether this is the very evidence that the log names, and nothing has happened to it since. */
  readonly whole: boolean;
}

/** Why the design's invariants keep this verdict from being published, if they do. */
export function exclusion(
  { selfApproved, approval, source, omitted }: Verdict,
  current: Signed<Approval>,
): string | undefined {
  if (selfApproved) return "it is self-approved";
  if (approval !== undefined && approval !== current.digest)
    return `it was not under approval ${current.predicate.version}, the current one`;
  if (source?.kind === "image" && !(source.commit && current.predicate.images?.includes(source.digest)))
    return "its image has no --commit, or is not named in the approval";
  if (approval !== undefined && source?.kind !== "git" && source?.kind !== "image")
    return "its candidate is no commit that the controller built";
  return omitted.length > 0 ? `it left out ${omitted.length} of the contract's scenarios` : undefined;
}

/** The same, as far as the log tells. Anyone can add to a log, so only the approved controller's entries are its word. */
export function loggedExclusion(
  { began, approval, key, bound }: LoggedRun,
  current: Signed<Approval>,
): string | undefined {
  const claimed = {
    ...blockedVerdict(),
    selfApproved: began.selfApproved,
    approval,
    source: bound?.source ?? undefined,
  };
  return (
    exclusion(claimed, current) ??
    (key === current.predicate.keys.controller ? undefined : "the approved controller did not log it")
  );
}

const REMEMBERED = 300;

export class Examiner {
  private readonly known = new Map<string, Examined>();

  constructor(
    private readonly records: Records,
    private readonly owners: readonly KeyObject[],
    /** Bundles that the publisher has for itself. Any other comes from the controller, and the judge checks its digest. */
    private readonly bundle: (digest: string) => Buffer | undefined,
  ) {}

  /** Throws if the controller cannot be asked, since that says nothing of the attempt. */
  async examine(logged: LoggedRun): Promise<Examined> {
    const examined = { ...(this.known.get(logged.run) ?? (await this.afresh(logged))), logged };
    // What is not whole may yet be restored. The rest is kept in the order of its last use.
    this.known.delete(logged.run);
    if (examined.whole) this.known.set(logged.run, examined);
    for (const run of [...this.known.keys()].slice(0, -REMEMBERED)) this.known.delete(run);
    return examined;
  }

  private async afresh(logged: LoggedRun): Promise<Examined> {
    const { run, ended } = logged;
    const unjudged = (error: unknown): Examined => ({ logged, verdict: blockedVerdict(causeOf(error)), whole: !ended });
    if (!ended) return unjudged(new Blocked("interrupted", `The controller died during the run ${run}.`));
    const bytes = await this.records.evidence(run);
    if (!bytes) return unjudged(new Blocked("evidence-lost", `The controller has no evidence of ${run}.`));
    const evidence = await unpackArchive(bytes).catch(unjudged);
    if ("logged" in evidence) return evidence;

    const approval = await openApproval(approvalIn(evidence), this.owners).catch(() => undefined);
    const digest = approval?.predicate.bundle;
    const bundle = digest ? (this.bundle(digest) ?? (await this.records.bundle(digest))) : undefined;
    const verdict = await judge(evidence, { owners: this.owners, bundle: () => bundle });
    if (verdict.seal !== undefined && (verdict.seal !== ended.seal || verdict.run !== run))
      return unjudged(new Blocked("proof-foreign", `The evidence is not that which the log names for ${run}.`));
    const whole = verdict.seal !== undefined && verdict.blockers.every(({ code }) => ended.blocked.includes(code));
    return { logged, verdict, archive: sha256(bytes), approval, whole };
  }
}
