/** One round brings GitHub and the webhook up to date with the controller's log. Whatever fails is tried in the next. */
import type { KeyObject } from "node:crypto";
import { Blocked, type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import type { Changes } from "../github/changes.ts";
import type { Check, Repository } from "../github/repository.ts";
import type { ApprovalStore } from "../platform/approval-store.ts";
import { plain } from "../reports/text.ts";
import { dayOf, nameOfDay, slotAt } from "../service/api/calendar.ts";
import { isDaily, type Records } from "../service/api/formats.ts";
import { dailyCheck, verdictCheck, type Whereabouts } from "./checks.ts";
import { type Facts, relatedTo, sourceOf, standingOf, waiverOf } from "./commit-status.ts";
import { arrivedDay, type Day, missedDay, runsOfDay } from "./days.ts";
import { Gate } from "./gate.ts";
import type { Memory } from "./memory.ts";
import { dayNotice } from "./notices.ts";
import { ControllerReader, type Reading } from "./reader.ts";
import { exclusion, type Judge, loggedExclusion, Rejudger } from "./rejudge.ts";
import type { Round } from "./round.ts";

export interface Surroundings {
  readonly records: Records;
  readonly owners: readonly KeyObject[];
  readonly approval: ApprovalStore;
  bundle(digest: string): Buffer | undefined;
  readonly judge: Judge;
  readonly repository: Repository;
  /** Absent unless it gates pull requests. */
  readonly changes: Changes | undefined;
  /** Whose head gets the check of a day on which no commit was built. */
  readonly branch: string;
  /** How long after 09:00 the day's run must be over. */
  readonly graceSeconds: number;
  readonly where: Whereabouts;
  readonly memory: Memory;
  /** Writes the memory to disk. */
  remember(): void;
  notify(text: string): Promise<void>;
}

const DAY_MS = 86_400_000;
const EXPIRY_WARNING_DAYS = 14;
const REMEMBERED = 100;

export class Publisher {
  private readonly reader: ControllerReader;
  private readonly examiner: Rejudger;
  private round: Round = { checks: [], notices: [], troubles: [] };

  constructor(private readonly around: Surroundings) {
    this.reader = new ControllerReader(around.records, around.owners, (offered) => this.follow(offered));
    this.examiner = new Rejudger(around.records, around.owners, around.bundle, around.judge);
  }

  /** Posts the standing of these runs' commits, and nothing of any day. */
  async publish(runs: readonly string[]): Promise<Round> {
    this.round = { checks: [], notices: [], troubles: [] };
    const facts = await this.read();
    if (facts) for (const run of runs) await this.attempt(() => this.postRun(run, facts));
    return this.round;
  }

  async catchUp(now: number): Promise<Round> {
    this.round = { checks: [], notices: [], troubles: [] };
    const { memory, approval, graceSeconds, changes } = this.around;
    const facts = await this.read();
    const unread = [...this.round.troubles];
    const own = { examiner: this.examiner, post: this.post.bind(this), attempt: this.attempt.bind(this) };
    if (changes) await this.attempt(() => new Gate({ ...this.around, changes, ...own }).settle(facts, unread));
    if (facts) await this.postCommits(facts);
    // A publisher that runs only with the day's run would never see a day that had none, if it did not look back.
    const last = slotAt(now - graceSeconds * 1000);
    const due = [slotAt(last - 1), last];
    for (const day of new Set([...due.map(nameOfDay), dayOf(now)])) {
      const expected = due.some((slot) => nameOfDay(slot) === day && slot >= memory.since);
      await this.attempt(() => this.settleDay(day, expected, facts, unread));
    }

    const { digest, predicate } = approval.current;
    const left = Date.parse(predicate.notAfter) - now;
    if (left < EXPIRY_WARNING_DAYS * DAY_MS)
      this.tell(
        `expiry ${digest}`,
        `assay: approval ${predicate.version} of ${predicate.repository} holds only until ${predicate.notAfter}. Approve again, and activate it.`,
      );
    if (facts?.controller.disk.low)
      this.tell(
        `disk ${dayOf(now)}`,
        `assay: the controller has only ${(facts.controller.disk.free / 2 ** 30).toFixed(1)} GiB of disk left.`,
      );
    const refused = this.round.troubles.find(({ code }) => code === "github-failed");
    if (refused) this.tell(`github ${dayOf(now)}`, `assay cannot post to GitHub: ${plain(refused.reason)}`);
    await this.attempt(() => this.deliver());
    return this.round;
  }

  private async attempt<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      this.round.troubles.push(causeOf(error));
      return undefined;
    }
  }

  /** The controller's word is not enough to make one pull request's approval everyone's. */
  private async follow(offered: Signed<Approval> | undefined): Promise<Signed<Approval>> {
    const { approval, changes } = this.around;
    if (!offered || offered.predicate.version <= approval.current.predicate.version) return approval.current;
    const { pull, version } = offered.predicate;
    if (pull && !(await changes?.pull(pull))?.mergedAt) {
      const why = changes ? "which has not merged" : "and only with --gate can the publisher see that merge";
      throw new Blocked("not-approved", `The controller holds approval ${version}, for pull request ${pull}, ${why}.`);
    }
    approval.replaceWith(offered);
    return offered;
  }

  private read(): Promise<Reading | undefined> {
    this.examiner.beginRound();
    return this.attempt(async () => {
      const reading = await this.reader.read(this.around.memory.log);
      this.around.memory.log = reading.head;
      return reading;
    });
  }

  private async post(check: Check): Promise<void> {
    await this.around.repository.post(check);
    this.round.checks.push(check);
  }

  /** All that the log and the owner say of a commit. */
  private groundsOf(commit: string, facts: Facts): unknown[] {
    const attempts = relatedTo(commit, facts).map((run) => {
      const named = [run.run, waiverOf(run, facts)?.at];
      // Version 0.1.0 settled a check without judging an abandoned attempt, so such a check must be worked out again.
      return run.ended ? named : [...named, run.state, run.failed];
    });
    return [facts.current.digest, attempts];
  }

  /**
   * A check that rests on whole evidence of attempts that are over is settled: it stands until its grounds change.
   * Any other is worked out again in each round, since evidence may be restored, and is posted if it has changed.
   */
  private async postCommit(commit: string, facts: Facts, posted?: string): Promise<void> {
    const standing = await standingOf(commit, facts, this.examiner);
    const check = standing && verdictCheck(standing, this.around.where);
    const isSettled = (standing?.attempts ?? []).every(
      ({ logged, whole, waiver }) => waiver || (whole && logged.state !== "unfinished"),
    );
    const grounds = this.groundsOf(commit, facts);
    const digest = sha256(JSON.stringify(isSettled ? grounds : [grounds, check]));
    if (check && digest !== posted) await this.post(check);
    this.around.memory.commits[commit] = digest;
  }

  private async postRun(id: string, facts: Facts): Promise<void> {
    const run = facts.runs.find((each) => each.run === id);
    const excluded = run
      ? (loggedExclusion(run, facts.current) ?? exclusion((await this.examiner.examine(run)).verdict, facts.current))
      : "the controller's log does not have its end";
    const commit = run && sourceOf(run)?.commit;
    if (excluded || !commit) throw new Blocked("unpublishable", `The run ${id} is not published: ${excluded}.`);
    if (sourceOf(run)?.merge)
      throw new Blocked("unpublishable", `The run ${id} is of a merge, which only --gate posts.`);
    await this.postCommit(commit, facts);
  }

  private async postCommits(facts: Facts): Promise<void> {
    const { memory } = this.around;
    const eligible = facts.runs.filter((run) => !loggedExclusion(run, facts.current) && !sourceOf(run)?.merge);
    const commits = new Set(eligible.flatMap((run) => sourceOf(run)?.commit ?? []));
    memory.commits = Object.fromEntries(Object.entries(memory.commits).filter(([commit]) => commits.has(commit)));
    for (const commit of commits) {
      const posted = memory.commits[commit];
      const isSettled = posted === sha256(JSON.stringify(this.groundsOf(commit, facts)));
      if (!isSettled) await this.attempt(() => this.postCommit(commit, facts, posted));
    }
  }

  /** A day is looked at again only when it gets another run, so a later approval or outage cannot undo it. */
  private async settleDay(day: string, expected: boolean, facts: Reading | undefined, unread: Cause[]): Promise<void> {
    const { memory, repository, branch, where } = this.around;
    const runs = facts ? runsOfDay(day, facts).map(({ run }) => run) : [];
    const digest = sha256(runs.join());
    if (runs.length > 0 ? memory.days[day] === digest : memory.days[day] || !expected) return;
    const refusals = facts?.controller.jobs.findLast((job) => isDaily(job) && dayOf(Date.parse(job.queuedAt)) === day);
    const outcome =
      facts && runs.length > 0
        ? await arrivedDay(day, facts, this.examiner)
        : missedDay(day, [...unread, ...(refusals?.blockers ?? [])]);

    // The webhook is told even when GitHub cannot be.
    const commit = outcome.commit ?? (await this.attempt(() => repository.head(branch)));
    await this.tellOfDay(outcome, commit);
    if (!commit) return;
    await this.post(dailyCheck(outcome, commit, where));
    memory.days = Object.fromEntries([...Object.entries(memory.days).slice(-REMEMBERED), [day, digest]]);
  }

  private async tellOfDay(outcome: Day, commit: string | undefined): Promise<void> {
    const { memory, repository, approval, where } = this.around;
    const passed = outcome.result === "pass";
    if (!passed || memory.ailing) {
      // The commits are a help, and no reason to hold a notice back.
      const since =
        memory.lastPass && commit
          ? await repository.between(memory.lastPass, commit).catch(() => undefined)
          : undefined;
      const report = outcome.run && (where.report(outcome.run, outcome.seal) ?? where.url);
      const notice = dayNotice(approval.current.predicate.repository ?? "", outcome, commit, since, report);
      this.tell(`${outcome.day} ${outcome.result} ${outcome.result === "blocked" ? "" : commit}`, notice);
    }
    memory.ailing = !passed;
    if (passed && commit) memory.lastPass = commit;
  }

  /** Once for each key. */
  private tell(key: string, text: string): void {
    const { memory } = this.around;
    if (memory.told.includes(key)) return;
    memory.told = [...memory.told.slice(-REMEMBERED), key];
    memory.outbox = [...memory.outbox.slice(-REMEMBERED), text];
  }

  private async deliver(): Promise<void> {
    const { memory, notify } = this.around;
    for (const text of [...memory.outbox]) {
      await notify(text);
      memory.outbox.shift();
      this.round.notices.push(text);
    }
  }
}
