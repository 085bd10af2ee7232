/** Which runs the open changes need now, and in which order. A host's workers and a workflow's matrix both go by this. */
import type { LoggedRun } from "../evidence-schema/attempts.ts";
import {
  type Activity,
  type GatedChange,
  gatedOn,
  hasFailed,
  hasFinalTry,
  hasPassed,
  needsTry,
  stateOf,
  type Target,
  type TargetState,
  triesOfHead,
} from "./change-state.ts";
import type { Change } from "./changes.ts";

const POLLS_BETWEEN_TRIES = 5;
const POLLS_BETWEEN_TRIES_IN_QUEUE = 2;
/** An entry may be blocked by its own code. It must then leave the workers to the pull requests for most of the time. */
const POLLS_BETWEEN_LATER_TRIES_IN_QUEUE = 20;
/** So that comments cannot keep the workers busy. */
const MAX_TRIES_ON_A_BASE = 10;

export interface DueRun {
  readonly change: Change;
  readonly target: Target;
}

export interface Situation extends Activity {
  /** The changes whose code may run, in the order of `Changes.open`. */
  readonly gated: readonly GatedChange[];
  /** By pull request, when a new try was last asked for by someone who may ask. */
  readonly retryAsked: ReadonlyMap<number, number>;
  readonly pollMs: number;
  readonly now: number;
}

function hasOpenJob({ latestJob }: TargetState): boolean {
  return latestJob !== undefined && latestJob.state !== "ended";
}

/** A blocked entry of the merge queue is tried for as long as it is in the queue, since giving up would eject it. */
function isDue({ change, target }: DueRun, situation: Situation): boolean {
  const state = stateOf(target, situation);
  if (hasOpenJob(state)) return false;
  const isWanted = change.inMergeQueue ? !hasFinalTry(state) : needsTry(state);
  const last = state.tries.at(-1);
  const pollsInQueue = needsTry(state) ? POLLS_BETWEEN_TRIES_IN_QUEUE : POLLS_BETWEEN_LATER_TRIES_IN_QUEUE;
  const polls = change.inMergeQueue ? pollsInQueue : POLLS_BETWEEN_TRIES;
  const hasRested = !last || situation.now - Date.parse(last.endedAt ?? last.at) >= polls * situation.pollMs;
  return isWanted && hasRested;
}

/** `tries` are all the tries that would answer the request, and `target` is the run that would be made. */
function isUnanswered(askedAt: number, tries: readonly LoggedRun[], target: Target, activity: Activity): boolean {
  const hasTriesLeft = stateOf(target, activity).tries.length < MAX_TRIES_ON_A_BASE;
  return hasTriesLeft && tries.every(({ at }) => Date.parse(at) < askedAt);
}

/** A new try is on the base as it is now. If the head has passed on that base, only the base's own run can be lacking. */
function askedFor({ change, target, baseAlone }: GatedChange, situation: Situation): Target | undefined {
  const askedAt = situation.retryAsked.get(change.pull);
  if (askedAt === undefined || change.inMergeQueue || hasOpenJob(stateOf(target, situation))) return undefined;
  const onPresentBase = gatedOn(change.base, target.approval, change).target;
  const state = stateOf(onPresentBase, situation);
  const hasEvidence = state.runs.some(({ ended, prunings }) => ended?.result === "pass" && prunings.length === 0);
  if (!hasEvidence || hasFailed(state)) {
    const tries = triesOfHead(change.head, target.approval, situation);
    return isUnanswered(askedAt, tries, onPresentBase, situation) ? onPresentBase : undefined;
  }
  const base = stateOf(baseAlone, situation);
  if (hasFinalTry(base) || hasOpenJob(base)) return undefined;
  return isUnanswered(askedAt, base.tries, baseAlone, situation) ? baseAlone : undefined;
}

/** Two changes can need the same run, which then comes twice. */
export function* dueRuns(situation: Situation): Generator<DueRun> {
  const informedByBase: DueRun[] = [];
  for (const gated of situation.gated) {
    const { change, target, baseAlone } = gated;
    const asked = askedFor(gated, situation);
    if (asked) yield { change, target: asked };
    else if (isDue({ change, target }, situation)) yield { change, target };

    const state = stateOf(target, situation);
    const ofBase = { change, target: baseAlone };
    const needsBase = hasFailed(state) || (hasPassed(state) && target.approval.predicate.noRegressions);
    if (needsBase && isDue(ofBase, situation)) yield ofBase;
    if (!needsBase && hasPassed(state) && !change.inMergeQueue) informedByBase.push(ofBase);
  }
  // For these the base's run only informs, so it comes when no check waits for a run.
  yield* informedByBase.filter((ofBase) => isDue(ofBase, situation));
}
