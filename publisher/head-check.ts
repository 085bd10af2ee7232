/** Works out the gate's check on one head. A check belongs to a commit, and several changes can have that as their head. */
import type { Cause } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { expiryOf } from "../evidence-schema/in-force.ts";
import { approvalFor, gatedOn, gatedUnder } from "../github/change-state.ts";
import type { Change, Changes } from "../github/changes.ts";
import type { Check } from "../github/check-runs.ts";
import { CONCLUSIONS } from "./checks.ts";
import type { RoundContext } from "./dependencies.ts";
import { gateCheck, keptPending, type Subject } from "./gate-check.ts";
import type { GateEntry } from "./memory.ts";
import { blockedEntryNotice } from "./notices.ts";
import { queueNotice } from "./outbox.ts";
import { activityIn, isOutcomeSettled, loggedGroundsOf, type Outcome, outcomeOf } from "./outcomes.ts";
import type { Snapshot } from "./reader.ts";

export interface GateContext extends RoundContext {
  readonly changes: Changes;
}

export type SharingHead = readonly [Change, ...Change[]];

export interface HeadCheck {
  readonly check: Check;
  readonly settledOn?: GateEntry["settledOn"];
}

const WORST_FIRST: readonly Check["conclusion"][] = ["failure", "action_required", undefined, "success"];

async function subjectOf(
  context: GateContext,
  change: Change,
  open: readonly Change[],
  snapshot: Snapshot,
): Promise<Subject> {
  const approval = await approvalFor(change, open, snapshot, context.changes);
  const gated = gatedUnder(approval, change, activityIn(snapshot));
  return { ...gated, isUnderSuccessor: approval !== snapshot.current, gate: snapshot.controller.gate };
}

function expiryFor({ target }: Subject): Cause | undefined {
  return expiryOf(target.approval, new Date());
}

/** What the log says of the head, as the memory keeps it. */
function groundsOf(
  subjects: readonly Subject[],
  snapshot: Snapshot,
): Required<GateEntry>["settledOn"] & { isPruned: boolean } {
  const logged = subjects.map((subject) => loggedGroundsOf(subject, snapshot));
  const changes = subjects.map((each) => [each.change.pull, each.change.inMergeQueue, expiryFor(each)?.code]);
  return {
    change: sha256(JSON.stringify([changes, logged.map(({ change }) => change)])),
    base: sha256(JSON.stringify(logged.map(({ base }) => base))),
    isPruned: logged.every(({ isPruned }) => isPruned),
  };
}

/**
 * The worst of the changes' checks. It is `unchanged` if the posted check rests on just what the log says now, which
 * spares fetching and judging the evidence. It is `later` if the round has no room for a result.
 */
export async function workOutCheck(
  context: GateContext,
  changes: SharingHead,
  open: readonly Change[],
  snapshot: Snapshot,
): Promise<HeadCheck | "unchanged" | "later"> {
  const subjects: Subject[] = [];
  for (const change of changes) subjects.push(await subjectOf(context, change, open, snapshot));
  const { isPruned, ...grounds } = groundsOf(subjects, snapshot);
  const { posted, conclusion, settledOn } = context.memory.gates[changes[0].head] ?? {};
  if (posted && settledOn?.change === grounds.change) {
    // A pruned result cannot be compared with a new run of its base, and stays as it is.
    if (settledOn.base === grounds.base || (isPruned && conclusion)) return "unchanged";
  }
  if (!context.mayPost(changes[0].inMergeQueue ? "queue" : "result")) return "later";

  const checks: Check[] = [];
  let isSettled = true;
  for (const subject of subjects) {
    const expiry = expiryFor(subject);
    const outcome: Outcome = expiry
      ? { kind: "blocked", causes: [expiry] }
      : await outcomeOf(subject, snapshot, context.rejudger);
    checks.push(gateCheck(subject, outcome, context.links));
    if (!isOutcomeSettled(outcome, subject)) isSettled = false;
  }
  const rankOf = ({ conclusion }: Check): number => WORST_FIRST.indexOf(conclusion);
  const worst = checks.reduce((a, b) => (rankOf(b) < rankOf(a) ? b : a));
  const [{ pull, head, inMergeQueue }] = changes;
  const isBlockedEntry = inMergeQueue && worst.conclusion === CONCLUSIONS.blocked;
  if (isBlockedEntry) queueNotice(context.memory, `entry ${head}`, blockedEntryNotice(pull, worst.output.title));
  return { check: isBlockedEntry ? keptPending(worst) : worst, settledOn: isSettled ? grounds : undefined };
}

/** For a head whose check cannot be worked out. */
export function unservedCheck(context: GateContext, change: Change, causes: readonly Cause[]): HeadCheck {
  const subject = {
    ...gatedOn(change.base, context.approval.current, change),
    isUnderSuccessor: false,
    gate: undefined,
  };
  return { check: gateCheck(subject, { kind: "unserved", causes }, context.links) };
}
