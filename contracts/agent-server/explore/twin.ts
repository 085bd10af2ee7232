/**
 * Compares a conversation's history with the history of its twin, which took the same steps with one harmless
 * difference.
 */
import { broken, type Failure } from "../../kit/index.ts";
import type { Events } from "../history.ts";
import type { CauseName } from "./causes.ts";
import { markOf } from "./marks.ts";
import type { Twin } from "./sequence.ts";

export const TWIN_CAUSES: Record<Twin, CauseName> = {
  "no sockets": "same-without-sockets",
  "no restart": "same-without-restart",
  "other streaming": "same-when-streaming",
  "busy neighbour": "same-beside-neighbour",
};

/** A history without its ids, times and updates of state. */
function outline({ events }: Events): string[] {
  return events
    .filter(({ event }) => event.kind !== "ConversationStateUpdateEvent")
    .map(({ event }) => `${event.kind} ${markOf(event)}`.trim());
}

export function firstDifference(original: Events, twin: Events): Failure | undefined {
  const originalOutline = outline(original);
  const twinOutline = outline(twin);
  for (let index = 0; index <= originalOutline.length; index += 1) {
    const expected = originalOutline[index] ?? "no more events";
    const found = twinOutline[index] ?? "no more events";
    if (found !== expected) return broken(`${expected} in the twin too`, found, original.end, twin.end);
  }
  return undefined;
}
