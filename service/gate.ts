/** Which runs the open pull requests need. It is all read from GitHub and the attempt log, so a restart loses nothing. */
import { AttemptLog } from "../controller/state/attempts.ts";
import { type LoggedRun, openLog } from "../evidence-schema/attempts.ts";
import { Blocked, type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { withoutCredentials } from "../evidence-schema/repository.ts";
import { type Change, Changes } from "../github/changes.ts";
import { GitHub, type Identity } from "../github/client.ts";
import { expiryOf, gaveWay, isJobFor, type Target, targetOf, triesAt } from "../github/change-state.ts";
import type { ControllerState, Job } from "./api/formats.ts";
import type { Settings } from "./service.ts";
import { Successors } from "./successors.ts";

export interface GateRequest {
  readonly identity: Identity;
  /** Logins in lower case, `@collaborators` or `@everyone`. */
  readonly authors: readonly string[];
}

interface Wanted {
  readonly change: Change;
  readonly target: Target;
  /** The base alone, which says whether a failure is the change's doing. */
  readonly alone: Target;
}

type GateJob = Pick<Job, "candidate" | "gate" | "here">;

const COLLABORATORS = ["OWNER", "MEMBER", "COLLABORATOR"];
const TRIES = 3;
const POLLS_BETWEEN_TRIES = 5;

function jobOf({ pull }: Change, { ref, base, approval }: Target): GateJob {
  return { candidate: { kind: "commit", ref, base }, gate: { pull, approval: approval.digest }, here: true };
}

function keyOf({ ref, base }: Pick<Target, "ref" | "base">): string {
  return `${ref} ${base}`;
}

export class Gate {
  /** Undefined until GitHub has answered. */
  private wanted: Wanted[] | undefined;
  private trouble: Cause | null = null;
  private looking: Promise<void> = Promise.resolve();
  /** The heads that an operator has asked for, or that have run before. */
  private readonly asked = new Set<string>();
  /** Until when a target waits after a blocked run, and all of them after a run that could not begin. */
  private readonly resting = new Map<string, number>();
  private refusal: { cause: Cause; until: number } | undefined;
  private idle: { wanted: unknown; jobs: unknown } | undefined;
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

  status(): ControllerState["gate"] {
    const { follow: branch, location, publicUrl: url } = this.settings;
    const successors = this.successors.waiting.map(({ envelope }) => envelope);
    const held = (this.wanted ?? []).flatMap(({ change }) => (this.admits(change) ? [] : [change.pull]));
    return {
      branch,
      location: withoutCredentials(location),
      url,
      successors,
      held,
      trouble: this.trouble ?? this.refusal?.cause ?? null,
    };
  }

  /** One look at a time, so that an earlier answer never takes the place of a later one. */
  look(): Promise<void> {
    this.looking = this.looking
      .then(() => this.read())
      .catch((error: unknown) => {
        if (!this.trouble) this.settings.say(`The pull requests cannot be read: ${causeOf(error).reason}`);
        this.trouble = causeOf(error);
      });
    return this.looking;
  }

  private async read(): Promise<void> {
    const open = await this.changes.open();
    // After the base is known, so that a base with a merge in it comes with that merge's approval.
    await this.successors.promote();
    const wanted: Wanted[] = [];
    for (const change of open) {
      const approval = await this.changes.approvalOf(
        change,
        open,
        this.settings.approval.current,
        this.successors.waiting,
      );
      wanted.push({ change, target: targetOf(change, approval), alone: { ref: change.base, approval } });
    }
    [this.wanted, this.trouble] = [wanted, null];
  }

  wants(job: Job): boolean {
    return this.wanted?.some(({ target, alone }) => isJobFor(target, job) || isJobFor(alone, job)) ?? true;
  }

  async ask(pull: number): Promise<GateJob> {
    await this.look();
    if (this.trouble) throw new Blocked(this.trouble.code, this.trouble.reason);
    const found = this.wanted?.find(({ change }) => change.pull === pull && !change.queued);
    if (!found) throw new Blocked("request-refused", `No pull request ${pull} into ${this.settings.follow} is open.`);
    this.asked.add(found.change.head);
    return jobOf(found.change, found.target);
  }

  /** What to run now that the service has nothing else to do. */
  async next(jobs: readonly Job[]): Promise<GateJob | undefined> {
    // It is asked many times a second, and nothing has changed unless there has been a look or a job.
    if (this.trouble || (this.idle?.wanted === this.wanted && this.idle?.jobs === jobs)) return undefined;
    this.idle = { wanted: this.wanted, jobs };
    const log = new AttemptLog(this.settings.records.address);
    const head = log.head().digest;
    if (head !== this.log.head) this.log = { head, runs: (await openLog(log.entries())).runs };
    const begun = [...this.log.runs.map(({ began }) => began.git), ...jobs.map(({ candidate }) => candidate)];
    for (const each of begun) if (each && "base" in each && each.base) this.asked.add(each.ref);
    for (const [key, until] of this.resting) if (until < Date.now()) this.resting.delete(key);
    if (this.refusal && this.refusal.until > Date.now()) return undefined;
    const inUse = this.successors.inUse.map(({ digest }) => digest);
    for (const { change, target, alone } of this.wanted ?? []) {
      if (!inUse.includes(target.approval.digest) || expiryOf(target.approval)) continue;
      if (this.admits(change) && this.isDue(target)) return jobOf(change, target);
      const red = triesAt(target, this.log.runs).some(({ ended }) => ended?.result === "fail");
      if (red && this.isDue(alone)) return jobOf(change, alone);
    }
    return undefined;
  }

  /** `began` is whether the job got as far as the attempt log. */
  ended({ candidate }: Job, [cause]: readonly Cause[], began: boolean): void {
    const until = Date.now() + POLLS_BETWEEN_TRIES * this.settings.pollSeconds * 1000;
    const blocked = cause && cause.code !== "superseded";
    if (blocked && candidate.kind === "commit") this.resting.set(keyOf(candidate), until);
    this.refusal = blocked && !began ? { cause, until } : undefined;
  }

  /** An operator's yes is for one head. It lasts when the base moves, and not when the author pushes. */
  private admits({ author, head }: Change): boolean {
    const names = [
      "@everyone",
      author?.login.toLowerCase(),
      COLLABORATORS.includes(author?.association ?? "") && "@collaborators",
    ];
    return !author || this.asked.has(head) || this.authors.some((each) => names.includes(each));
  }

  /** A verdict or a conflict is final. What else blocks a run may pass, so it is tried again after a while. */
  private isDue(target: Target): boolean {
    const tries = triesAt(target, this.log.runs).filter((run) => !gaveWay(run));
    const final = tries.some(
      ({ ended }) => ended && (ended.result !== "blocked" || ended.blocked.includes("merge-conflict")),
    );
    return !final && tries.length < TRIES && !this.resting.has(keyOf(target));
  }
}
