/** One round of the publisher: what it posted, what it told, and what it could not do. */
import { type Cause, causeOf } from "../evidence-schema/blocked.ts";
import type { Check } from "../github/check-runs.ts";

export interface Round {
  readonly checks: Check[];
  readonly notices: string[];
  readonly troubles: Cause[];
  /** Whether something was left for a later round, since GitHub's limit for the hour is near. */
  isHeldBack: boolean;
  /** Whether the round ended early, to look at the merge queue again. The next round should begin at once. */
  hasMore: boolean;
}

export function newRound(): Round {
  return { checks: [], notices: [], troubles: [], isHeldBack: false, hasMore: false };
}

/** A step that throws is noted among the round's troubles and gives undefined, so that the other steps still happen. */
export async function tryStep<T>(round: Round, step: () => Promise<T>): Promise<T | undefined> {
  try {
    return await step();
  } catch (error) {
    round.troubles.push(causeOf(error));
    return undefined;
  }
}
