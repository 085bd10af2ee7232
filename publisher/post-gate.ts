/** Keeps the gate's check true on the head of each open change. The heads and the base come from GitHub itself. */
import { Blocked, type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { expiryOf } from "../evidence-schema/in-force.ts";
import { approvalFor, gatedUnder } from "../github/change-state.ts";
import type { Change, Changes } from "../github/changes.ts";
import { type Check, WITHDRAWN } from "../github/check-runs.ts";
import type { RoundContext } from "./dependencies.ts";
import { GATE_CHECK, gateCheck } from "./gate-check.ts";
import type { GateEntry } from "./memory.ts";
import { type Outcome, outcomeOf } from "./outcomes.ts";
import type { Snapshot } from "./reader.ts";
import { tryStep } from "./round.ts";

interface GateContext extends RoundContext {
  readonly changes: Changes;
}

/** What one round knows. `readFailures` say why there is no snapshot, if there is none. */
interface Known {
  readonly open: readonly Change[];
  readonly snapshot: Snapshot | undefined;
  readonly readFailures: readonly Cause[];
}

/** A check belongs to a commit, and several changes can have the same commit as their head. */
type SharingHead = readonly [Change, ...Change[]];

const WORST_FIRST: readonly Check["conclusion"][] = ["failure", "action_required", undefined, "success"];

async function checkOf(
  context: GateContext,
  change: Change,
  open: readonly Change[],
  snapshot: Snapshot,
): Promise<Check> {
  const approval = await approvalFor(change, open, snapshot, context.changes);
  const gated = gatedUnder(approval, change);
  const expiry = expiryOf(approval, new Date());
  const outcome: Outcome = expiry
    ? { kind: "blocked", causes: [expiry] }
    : await outcomeOf(gated, snapshot, context.rejudger);
  const subject = { ...gated, isUnderSuccessor: approval !== snapshot.current, gate: snapshot.controller.gate };
  return gateCheck(subject, outcome, context.links);
}

/** The worst of the changes' checks. Undefined if they cannot all be worked out. */
async function worstCheckOf(context: GateContext, changes: SharingHead, known: Known): Promise<Check | undefined> {
  const { open, snapshot } = known;
  if (!snapshot) return undefined;
  const workOutAll = (): Promise<Check[]> => Promise.all(changes.map((each) => checkOf(context, each, open, snapshot)));
  const checks = (await tryStep(context.round, workOutAll)) ?? [];
  return checks.sort((a, b) => WORST_FIRST.indexOf(a.conclusion) - WORST_FIRST.indexOf(b.conclusion))[0];
}

function pendingCheckOf(context: GateContext, change: Change, causes: readonly Cause[]): Check {
  const subject = { ...gatedUnder(context.approval.current, change), isUnderSuccessor: false, gate: undefined };
  return gateCheck(subject, { kind: "unserved", causes }, context.links);
}

/** An outage can also begin in the middle of a round, after the snapshot was read and before the evidence is fetched. */
async function isOutage({ records }: GateContext, { snapshot, readFailures }: Known): Promise<boolean> {
  if (!snapshot) return readFailures.every(({ code }) => code === "controller-unreachable");
  try {
    await records.state();
    return false;
  } catch (error) {
    return causeOf(error).code === "controller-unreachable";
  }
}

/** memory.json keeps this digest, so its input must not change. An entry of the merge queue has its base in its head. */
function cacheKeyOf({ approval }: GateContext, changes: SharingHead): string {
  const bases = changes.map(({ pull, inMergeQueue, base }) => [pull, inMergeQueue ? true : base]);
  return sha256(JSON.stringify([approval.current.digest, bases]));
}

/** While the controller does not answer, a posted result stays. It goes when its base or its approval no longer holds. */
function outlastsOutage(context: GateContext, changes: SharingHead): boolean {
  const entry = context.memory.gates[changes[0].head];
  if (!entry?.posted || !entry.conclusion) return false;
  const isApprovalValid = expiryOf(context.approval.current, new Date()) === undefined;
  return isApprovalValid && entry.grounds === cacheKeyOf(context, changes);
}

async function hasBaseMoved({ changes }: GateContext, change: Change): Promise<boolean> {
  if (change.inMergeQueue) return false;
  return (await changes.base()) !== change.base;
}

async function postOnOpenHead(context: GateContext, changes: SharingHead, known: Known): Promise<void> {
  const workedOut = await worstCheckOf(context, changes, known);
  if (!workedOut && outlastsOutage(context, changes)) {
    if (await isOutage(context, known)) return;
  }
  const { memory } = context;
  const [change] = changes;
  const entry = { pull: change.pull, queued: change.inMergeQueue, grounds: cacheKeyOf(context, changes) };
  const before = memory.gates[change.head];
  const check = workedOut ?? pendingCheckOf(context, change, known.readFailures);
  const digest = sha256(JSON.stringify(check));

  if (before?.posted !== digest) {
    const isGreen = check.conclusion === "success";
    // Judging takes time, in which the base may have moved. The next round then sees the new base.
    const isStaleGreen = isGreen ? await hasBaseMoved(context, change) : false;
    if (isStaleGreen) return;
    // If the post is cut short, GitHub may show the old check or the new one. If either is green, the head must be
    // remembered as green, so that the green is withdrawn one day. So a new green goes to disk before it is posted.
    const mayShowGreen = isGreen || before?.conclusion === "success";
    memory.gates[change.head] = { ...entry, conclusion: mayShowGreen ? "success" : undefined, posted: null };
    if (isGreen) context.saveMemory();
    await context.post(check);
  }
  memory.gates[change.head] = { ...entry, conclusion: check.conclusion, posted: digest };
}

/** False also if GitHub does not say, so that a green is withdrawn when in doubt. */
async function isKnownToHaveLanded({ changes }: GateContext, head: string, entry: GateEntry): Promise<boolean> {
  try {
    if (entry.queued) return await changes.contains(await changes.base(), head);
    const pull = await changes.pull(entry.pull);
    return pull?.mergedAt !== undefined && pull.head === head;
  } catch {
    return false;
  }
}

/** A pending check would never end. A green on a head that did not land would count again if the head came back. */
async function mustBeWithdrawn(context: GateContext, head: string, entry: GateEntry): Promise<boolean> {
  if (entry.conclusion === undefined) return true;
  if (entry.conclusion !== "success") return false;
  return !(await isKnownToHaveLanded(context, head, entry));
}

async function forgetClosedHead(context: GateContext, head: string): Promise<void> {
  const entry = context.memory.gates[head];
  if (!entry) return;
  if (await mustBeWithdrawn(context, head, entry)) await context.post({ ...GATE_CHECK, head_sha: head, ...WITHDRAWN });
  delete context.memory.gates[head];
}

/** A controller that gates another branch, or holds another approval, never makes the runs that the checks wait for. */
function checkControllerAgrees({ controller, current }: Snapshot, branch: string): void {
  if (controller.gate?.branch !== branch) {
    throw new Blocked("request-refused", `The controller does not gate ${branch}: serve it with --gate.`);
  }
  if (controller.approval && controller.approval !== current.envelope) {
    throw new Blocked("approval-superseded", "The controller does not hold the publisher's approval: activate it.");
  }
}

export async function postGate(
  context: GateContext,
  snapshot: Snapshot | undefined,
  readFailures: readonly Cause[],
): Promise<void> {
  const { changes, memory, round } = context;
  const open = await changes.open();
  const heads = [...new Set([...open.map(({ head }) => head), ...Object.keys(memory.gates)])];
  const isGreen = (head: string): boolean => memory.gates[head]?.conclusion === "success";
  // A rate limit may cut the round short, so the checks that may need to be withdrawn come first.
  const greenFirst = [...heads.filter(isGreen), ...heads.filter((head) => !isGreen(head))];
  for (const head of greenFirst) {
    const [first, ...others] = open.filter((change) => change.head === head);
    if (first)
      await tryStep(round, () => postOnOpenHead(context, [first, ...others], { open, snapshot, readFailures }));
    else await tryStep(round, () => forgetClosedHead(context, head));
  }
  if (snapshot) checkControllerAgrees(snapshot, changes.branch);
}
