/** Judges the controller's attempts again. The log says which attempts there were, but nothing in it can make a pass. */
import type { KeyObject } from "node:crypto";
import { changesBetween, type JudgedRun } from "../behaviour/behaviour.ts";
import type { Change } from "../behaviour/changes.ts";
import { unpackArchive } from "../evidence-schema/archive.ts";
import { type LoggedRun, pruningOf } from "../evidence-schema/attempts.ts";
import { type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { parseBundle } from "../evidence-schema/manifest.ts";
import { approvalIn, partsOf } from "../evidence-schema/shards.ts";
import { type Approval, openApproval, type Signed } from "../evidence-schema/statements.ts";
import { blockedVerdict, type Verdict } from "../evidence-schema/verdict.ts";
import type { Records } from "../service/api/formats.ts";
import { damageOf, interruptionOf } from "./unended.ts";

export interface Rejudged {
  readonly logged: LoggedRun;
  readonly verdict: Verdict;
  /** The SHA-256 of the archive. */
  readonly archive?: string;
  /** The approval in the evidence, if a trusted owner signed it. */
  readonly approval?: Signed<Approval> | undefined;
  /** Whether this is the very evidence that the log names, undamaged. Only then can it prove that nothing failed. */
  readonly isWhole: boolean;
  /** Set if the retention has removed the evidence: every rule that had failed in it. Such an attempt is never a pass. */
  readonly failedBeforePruning?: readonly string[];
}

/** The publisher holds the App's key, so this function must run the bundle's code in another process. */
export type Judge = (
  evidence: Evidence,
  options: { readonly owners: readonly KeyObject[]; readonly bundle: Buffer | undefined },
) => Promise<Verdict>;

/** What the judge says of one archive, whichever attempt that archive is offered for. */
interface Judgement {
  readonly archive: string;
  readonly verdict: Verdict;
  readonly approval: Signed<Approval> | undefined;
  readonly hasRecord: boolean;
}

/** The verdict on a whole contract takes about a megabyte. */
const MAX_CACHED_JUDGEMENTS = 30;

/** For an attempt whose evidence is missing, damaged, or that of another attempt. */
function notWhole(logged: LoggedRun, { code, reason }: Cause): Rejudged {
  if (logged.ended) return { logged, verdict: blockedVerdict({ code, reason }), isWhole: false };
  const interruption = interruptionOf(logged);
  const verdict = blockedVerdict({ code: interruption.code, reason: `${interruption.reason} ${reason}` });
  return { logged, verdict, isWhole: false };
}

function foreign(logged: LoggedRun): Rejudged {
  const reason = `The evidence is not that which the log names for ${logged.run}.`;
  return notWhole(logged, { code: "proof-foreign", reason });
}

/** The log names the seal of an attempt that has ended. */
function matchEnded(logged: LoggedRun, ended: NonNullable<LoggedRun["ended"]>, judgement: Judgement): Rejudged {
  const { verdict, archive, approval } = judgement;
  if (verdict.seal === undefined) return { logged, verdict, archive, approval, isWhole: false };
  if (verdict.seal !== ended.seal || verdict.run !== logged.run) return foreign(logged);
  // A blocker that the controller did not log at the time means that the evidence has been damaged since.
  const isWhole = verdict.blockers.every(({ code }) => ended.blocked.includes(code));
  return { logged, verdict, archive, approval, isWhole };
}

/** The log names at most the archive of an attempt with no end. */
function matchUnended(logged: LoggedRun, { verdict, archive, approval, hasRecord }: Judgement): Rejudged {
  if (logged.archive !== undefined && logged.archive !== archive) return foreign(logged);
  const damage = damageOf(verdict, hasRecord);
  if (damage) return notWhole(logged, damage);
  if (verdict.run !== logged.run || verdict.approval !== logged.approval) return foreign(logged);
  // The scenarios are kept, since they can show a failure. The result is blocked, even if the evidence has a seal.
  const { scenarios, bundle, configuration } = verdict;
  const interrupted = { ...blockedVerdict(interruptionOf(logged)), scenarios, bundle, configuration };
  return { logged, verdict: interrupted, archive, approval, isWhole: true };
}

export class Rejudger {
  /** By run, for one round. */
  private readonly attempts = new Map<string, Rejudged>();
  /** By digest, for one round. */
  private readonly bundles = new Map<string, Buffer | undefined>();
  /** By the archive's digest, least recently used first. This cache saves the judging, and never the fetching. */
  private readonly judgements = new Map<string, Judgement>();
  /** By the digests of the two archives, oldest first. */
  private readonly behaviours = new Map<string, Change[]>();

  constructor(
    private readonly records: Records,
    private readonly owners: readonly KeyObject[],
    /** The publisher's own store. Any other bundle comes from the controller, and the judge checks its digest. */
    private readonly ownBundle: (digest: string) => Buffer | undefined,
    private readonly judge: Judge,
    /** The public key of the controller that is approved now. */
    private readonly approvedController: () => string,
  ) {}

  /** A check that is worked out again has its evidence fetched again, so the answer is the one that a new publisher would give. */
  beginRound(): void {
    this.attempts.clear();
    this.bundles.clear();
  }

  /** Throws if the controller does not answer or the judge's process is lost, since that says nothing of the attempt. */
  async rejudge(logged: LoggedRun): Promise<Rejudged> {
    const rejudged = this.attempts.get(logged.run) ?? (await this.fetchAndJudge(logged));
    this.attempts.set(logged.run, rejudged);
    return rejudged;
  }

  /** Undefined if the evidence cannot be had again. Behaviour only informs, so that holds no check back. */
  async behaviourBetween(a: Rejudged, b: Rejudged): Promise<Change[] | undefined> {
    const key = `${a.archive} ${b.archive}`;
    const changes = this.behaviours.get(key) ?? (await this.compare(a, b).catch(() => undefined));
    if (changes) this.behaviours.set(key, changes);
    for (const oldest of [...this.behaviours.keys()].slice(0, -MAX_CACHED_JUDGEMENTS)) this.behaviours.delete(oldest);
    return changes;
  }

  private async compare(a: Rejudged, b: Rejudged): Promise<Change[]> {
    const fetchAgain = async ({ logged, archive }: Rejudged): Promise<JudgedRun> => {
      const bytes = await this.records.evidence(logged.run);
      if (!bytes || sha256(bytes) !== archive) throw new Error(`The evidence of ${logged.run} is not what was judged.`);
      return { evidence: await unpackArchive(bytes), owners: this.owners };
    };
    const { manifest } = parseBundle((await this.bundleOf(b.approval)) ?? Buffer.alloc(0));
    return changesBetween(await fetchAgain(a), await fetchAgain(b), manifest);
  }

  private async fetchAndJudge(logged: LoggedRun): Promise<Rejudged> {
    const { run, bound, ended } = logged;
    // No ticket is issued before the binding is logged, so this attempt played nothing and can hide no failure.
    if (!ended && !bound) return { logged, verdict: blockedVerdict(interruptionOf(logged)), isWhole: true };

    const pruning = pruningOf(logged, this.approvedController());
    if (pruning) {
      const verdict = blockedVerdict({
        code: "evidence-pruned",
        reason: `The retention has removed the evidence of ${run}.`,
      });
      return { logged, verdict, isWhole: pruning.wasWhole, failedBeforePruning: pruning.failed };
    }

    let bytes: Buffer | undefined;
    try {
      bytes = await this.records.evidence(run);
    } catch (error) {
      // The controller has answered that the attempt's folder cannot be packed. That does say something of the attempt.
      const cause = causeOf(error);
      if (cause.code === "evidence-unreadable") return notWhole(logged, cause);
      throw error;
    }
    if (!bytes) return notWhole(logged, { code: "evidence-lost", reason: `The controller has no evidence of ${run}.` });
    const judgement = await this.judgementOf(bytes);
    return ended ? matchEnded(logged, ended, judgement) : matchUnended(logged, judgement);
  }

  private async bundleOf(approval: Signed<Approval> | undefined): Promise<Buffer | undefined> {
    if (!approval) return undefined;
    const digest = approval.predicate.bundle;
    if (!this.bundles.has(digest)) {
      this.bundles.set(digest, this.ownBundle(digest) ?? (await this.records.bundle(digest)));
    }
    return this.bundles.get(digest);
  }

  private async judgementOf(bytes: Buffer): Promise<Judgement> {
    const archive = sha256(bytes);
    const judgement = (await this.cachedJudgement(archive)) ?? (await this.judgeArchive(bytes, archive));
    this.judgements.delete(archive);
    // A bundle that is missing may yet be restored.
    const lacksBundle = judgement.verdict.blockers.some(({ code }) => code === "bundle-unavailable");
    if (!lacksBundle) this.judgements.set(archive, judgement);
    for (const oldest of [...this.judgements.keys()].slice(0, -MAX_CACHED_JUDGEMENTS)) this.judgements.delete(oldest);
    return judgement;
  }

  /** A judgement is used again only while its bundle can still be had, as a new publisher would need that bundle. */
  private async cachedJudgement(archive: string): Promise<Judgement | undefined> {
    const cached = this.judgements.get(archive);
    const bundle = await this.bundleOf(cached?.approval);
    return bundle ? cached : undefined;
  }

  private async judgeArchive(bytes: Buffer, archive: string): Promise<Judgement> {
    let evidence: Evidence;
    try {
      evidence = await unpackArchive(bytes);
    } catch (error) {
      return { archive, verdict: blockedVerdict(causeOf(error)), approval: undefined, hasRecord: false };
    }
    const approval = await openApproval(approvalIn(evidence), this.owners).catch(() => undefined);
    const bundle = await this.bundleOf(approval);
    const verdict = await this.judge(evidence, { owners: this.owners, bundle });
    return { archive, verdict, approval, hasRecord: partsOf(evidence).every((part) => part.has(FILES.record)) };
  }
}
