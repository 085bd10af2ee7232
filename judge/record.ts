/** What must hold of any record, whatever the candidate did. */
import { Blocked } from "../evidence-schema/blocked.ts";
import type { ModelCall } from "../evidence-schema/provider.ts";
import type { Entry } from "../evidence-schema/record.ts";
import type { Binding, Seal, Signed } from "../evidence-schema/statements.ts";

function invalid(entry: Entry, problem: string): Blocked {
  return new Blocked("record-invalid", `Entry ${entry.seq} of the record ${problem}.`);
}

/** Numbers count up, time goes forward, and the incarnation changes with each start and at no other time. */
export function checkSequence(entries: readonly Entry[], seal: Seal | undefined): void {
  let [ms, starts] = [0, 0];
  for (const [index, entry] of entries.entries()) {
    if (entry.kind === "server" && entry.event === "started") starts += 1;
    if (entry.seq !== index) throw invalid(entry, `stands in place ${index}`);
    if (entry.ms < ms) throw invalid(entry, "goes back in time");
    if (entry.incarnation !== starts)
      throw invalid(entry, `names incarnation ${entry.incarnation} after ${starts} starts`);
    ms = entry.ms;
  }
  if (seal && seal.entries !== entries.length) {
    throw new Blocked("record-invalid", `The record has ${entries.length} entries, but ${seal.entries} were sealed.`);
  }
}

/** A restart counts only if the controller killed the server, started it and saw it ready, after it was asked to. */
export function checkRestarts(entries: readonly Entry[]): void {
  const asked = new Map<string, string[]>();
  for (const entry of entries) {
    if (entry.kind === "restart") asked.set(`${entry.scenario} ${entry.step}`, []);
    if (entry.kind === "end")
      for (const key of asked.keys()) if (key.startsWith(`${entry.scenario} `)) asked.delete(key);
    if (entry.kind === "server") for (const events of asked.values()) events.push(entry.event);
    if (entry.kind !== "done" || entry.outcome !== "ok") continue;
    const events = asked.get(`${entry.scenario} ${entry.step}`);
    asked.delete(`${entry.scenario} ${entry.step}`);
    if (events && !events.join().endsWith("killed,started,ready")) {
      throw invalid(entry, "reports a restart that did not happen");
    }
  }
}

/** The gateway and the provider each saw the same model calls. */
export function checkCalls(entries: readonly Entry[], calls: readonly ModelCall[]): void {
  const recorded = entries.filter((entry) => entry.kind === "model-call");
  if (recorded.length !== calls.length) {
    throw new Blocked("record-invalid", `The record has ${recorded.length} model calls, the witness ${calls.length}.`);
  }
  for (const [index, entry] of recorded.entries()) {
    const call = calls[index];
    if (entry.call !== index || entry.scenario !== call?.scenario || entry.cue !== call.cue) {
      throw invalid(entry, "does not agree with the witness");
    }
  }
}

/** Only bound scenarios begin, each once unless it was disturbed, and only for a verifier that says it loaded what was bound. */
export function checkBeginnings(entries: readonly Entry[], { digest, predicate: bound }: Signed<Binding>): void {
  const waiting = new Set(bound.scenarios);
  const disturbed = new Set<string>();
  let claimed = false;
  for (const entry of entries) {
    if (entry.kind === "end" && entry.label === "disturbed") disturbed.add(entry.scenario);
    if (entry.kind === "begin" && !(claimed && (entry.retake ? disturbed : waiting).delete(entry.scenario))) {
      throw invalid(entry, `begins ${entry.scenario} out of turn`);
    }
    if (entry.kind !== "claim") continue;
    claimed = true;
    if (entry.binding !== digest || entry.bundle !== bound.bundle || entry.configuration !== bound.configuration) {
      throw new Blocked("verifier-deviated", "The verifier loaded another binding, bundle or configuration.");
    }
  }
}
