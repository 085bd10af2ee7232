/** Chooses the runs for the open pull requests. It works from GitHub and the attempt log, so a restart loses nothing. */
import type { LoggedRun } from "../evidence-schema/attempts.ts";
import { Blocked, type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { expiryOf } from "../evidence-schema/in-force.ts";
import { withoutCredentials } from "../evidence-schema/repository.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import {
  type Activity,
  approvalFor,
  type GatedChange,
  gatedOn,
  gatedUnder,
  isJobFor,
  runsAbout,
} from "../github/change-state.ts";
import { type Change, Changes } from "../github/changes.ts";
import { GitHub, type Identity } from "../github/client.ts";
import { type DueRun, dueRuns } from "../github/due-runs.ts";
import { People } from "../github/people.ts";
import { Admission } from "./admission.ts";
import type { GateStatus, Job } from "./api/formats.ts";
import type { NewJob } from "./jobs.ts";
import type { GateSettings } from "./settings.ts";
import { Successors } from "./successors.ts";

export interface GateRequest {
  readonly identity: Identity;
  /** Logins in lower case, `@collaborators` or `@everyone`. */
  readonly authors: readonly string[];
}

/** An open change, and the approval that will be in force when it lands. */
interface Polled {
  readonly change: Change;
  readonly approval: Signed<Approval>;
}

export interface GateView {
  readonly gated: readonly GatedChange[];
  readonly activity: Activity;
}

const POLLS_OF_A_PAUSE = 5;

function jobOf({ change, target: { ref, base, approval } }: DueRun): NewJob {
  return {
    candidate: { kind: "commit", ref, base },
    gate: { pull: change.pull, approval: approval.digest },
    here: true,
  };
}

export class Gate {
  /** As of the last poll that GitHub answered. Undefined before the first such poll. */
  private polled: readonly Polled[] | undefined;
  private pollFailure: Cause | undefined;
  private polling: Promise<void> = Promise.resolve();
  /** After a job whose run could not even begin, as on a full disk, no target is tried until this time. */
  private pause: { cause: Cause; until: number } | undefined;
  /** What `nextJob` last chose from in vain. */
  private lastChoice: { polled: Gate["polled"]; jobs: readonly Job[] } | undefined;
  /** The runs about the open changes, and what they were selected by. */
  private logged: { key: string; runs: LoggedRun[] } = { key: "", runs: [] };

  private constructor(
    private readonly settings: GateSettings,
    private readonly changes: Changes,
    private readonly admission: Admission,
    readonly successors: Successors,
  ) {}

  static async open(settings: GateSettings, { identity, authors }: GateRequest): Promise<Gate> {
    const github = new GitHub(identity, settings.approval.current.predicate.repository ?? "", settings.say);
    const changes = new Changes(github, settings.follow);
    const successors = new Successors(settings, changes);
    await successors.load();
    return new Gate(settings, changes, new Admission(authors, new People(github), settings.say), successors);
  }

  get openChanges(): Change[] {
    return (this.polled ?? []).map(({ change }) => change);
  }

  status(): GateStatus {
    return {
      branch: this.settings.follow,
      location: withoutCredentials(this.settings.location),
      url: this.settings.publicUrl,
      successors: this.successors.waiting.map(({ envelope }) => envelope),
      held: this.openChanges.filter((change) => !this.admission.admits(change)).map(({ pull }) => pull),
      trouble: this.pollFailure ?? this.pause?.cause ?? this.admission.trouble ?? null,
    };
  }

  /** Reads the open changes from GitHub. Polls take turns, so that an old answer never replaces a newer one. */
  poll(jobs: readonly Job[]): Promise<void> {
    this.polling = this.polling.then(() => this.pollOnce(jobs));
    return this.polling;
  }

  /** Each open change with the run that it needs. */
  async view(jobs: readonly Job[]): Promise<GateView> {
    const polled = this.polled ?? [];
    const activity = { runs: await this.runsAbout(this.openChanges), jobs };
    return { gated: polled.map(({ change, approval }) => gatedUnder(approval, change, activity)), activity };
  }

  /** Whether an open change still needs the open job. Until GitHub has answered, every job is taken to be needed. */
  needs(job: Job): boolean {
    const activity = { runs: this.logged.runs, jobs: [job] };
    // The job's own pull request nearly always settles it.
    const own = this.polled?.filter(({ change }) => change.pull === job.gate?.pull) ?? [];
    const isNeededBy = ({ change, approval }: Polled): boolean => {
      const { target, baseAlone } = gatedUnder(approval, change, activity);
      return isJobFor(target, job) || isJobFor(baseAlone, job);
    };
    return !this.polled || own.some(isNeededBy) || this.polled.some(isNeededBy);
  }

  /** An operator asks for a pull request. That admits its present head, whoever the author is. */
  async permit(pull: number, jobs: readonly Job[]): Promise<NewJob> {
    await this.poll(jobs);
    if (this.pollFailure) throw new Blocked(this.pollFailure.code, this.pollFailure.reason);
    const found = this.polled?.find(({ change }) => change.pull === pull && !change.inMergeQueue);
    if (!found) throw new Blocked("request-refused", `No pull request ${pull} into ${this.settings.follow} is open.`);
    this.admission.permit(found.change.head);
    return jobOf(gatedOn(found.change.base, found.approval, found.change));
  }

  /** The job to give to a worker that has nothing else to do. */
  async nextJob(jobs: readonly Job[]): Promise<NewJob | undefined> {
    const { polled } = this;
    const isPaused = this.pause !== undefined && this.pause.until > Date.now();
    // This is called many times a second. Only a poll or a change of the queue can change the answer.
    const isUnchanged = this.lastChoice?.polled === polled && this.lastChoice?.jobs === jobs;
    if (this.pollFailure || isPaused || isUnchanged) return undefined;

    const { gated, activity } = await this.view(jobs);
    const mayRun = ({ change, target }: GatedChange): boolean =>
      this.admission.admits(change) && this.mayRunUnder(target.approval);
    const { retryAsked } = this.admission;
    const pollMs = this.settings.pollSeconds * 1000;
    const [due] = dueRuns({ ...activity, gated: gated.filter(mayRun), retryAsked, pollMs, now: Date.now() });
    if (!due) this.lastChoice = { polled, jobs };
    return due && jobOf(due);
  }

  /** `hasEvidence` is false if the job was refused before its run began. */
  noteEnd([cause]: readonly Cause[], hasEvidence: boolean): void {
    const wasRefused = cause !== undefined && cause.code !== "superseded" && !hasEvidence;
    const until = Date.now() + POLLS_OF_A_PAUSE * this.settings.pollSeconds * 1000;
    this.pause = wasRefused ? { cause, until } : undefined;
  }

  /** The approval may have been replaced, or have expired, since the last poll. */
  private mayRunUnder(approval: Signed<Approval>): boolean {
    const isInUse = this.successors.inUse.some(({ digest }) => digest === approval.digest);
    return isInUse && expiryOf(approval, new Date()) === undefined;
  }

  private async pollOnce(jobs: readonly Job[]): Promise<void> {
    try {
      this.polled = await this.readChanges(jobs);
      this.pollFailure = undefined;
    } catch (error) {
      const cause = causeOf(error);
      if (!this.pollFailure) this.settings.say(`The pull requests cannot be read: ${cause.reason}`);
      this.pollFailure = cause;
    }
  }

  private async readChanges(jobs: readonly Job[]): Promise<Polled[]> {
    const open = await this.changes.open(this.openChanges.map(({ pull }) => pull));
    // This comes after the base is known, so that a base that contains a merge comes with that merge's successor.
    await this.successors.promote();
    await this.admission.update(open, { runs: await this.runsAbout(open), jobs });
    const polled: Polled[] = [];
    for (const change of open) {
      const approvals = { current: this.settings.approval.current, successors: this.successors.waiting };
      polled.push({ change, approval: await approvalFor(change, open, approvals, this.changes) });
    }
    return polled;
  }

  private async runsAbout(changes: readonly Change[]): Promise<LoggedRun[]> {
    const { log } = this.settings.records;
    const key = [log.head(), ...changes.flatMap(({ head, base }) => [head, base])].join();
    if (key !== this.logged.key) this.logged = { key, runs: runsAbout(changes, await log.read()) };
    return this.logged.runs;
  }
}
