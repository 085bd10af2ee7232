/** Rules for a scenario that sends a frame that is not JSON on the socket "noisy", while "live" looks on. */

import { all, broken, HOLDS, type Observed, proof, type Rule, rule, type Seen, unobserved } from "../../kit/index.ts";
import { noteOf, showsText } from "../checks.ts";
import { describe, history } from "../history.ts";
import { Frame, type SocketError } from "../schemas.ts";

/** A whole turn passes between the bad frame and the start of this wait. */
export const ERROR_GRACE_MS = 2000;

function errors(record: Observed, label: string): Seen<SocketError>[] {
  return record.frames(label, Frame).flatMap(({ value, at }) => (value.type === "error" ? [{ value, at }] : []));
}

function badFrame(record: Observed): { text: string; seq: number } {
  return record.labelled("send", "noisy")[0] ?? unobserved("the frame that is not JSON");
}

export const errorReachesSocket: Rule = rule({
  name: "error-reaches-socket",
  promise:
    "A frame that is not JSON gets an error frame on the sender's socket alone, at most 2 s after the next turn has ended",
  symptom: "A frame that is not JSON got no error on the sender's socket in time, or another socket got the error",
  severity: "low",
  wrongCases: ["error-swallowed", "error-broadcast"],
  check(record) {
    const sent = badFrame(record).seq;
    if (!errors(record, "noisy").some(({ at }) => at > sent)) {
      return broken("an error frame", "none", sent, record.labelled("close", "noisy")[0]?.seq);
    }
    const [leaked] = errors(record, "live");
    return leaked ? broken("no error on another socket", leaked.value.code, sent, leaked.at) : HOLDS;
  },
});

export const errorNotStored: Rule = rule({
  name: "error-not-stored",
  promise: "The error that a socket gets for a malformed frame never enters the history",
  symptom: "The error that a socket got for a malformed frame was saved in the conversation's history",
  severity: "medium",
  wrongCases: ["error-stored"],
  check(record) {
    const sent = badFrame(record);
    const codes: unknown[] = errors(record, "noisy").map(({ value }) => value.code);
    const { events } = history(record, "saved");
    const trace = events.find(
      ({ event }) =>
        event.kind.includes("Error") || codes.includes(event.code) || JSON.stringify(event).includes(sent.text),
    );
    if (trace) return broken("no trace of the error in the history", describe(trace), sent.seq, trace.at);
    return all(proof("an error on the socket", codes.length > 0), showsText(record, "saved", noteOf(record, "fence")));
  },
});
