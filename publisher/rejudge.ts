/** Judges the controller's attempts afresh. The log says which there were, and nothing in it can make a pass. */
import type { KeyObject } from "node:crypto";
import { unpackArchive } from "../evidence-schema/archive.ts";
import type { LoggedRun } from "../evidence-schema/attempts.ts";
import { type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { approvalIn, partsOf } from "../evidence-schema/shards.ts";
import { type Approval, openApproval, type Signed } from "../evidence-schema/statements.ts";
import { blockedVerdict, type Verdict } from "../evidence-schema/verdict.ts";
import type { JudgeOptions } from "../judge/options.ts";
import type { Records } from "../service/api/formats.ts";
import { damageOf, interruption } from "./unended.ts";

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

/** The publisher holds the App's key, so this must run the bundle's code in another process. */
export type Judge = (evidence: Evidence, terms: JudgeOptions) => Promise<Verdict>;

/** What the judge says of one archive. */
interface Judgement {
  readonly verdict: Verdict;
  readonly approval: Signed<Approval> | undefined;
  readonly hasRecord: boolean;
}

const REMEMBERED = 300;

function unjudged(logged: LoggedRun, { code, reason }: Cause): Examined {
  if (logged.ended) return { logged, verdict: blockedVerdict({ code, reason }), whole: false };
  const interrupted = interruption(logged);
  const verdict = blockedVerdict({ ...interrupted, reason: `${interrupted.reason} ${reason}` });
  return { logged, verdict, whole: false };
}

export class Rejudger {
  /** By run, for one round. */
  private readonly examined = new Map<string, Examined>();
  /** By the archive's digest, in the order of their last use. They save the judging, and never the fetching. */
  private readonly judgements = new Map<string, Judgement>();
  /** By digest, for one round. */
  private readonly bundles = new Map<string, Buffer | undefined>();

  constructor(
    private readonly records: Records,
    private readonly owners: readonly KeyObject[],
    /** Bundles that the publisher has for itself. Any other comes from the controller, and the judge checks its digest. */
    private readonly ownBundle: (digest: string) => Buffer | undefined,
    private readonly judge: Judge,
  ) {}

  /** Each round asks for the evidence again, so a publisher that has run for long says what a new one would. */
  beginRound(): void {
    this.examined.clear();
    this.bundles.clear();
  }

  /** Throws if the controller cannot be asked or the judge is lost, since that says nothing of the attempt. */
  async examine(logged: LoggedRun): Promise<Examined> {
    const examined = this.examined.get(logged.run) ?? (await this.afresh(logged));
    this.examined.set(logged.run, examined);
    return examined;
  }

  private async afresh(logged: LoggedRun): Promise<Examined> {
    const { run, bound, ended } = logged;
    // No ticket is issued before the binding is logged, so nothing was played.
    if (!ended && !bound) return { logged, verdict: blockedVerdict(interruption(logged)), whole: true };
    const bytes = await this.records.evidence(run);
    if (!bytes) return unjudged(logged, { code: "evidence-lost", reason: `The controller has no evidence of ${run}.` });
    const archive = sha256(bytes);
    const { verdict, approval, hasRecord } = await this.judgementOf(bytes, archive);
    const foreign: Cause = {
      code: "proof-foreign",
      reason: `The evidence is not that which the log names for ${run}.`,
    };

    if (ended) {
      if (verdict.seal !== undefined && (verdict.seal !== ended.seal || verdict.run !== run))
        return unjudged(logged, foreign);
      const whole = verdict.seal !== undefined && verdict.blockers.every(({ code }) => ended.blocked.includes(code));
      return { logged, verdict, archive, approval, whole };
    }
    if (logged.archive !== undefined && logged.archive !== archive) return unjudged(logged, foreign);
    const damage = damageOf(verdict, hasRecord);
    if (damage) return unjudged(logged, damage);
    if (verdict.run !== run || verdict.approval !== logged.approval) return unjudged(logged, foreign);
    // What it left can show a failure. Even with a seal, it makes no pass.
    const { scenarios, bundle, configuration } = verdict;
    const left = { ...blockedVerdict(interruption(logged)), scenarios, bundle, configuration };
    return { logged, verdict: left, archive, approval, whole: true };
  }

  private async bundleOf(approval: Signed<Approval> | undefined): Promise<Buffer | undefined> {
    const digest = approval?.predicate.bundle;
    if (!digest) return undefined;
    if (!this.bundles.has(digest))
      this.bundles.set(digest, this.ownBundle(digest) ?? (await this.records.bundle(digest)));
    return this.bundles.get(digest);
  }

  private async judgementOf(bytes: Buffer, archive: string): Promise<Judgement> {
    const known = this.judgements.get(archive);
    const judgement = known && (await this.bundleOf(known.approval)) ? known : await this.judgeArchive(bytes);
    this.judgements.delete(archive);
    // A bundle that is missing may yet be restored.
    const lacksBundle = judgement.verdict.blockers.some(({ code }) => code === "bundle-unavailable");
    if (!lacksBundle) this.judgements.set(archive, judgement);
    for (const oldest of [...this.judgements.keys()].slice(0, -REMEMBERED)) this.judgements.delete(oldest);
    return judgement;
  }

  private async judgeArchive(bytes: Buffer): Promise<Judgement> {
    const evidence = await unpackArchive(bytes).catch(causeOf);
    if ("code" in evidence) return { verdict: blockedVerdict(evidence), approval: undefined, hasRecord: false };
    const approval = await openApproval(approvalIn(evidence), this.owners).catch(() => undefined);
    const bundle = await this.bundleOf(approval);
    const verdict = await this.judge(evidence, { owners: this.owners, bundle: () => bundle });
    return { verdict, approval, hasRecord: partsOf(evidence).every((part) => part.has(FILES.record)) };
  }
}
