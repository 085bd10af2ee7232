/**
 * Tells the reader of a failure about a model call that got no scripted reply, since that is often the cause.
 * The failure stays a failure: otherwise a server could have any failure excused by calling the model once too often.
 */
import type { ModelCall, Unanswered } from "../evidence-schema/provider.ts";
import type { Entry } from "../evidence-schema/record.ts";

const REASONS: Readonly<Record<Unanswered, string>> = {
  "wrong-key": "it did not have the provider's key",
  malformed: "its body is not a request of the API that it called",
  "no-script": "it has the cue of no script",
  "no-reply": "its script had no reply left that fits the request",
};

function reasonOf({ refused, unanswered }: ModelCall): string | undefined {
  if (refused !== undefined) return `the provider does not serve ${refused}`;
  return unanswered === undefined ? undefined : REASONS[unanswered];
}

/** A sentence about such calls in a play, up to the time at which the record showed the failure. */
export function noteOnUnansweredCalls(
  entries: readonly Entry[],
  calls: readonly ModelCall[],
  shownMs: number,
): string | undefined {
  const unanswered = entries.flatMap((entry) => {
    if (entry.kind !== "model-call" && entry.kind !== "model-refused") return [];
    const call = calls[entry.call];
    const reason = call ? reasonOf(call) : undefined;
    if (reason === undefined || entry.ms > shownMs) return [];
    return [{ seq: entry.seq, isOwn: entry.scenario !== null, reason }];
  });
  // A call with no cue may be another scenario's, so the play's own call says more.
  const named = unanswered.find(({ isOwn }) => isOwn) ?? unanswered[0];
  if (!named) return undefined;
  const note = `The model call at entry ${named.seq} got no scripted reply: ${named.reason}.`;
  return unanswered.length > 1 ? `${note} In all, ${unanswered.length} calls got no scripted reply.` : note;
}
