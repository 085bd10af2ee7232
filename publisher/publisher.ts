/** Each round brings GitHub and the webhook up to date with the controller's log. What fails is tried in the next round. */
import { checkHasMerged, isLater, isSuccessor, type Successor } from "../evidence-schema/in-force.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import type { Check } from "../github/check-runs.ts";
import type { Dependencies, RoundContext } from "./dependencies.ts";
import { queueWarnings, sendNotices } from "./outbox.ts";
import { postAllCommits, postCommitOfRun } from "./post-commits.ts";
import { postDays } from "./post-days.ts";
import { postGate } from "./post-gate.ts";
import { ControllerReader, type Snapshot } from "./reader.ts";
import { Rejudger } from "./rejudge.ts";
import { newRound, type Round, tryStep } from "./round.ts";

export class Publisher {
  private readonly reader: ControllerReader;
  private readonly rejudger: Rejudger;

  constructor(private readonly dependencies: Dependencies) {
    const { records, owners, bundle, judge } = dependencies;
    this.reader = new ControllerReader(records, owners, (offered) => this.adoptApproval(offered));
    this.rejudger = new Rejudger(records, owners, bundle, judge);
  }

  /** A round that posts only the checks of these runs' commits. */
  async publish(runs: readonly string[]): Promise<Round> {
    const context = this.beginRound();
    const { round } = context;
    const snapshot = await tryStep(round, () => this.readController());
    if (!snapshot) return round;
    for (const run of runs) await tryStep(round, () => postCommitOfRun(context, snapshot, run));
    return round;
  }

  /** A round that posts all that is new. It goes on without the controller, so that an outage is posted too. */
  async catchUp(now: number): Promise<Round> {
    const context = this.beginRound();
    const { round, changes } = context;
    const snapshot = await tryStep(round, () => this.readController());
    const readFailures = [...round.troubles];
    if (changes) await tryStep(round, () => postGate({ ...context, changes }, snapshot, readFailures));
    if (snapshot) await postAllCommits(context, snapshot);
    await postDays(context, snapshot, readFailures, now);
    queueWarnings(context, snapshot, now);
    await tryStep(round, () => sendNotices(context));
    return round;
  }

  private beginRound(): RoundContext {
    this.rejudger.beginRound();
    const round = newRound();
    const post = async (check: Check): Promise<void> => {
      await this.dependencies.repository.post(check);
      round.checks.push(check);
    };
    return { ...this.dependencies, round, rejudger: this.rejudger, post };
  }

  private async readController(): Promise<Snapshot> {
    const { memory } = this.dependencies;
    const snapshot = await this.reader.read(memory.log);
    memory.log = snapshot.lastEntry;
    return snapshot;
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
