/** Each round brings GitHub and the webhook up to date with the controller's log. What fails is tried in the next round. */
import { checkHasMerged, isLater, isSuccessor, type Successor } from "../evidence-schema/in-force.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import type { Check } from "../github/check-runs.ts";
import type { Urgency } from "../github/pacer.ts";
import type { Dependencies, RoundContext } from "./dependencies.ts";
import { rememberFailures } from "./lost-failures.ts";
import { queueWarnings, sendNotices } from "./outbox.ts";
import { postAllCommits, postCommitOfRun } from "./post-commits.ts";
import { postDays } from "./post-days.ts";
import { postGate } from "./post-gate.ts";
import { ControllerReader, type Reading, type Snapshot, snapshotOf } from "./reader.ts";
import { Rejudger } from "./rejudge.ts";
import { newRound, type Round, tryStep } from "./round.ts";

/** After this long, a round posts only for the merge queue. So a new entry never waits behind hundreds of writes. */
const ROUND_MS = 60_000;
/** A day is compared with the last day that had a verdict, if that is no further back than this. */
const DAYS_BACK = 14;

export class Publisher {
  private readonly reader: ControllerReader;
  private readonly rejudger: Rejudger;

  constructor(private readonly dependencies: Dependencies) {
    const { records, indexFolder, owners, approval, bundle, judge } = dependencies;
    this.reader = new ControllerReader(records, owners, indexFolder, (offered) => this.adoptApproval(offered));
    this.rejudger = new Rejudger(records, owners, bundle, judge, () => approval.current.predicate.keys.controller);
  }

  /** A round that posts only the checks of these runs' commits. */
  async publish(runs: readonly string[]): Promise<Round> {
    const context = this.beginRound(Number.POSITIVE_INFINITY);
    const { round, records, memory } = context;
    const reading = await tryStep(round, () => this.readController());
    if (!reading) return round;
    rememberFailures(memory, reading.log.select({ recent: true }), reading.log);
    const snapshot = snapshotOf(reading, reading.log.select({ runs }), records, memory.lostFailures);
    for (const run of runs) await tryStep(round, () => postCommitOfRun(context, snapshot, run));
    return round;
  }

  /** A round that posts all that is new. It goes on without the controller, so that an outage is posted too. */
  async catchUp(now: number): Promise<Round> {
    const context = this.beginRound(ROUND_MS);
    const { round, changes } = context;
    const snapshot = await tryStep(round, () => this.readLatest(now));
    const readFailures = [...round.troubles];
    if (changes) await tryStep(round, () => postGate({ ...context, changes }, snapshot, readFailures));
    if (snapshot) await postAllCommits(context, snapshot);
    await postDays(context, snapshot, readFailures, now);
    queueWarnings(context, snapshot, readFailures, now);
    await tryStep(round, () => sendNotices(context));
    return round;
  }

  private beginRound(longAfterMs: number): RoundContext {
    this.rejudger.beginRound();
    const { repository, pacer } = this.dependencies;
    const round = newRound();
    const beganAt = Date.now();
    const mayPost = (urgency: Urgency): boolean => {
      if (!pacer) return true;
      const hasRoom = pacer.hasRoomFor(urgency);
      // A round that has posted nothing goes on, or a slow GitHub could keep every round from posting.
      const isLong = urgency !== "queue" && round.checks.length > 0 && Date.now() - beganAt > longAfterMs;
      if (!hasRoom) round.isHeldBack = true;
      else if (isLong) round.hasMore = true;
      return hasRoom && !isLong;
    };
    const post = async (check: Check): Promise<void> => {
      await repository.post(check);
      round.checks.push(check);
    };
    return { ...this.dependencies, round, rejudger: this.rejudger, mayPost, post };
  }

  private async readController(): Promise<Reading> {
    const { memory } = this.dependencies;
    const reading = await this.reader.read(memory.log);
    memory.log = reading.log.last;
    return reading;
  }

  private async readLatest(now: number): Promise<Snapshot> {
    const { records, memory } = this.dependencies;
    const reading = await this.readController();
    const waived = reading.waivers.map(({ run }) => run);
    const runs = reading.log.select({ recent: true, runs: waived, daily: { days: DAYS_BACK, now } });
    rememberFailures(memory, runs, reading.log);
    return snapshotOf(reading, runs, records, memory.lostFailures);
  }

  /** Takes the controller's approval if that is later than the publisher's. Gives the approval that is then in force. */
  private async adoptApproval(offered: Signed<Approval> | undefined): Promise<Signed<Approval>> {
    const { approval } = this.dependencies;
    if (!offered || !isLater(offered, approval.current)) return approval.current;
    if (isSuccessor(offered)) await this.confirmMerge(offered);
    approval.replaceWith(offered);
    return offered;
  }

  private async confirmMerge(successor: Successor): Promise<void> {
    const { changes } = this.dependencies;
    if (!changes) return checkHasMerged(successor, "not asked");
    const pull = await changes.pull(successor.predicate.pull);
    checkHasMerged(successor, pull?.mergedAt ? "merged" : "not merged");
  }
}
