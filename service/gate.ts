/** Chooses the runs for the open pull requests. It works from GitHub and the attempt log, so a restart loses nothing. */
import { AttemptLog } from "../controller/state/attempts.ts";
import { type LoggedRun, openLog } from "../evidence-schema/attempts.ts";
import { Blocked, type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { expiryOf } from "../evidence-schema/in-force.ts";
import { withoutCredentials } from "../evidence-schema/repository.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import {
  approvalFor,
  type GatedChange,
  gatedUnder,
  hasFailed,
  hasPassed,
  headsAdmittedBefore,
  isAdmitted,
  isJobFor,
  needsTry,
  stateOf,
  type Target,
} from "../github/change-state.ts";
import { type Change, Changes } from "../github/changes.ts";
import { GitHub, type Identity } from "../github/client.ts";
import type { GateStatus, Job } from "./api/formats.ts";
import type { NewJob } from "./jobs.ts";
import type { Settings } from "./settings.ts";
import { Successors } from "./successors.ts";

export interface GateRequest {
  readonly identity: Identity;
  /** Logins in lower case, `@collaborators` or `@everyone`. */
  readonly authors: readonly string[];
}

const POLLS_BETWEEN_TRIES = 5;

function jobOf({ pull }: Change, { ref, base, approval }: Target): NewJob {
  return { candidate: { kind: "commit", ref, base }, gate: { pull, approval: approval.digest }, here: true };
}

function keyOf({ ref, base }: Pick<Target, "ref" | "base">): string {
  return `${ref} ${base}`;
}

export class Gate {
  /** The open changes, as of the last poll that GitHub answered. Undefined before the first such poll. */
  private gated: GatedChange[] | undefined;
  private pollFailure: Cause | undefined;
  private polling: Promise<void> = Promise.resolve();
  /** The heads that an operator has asked for, or that have run before. */
  private readonly permittedHeads = new Set<string>();
  /** For each target whose last run was blocked: the time before which it is not tried again. */
  private readonly retryTimes = new Map<string, number>();
  /** After a job whose run could not even begin, as on a full disk, no target is tried until this time. */
  private pause: { cause: Cause; until: number } | undefined;
  /** What `nextJob` last chose from. */
  private lastChoice: { gated: readonly GatedChange[] | undefined; jobs: readonly Job[] } | undefined;
  private log: { head: string | null; runs: LoggedRun[] } = { head: null, runs: [] };

  private constructor(
    private readonly settings: Settings,
    private readonly authors: readonly string[],
    private readonly changes: Changes,
    readonly successors: Successors,
  ) {}

  static async open(settings: Settings, { identity, authors }: GateRequest): Promise<Gate> {
    const github = new GitHub(identity, settings.approval.current.predicate.repository ?? "", settings.say);
    const changes = new Changes(github, settings.follow);
    const successors = new Successors(settings, changes);
    await successors.load();
    return new Gate(settings, authors, changes, successors);
  }

  status(): GateStatus {
    const held = (this.gated ?? []).filter(({ change }) => !this.admits(change));
    return {
      branch: this.settings.follow,
      location: withoutCredentials(this.settings.location),
      url: this.settings.publicUrl,
      successors: this.successors.waiting.map(({ envelope }) => envelope),
      held: held.map(({ change }) => change.pull),
      trouble: this.pollFailure ?? this.pause?.cause ?? null,
    };
  }

  /** Reads the open changes from GitHub. Polls take turns, so that an old answer never replaces a newer one. */
  poll(): Promise<void> {
    this.polling = this.polling.then(() => this.pollOnce());
    return this.polling;
  }

  /** Whether an open change still needs the job. Until GitHub has answered, every job is taken to be needed. */
  needs(job: Job): boolean {
    if (!this.gated) return true;
    return this.gated.some(({ target, baseAlone }) => isJobFor(target, job) || isJobFor(baseAlone, job));
  }

  /** An operator asks for a pull request. That admits its present head, whoever the author is. */
  async permit(pull: number): Promise<NewJob> {
    await this.poll();
    if (this.pollFailure) throw new Blocked(this.pollFailure.code, this.pollFailure.reason);
    const found = this.gated?.find(({ change }) => change.pull === pull && !change.inMergeQueue);
    if (!found) throw new Blocked("request-refused", `No pull request ${pull} into ${this.settings.follow} is open.`);
    this.permittedHeads.add(found.change.head);
    return jobOf(found.change, found.target);
  }

  /** The job to run now that the service has nothing else to do. */
  async nextJob(jobs: readonly Job[]): Promise<NewJob | undefined> {
    if (this.pollFailure) return undefined;
    // This is called many times a second. Only a poll or a change of the queue can change the answer.
    const isUnchanged = this.lastChoice?.gated === this.gated && this.lastChoice?.jobs === jobs;
    if (isUnchanged) return undefined;
    this.lastChoice = { gated: this.gated, jobs };

    const runs = await this.loggedRuns();
    for (const head of headsAdmittedBefore(runs, jobs)) this.permittedHeads.add(head);
    for (const [key, time] of this.retryTimes) {
      if (time < Date.now()) this.retryTimes.delete(key);
    }
    if (this.pause && this.pause.until > Date.now()) return undefined;

    const isDue = (target: Target): boolean =>
      needsTry(stateOf(target, runs, jobs)) && !this.retryTimes.has(keyOf(target));
    const runnable = (this.gated ?? []).filter(({ target }) => this.mayRunUnder(target.approval));
    const passes = ({ target }: GatedChange): boolean => hasPassed(stateOf(target, runs, jobs));
    for (const gated of runnable) {
      const { change, target, baseAlone } = gated;
      if (this.admits(change) && isDue(target)) return jobOf(change, target);
      const waitsForBase = target.approval.predicate.noRegressions && passes(gated);
      if ((waitsForBase || hasFailed(stateOf(target, runs, jobs))) && isDue(baseAlone)) return jobOf(change, baseAlone);
    }
    // For any other change the base's run only informs, so it comes when no check waits for a run.
    const informed = runnable.find((gated) => !gated.change.inMergeQueue && passes(gated) && isDue(gated.baseAlone));
    return informed && jobOf(informed.change, informed.baseAlone);
  }

  /** `hasEvidence` is false if the job was refused before its run began. */
  noteEnd({ candidate }: Job, blockers: readonly Cause[], hasEvidence: boolean): void {
    this.pause = undefined;
    const cause = blockers[0];
    if (!cause || cause.code === "superseded") return;
    const until = Date.now() + POLLS_BETWEEN_TRIES * this.settings.pollSeconds * 1000;
    if (candidate.kind === "commit") this.retryTimes.set(keyOf(candidate), until);
    if (!hasEvidence) this.pause = { cause, until };
  }

  private admits(change: Change): boolean {
    return isAdmitted(change, { authors: this.authors, permittedHeads: this.permittedHeads });
  }

  /** The approval may have been replaced, or have expired, since the last poll. */
  private mayRunUnder(approval: Signed<Approval>): boolean {
    const isInUse = this.successors.inUse.some(({ digest }) => digest === approval.digest);
    return isInUse && expiryOf(approval, new Date()) === undefined;
  }

  private async pollOnce(): Promise<void> {
    try {
      this.gated = await this.readChanges();
      this.pollFailure = undefined;
    } catch (error) {
      const cause = causeOf(error);
      if (!this.pollFailure) this.settings.say(`The pull requests cannot be read: ${cause.reason}`);
      this.pollFailure = cause;
    }
  }

  private async readChanges(): Promise<GatedChange[]> {
    const open = await this.changes.open();
    // This comes after the base is known, so that a base that contains a merge comes with that merge's successor.
    await this.successors.promote();
    const gated: GatedChange[] = [];
    for (const change of open) {
      const approvals = { current: this.settings.approval.current, successors: this.successors.waiting };
      gated.push(gatedUnder(await approvalFor(change, open, approvals, this.changes), change));
    }
    return gated;
  }

  private async loggedRuns(): Promise<LoggedRun[]> {
    const log = new AttemptLog(this.settings.records.address);
    const head = log.head().digest;
    if (head !== this.log.head) this.log = { head, runs: (await openLog(log.entries())).runs };
    return this.log.runs;
  }
}
