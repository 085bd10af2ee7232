/** Keeps the gate's check true on the head of each open change. The heads and the base come from GitHub itself. */
import { Blocked, type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { expiryOf } from "../evidence-schema/in-force.ts";
import { runsAbout } from "../github/change-state.ts";
import type { Change } from "../github/changes.ts";
import { type Check, WITHDRAWN } from "../github/check-runs.ts";
import { GATE_CHECK } from "./gate-check.ts";
import { type GateContext, type HeadCheck, type SharingHead, unservedCheck, workOutCheck } from "./head-check.ts";
import type { GateEntry } from "./memory.ts";
import { type Snapshot, snapshotOf } from "./reader.ts";
import { tryStep } from "./round.ts";

/** What one round knows. `readFailures` say why there is no snapshot, if there is none. */
interface Known {
  readonly open: readonly Change[];
  readonly snapshot: Snapshot | undefined;
  readonly readFailures: readonly Cause[];
}

/** An entry of the merge queue has its base in its head, and a head that must go through the queue keeps its result. */
function isTiedToBase(change: Change): boolean {
  return !change.inMergeQueue && !change.viaMergeQueue;
}

function withdrawalOf(head: string): Check {
  return { ...GATE_CHECK, head_sha: head, ...WITHDRAWN };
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

/** memory.json keeps this digest, so its input must not change. */
function cacheKeyOf({ approval }: GateContext, changes: SharingHead): string {
  const bases = changes.map((change) => [change.pull, isTiedToBase(change) ? change.base : true]);
  return sha256(JSON.stringify([approval.current.digest, bases]));
}

/** While the controller does not answer, a posted result stays. It goes when its base or its approval no longer holds. */
function outlastsOutage(context: GateContext, changes: SharingHead): boolean {
  const entry = context.memory.gates[changes[0].head];
  if (!entry?.posted || !entry.conclusion) return false;
  const isApprovalValid = expiryOf(context.approval.current, new Date()) === undefined;
  return isApprovalValid && entry.grounds === cacheKeyOf(context, changes);
}

/** Where the merge queue gives the proof, a result also outlasts a log that cannot be read. So no such fault ejects an entry. */
async function staysWithoutAnswer(context: GateContext, changes: SharingHead, known: Known): Promise<boolean> {
  if (!outlastsOutage(context, changes)) return false;
  if (!known.snapshot && !changes.some(isTiedToBase)) return true;
  return isOutage(context, known);
}

async function hasBaseMoved({ changes }: GateContext, change: Change): Promise<boolean> {
  return isTiedToBase(change) && (await changes.base()) !== change.base;
}

/** Gives whether GitHub now shows the check. */
async function postIfThereIsRoom(context: GateContext, changes: SharingHead, check: Check): Promise<boolean> {
  const { memory } = context;
  const [change] = changes;
  const isGreen = check.conclusion === "success";
  const wasGreen = memory.gates[change.head]?.conclusion === "success";
  const entry = { pull: change.pull, queued: change.inMergeQueue, grounds: cacheKeyOf(context, changes), posted: null };
  const onlyInforms = check.conclusion === undefined && !change.inMergeQueue;
  if (onlyInforms && !context.mayPost("progress")) {
    // The green must go now. One write does that, and the pending check can follow later.
    if (wasGreen && context.mayPost("result")) {
      await context.post(withdrawalOf(change.head));
      memory.gates[change.head] = entry;
    }
    return false;
  }
  if (change.inMergeQueue && !context.mayPost("queue")) return false;
  // Judging takes time, in which the base may have moved. The next round then sees the new base.
  if (isGreen && (await hasBaseMoved(context, change))) return false;
  // If the post is cut short, GitHub may show the old check or the new one. If either is green, the head must be
  // remembered as green, so that the green is withdrawn one day. So a new green goes to disk before it is posted.
  memory.gates[change.head] = { ...entry, conclusion: isGreen || wasGreen ? "success" : undefined };
  if (isGreen) context.saveMemory();
  await context.post(check);
  return true;
}

async function postOnOpenHead(context: GateContext, changes: SharingHead, known: Known): Promise<void> {
  const { open, snapshot, readFailures } = known;
  const workedOut = snapshot && (await tryStep(context.round, () => workOutCheck(context, changes, open, snapshot)));
  if (workedOut === "unchanged" || workedOut === "later") return;
  if (!workedOut && (await staysWithoutAnswer(context, changes, known))) return;
  const [change] = changes;
  const { check, settledOn }: HeadCheck = workedOut ?? unservedCheck(context, change, readFailures);
  const posted = sha256(JSON.stringify(check));
  const isShown =
    context.memory.gates[change.head]?.posted === posted || (await postIfThereIsRoom(context, changes, check));
  if (!isShown) return;
  const { pull, inMergeQueue: queued } = change;
  const grounds = cacheKeyOf(context, changes);
  context.memory.gates[change.head] = { pull, queued, grounds, conclusion: check.conclusion, posted, settledOn };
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
  if (!entry || !context.mayPost(entry.conclusion === "success" ? "result" : "progress")) return;
  if (await mustBeWithdrawn(context, head, entry)) await context.post(withdrawalOf(head));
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

/** A round can be cut short. So the merge queue comes first, and then the checks that may need to be withdrawn. */
function headsInOrder({ memory }: GateContext, open: readonly Change[]): Set<string> {
  const heads = [...open.map(({ head }) => head), ...Object.keys(memory.gates)];
  const queued = open.filter(({ inMergeQueue }) => inMergeQueue).map(({ head }) => head);
  const green = heads.filter((head) => memory.gates[head]?.conclusion === "success");
  return new Set([...queued, ...green, ...heads]);
}

export async function postGate(
  context: GateContext,
  latest: Snapshot | undefined,
  readFailures: readonly Cause[],
): Promise<void> {
  const { changes, memory, records, round } = context;
  const open = await changes.open(Object.values(memory.gates).map(({ pull }) => pull));
  const snapshot = latest && snapshotOf(latest, runsAbout(open, latest.log), records, memory.lostFailures);
  for (const head of headsInOrder(context, open)) {
    const [first, ...others] = open.filter((change) => change.head === head);
    if (first)
      await tryStep(round, () => postOnOpenHead(context, [first, ...others], { open, snapshot, readFailures }));
    else await tryStep(round, () => forgetClosedHead(context, head));
  }
  if (snapshot) checkControllerAgrees(snapshot, changes.branch);
}
