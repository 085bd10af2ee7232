/** Keeps the gate's check true on the head of each open change. It asks GitHub itself what the heads and the base are. */
import { Blocked, type Cause } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import type { Change, Changes } from "../github/changes.ts";
import { type Check, WITHDRAWN } from "../github/repository.ts";
import { expiryOf, targetOf } from "../github/change-state.ts";
import type { ApprovalStore } from "../platform/approval-store.ts";
import type { Whereabouts } from "./checks.ts";
import { GATE_CHECK, gateCheck } from "./gate-check.ts";
import type { Memory } from "./memory.ts";
import { outcomeOf } from "./outcomes.ts";
import type { Reading } from "./reader.ts";
import type { Rejudger } from "./rejudge.ts";

export interface GateSurroundings {
  readonly changes: Changes;
  readonly approval: ApprovalStore;
  readonly examiner: Rejudger;
  readonly where: Whereabouts;
  readonly memory: Memory;
  /** Writes the memory to disk. */
  remember(): void;
  post(check: Check): Promise<void>;
  /** Notes what `work` throws, and goes on. */
  attempt<T>(work: () => Promise<T>): Promise<T | undefined>;
}

const WORST_FIRST: readonly Check["conclusion"][] = ["failure", "action_required", undefined, "success"];

export class Gate {
  constructor(private readonly around: GateSurroundings) {}

  /** `unread` says why there are no facts, if there are none. */
  async settle(facts: Reading | undefined, unread: readonly Cause[]): Promise<void> {
    const { changes, memory, attempt } = this.around;
    const open = await changes.open();
    const green = (head: string): number => Number(memory.gates[head]?.conclusion === "success");
    // A rate limit may cut the round short, so what may need withdrawing comes first.
    const heads = new Set([...open.map(({ head }) => head), ...Object.keys(memory.gates)]);
    for (const head of [...heads].sort((a, b) => green(b) - green(a))) {
      const own = open.filter((change) => change.head === head);
      await attempt(() => (own.length > 0 ? this.settleHead(own, open, facts, unread) : this.leave(head)));
    }
    if (facts && facts.controller.gate?.branch !== changes.branch)
      throw new Blocked("request-refused", `The controller does not gate ${changes.branch}: serve it with --gate.`);
    if (facts?.controller.approval && facts.controller.approval !== facts.current.envelope)
      throw new Blocked("approval-superseded", `The controller does not hold the publisher's approval: activate it.`);
  }

  private async checkOf(change: Change, open: readonly Change[], facts: Reading): Promise<Check> {
    const { changes, examiner, where } = this.around;
    const target = targetOf(change, await changes.approvalOf(change, open, facts.current, facts.successors));
    const subject = { change, target, ahead: target.approval !== facts.current, gate: facts.controller.gate };
    const expiry = expiryOf(target.approval);
    if (expiry) return gateCheck(subject, { kind: "blocked", causes: [expiry] }, where);
    return gateCheck(subject, await outcomeOf(change, target, facts, examiner), where);
  }

  /** A check belongs to a commit, so pull requests that share a head share the worst of their results. */
  private async settleHead(
    own: readonly Change[],
    open: readonly Change[],
    facts: Reading | undefined,
    unread: readonly Cause[],
  ): Promise<void> {
    const { changes, memory, approval, where, attempt } = this.around;
    const [change] = own as [Change];
    const { head, base, pull, queued } = change;
    const grounds = sha256(
      JSON.stringify([approval.current.digest, own.map((each) => [each.pull, each.queued || base])]),
    );
    const known = memory.gates[head];
    const checks = facts && (await attempt(() => Promise.all(own.map((each) => this.checkOf(each, open, facts)))));
    // An outage takes no result away, but nor does it keep one whose grounds have moved.
    const outage = !facts && unread.every(({ code }) => code === "controller-unreachable");
    if (outage && !expiryOf(approval.current) && known?.grounds === grounds && known.posted && known.conclusion) return;
    const subject = { change, target: targetOf(change, approval.current), ahead: false, gate: undefined };
    const check =
      checks?.sort((a, b) => WORST_FIRST.indexOf(a.conclusion) - WORST_FIRST.indexOf(b.conclusion))[0] ??
      gateCheck(subject, { kind: "unserved", causes: unread }, where);

    const [posted, { conclusion }] = [sha256(JSON.stringify(check)), check];
    if (known?.posted !== posted) {
      // Judging takes time, in which the base may have moved.
      if (conclusion === "success" && !queued && (await changes.base()) !== base) return;
      // A green whose posting was cut short must still be withdrawn one day, so it is on disk first.
      const maybeGreen = [conclusion, known?.conclusion].find((each) => each === "success");
      memory.gates[head] = { pull, queued, grounds, conclusion: maybeGreen, posted: null };
      if (conclusion === "success") this.around.remember();
      await this.around.post(check);
    }
    memory.gates[head] = { pull, queued, grounds, conclusion, posted };
  }

  /** A green that stayed on a head that did not land would count again when that came back. */
  private async leave(head: string): Promise<void> {
    const { changes, memory, post } = this.around;
    const { conclusion, pull, queued } = memory.gates[head] as Memory["gates"][string];
    const landed = async (): Promise<boolean> => {
      if (queued) return changes.contains(await changes.base(), head);
      const found = await changes.pull(pull);
      return found?.mergedAt !== undefined && found.head === head;
    };
    const stale = conclusion === "success" && !(await landed().catch(() => false));
    if (stale || !conclusion) await post({ ...GATE_CHECK, head_sha: head, ...WITHDRAWN });
    delete memory.gates[head];
  }
}
