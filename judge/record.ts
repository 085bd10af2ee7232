/** What must hold of any record, whatever the candidate did. Each check takes the entries in turn, and throws at a flaw. */
import { Blocked } from "../evidence-schema/blocked.ts";
import { Lanes } from "../evidence-schema/lanes.ts";
import type { ModelCall } from "../evidence-schema/provider.ts";
import type { Entry } from "../evidence-schema/record.ts";
import type { Binding, Seal, Signed } from "../evidence-schema/statements.ts";
import { differingTerm } from "../evidence-schema/terms.ts";

export interface Check {
  next(entry: Entry): void;
  end?(): void;
}

function invalid(entry: Entry, problem: string): Blocked {
  return new Blocked("record-invalid", `Entry ${entry.seq} of the record ${problem}.`);
}

/** Numbers count up, time goes forward, and a lane's incarnation changes with each start there and at no other time. */
export function checkSequence(seal: Seal | undefined): Check {
  const lanes = new Lanes();
  let count = 0;
  let ms = 0;
  return {
    next(entry) {
      const incarnation = lanes.note(entry);
      if (entry.seq !== count) throw invalid(entry, `stands in place ${count}`);
      if (entry.ms < ms) throw invalid(entry, "goes back in time");
      if (entry.incarnation !== incarnation)
        throw invalid(entry, `names incarnation ${entry.incarnation} where start ${incarnation} serves`);
      count += 1;
      ms = entry.ms;
    },
    end() {
      if (seal && seal.entries !== count)
        throw new Blocked("record-invalid", `The record has ${count} entries, but ${seal.entries} were sealed.`);
    },
  };
}

/** A restart counts only if the controller killed that lane's server, started it and saw it ready, after it was asked to. */
export function checkRestarts(): Check {
  const lanes = new Lanes();
  const asked = new Map<string, { scenario: string; events: string[] }>();
  return {
    next(entry) {
      lanes.note(entry);
      if (entry.kind === "restart")
        asked.set(`${entry.scenario} ${entry.step}`, { scenario: entry.scenario, events: [] });
      if (entry.kind === "end")
        for (const [key, { scenario }] of asked) if (scenario === entry.scenario) asked.delete(key);
      if (entry.kind === "server" && !entry.second)
        for (const { scenario, events } of asked.values())
          if (lanes.concerns(entry, scenario)) events.push(entry.event);
      if (entry.kind !== "done" || entry.outcome !== "ok") return;
      const restart = asked.get(`${entry.scenario} ${entry.step}`);
      asked.delete(`${entry.scenario} ${entry.step}`);
      if (restart && !restart.events.join().endsWith("killed,started,ready"))
        throw invalid(entry, "reports a restart that did not happen");
    },
  };
}

/** The gateway and the provider each saw the same model calls. */
export function checkCalls(calls: readonly ModelCall[]): Check {
  let count = 0;
  return {
    next(entry) {
      if (entry.kind !== "model-call" && entry.kind !== "model-refused") return;
      const call = calls[count];
      const refused = entry.kind === "model-refused" ? entry.route : undefined;
      const byDefault = entry.kind === "model-call" ? entry.byDefault : undefined;
      const hasSameScript = call?.scenario === entry.scenario && call.cue === entry.cue;
      const agrees = hasSameScript && call.refused === refused && call.byDefault === byDefault;
      if (entry.call !== count || !agrees) throw invalid(entry, "does not agree with the witness");
      count += 1;
    },
    end() {
      if (count !== calls.length)
        throw new Blocked("record-invalid", `The record has ${count} model calls, the witness ${calls.length}.`);
    },
  };
}

/**
 * Only bound scenarios begin, and only after the verifier has claimed the bound terms. Each begins once, but for one
 * isolated retry of a scenario that was disturbed or had last writes.
 */
export function checkBeginnings({ digest, predicate: bound }: Signed<Binding>): Check {
  const waiting = new Set(bound.scenarios);
  const mayBeRetried = new Set<string>();
  const retried = new Set<string>();
  let claimed = false;
  return {
    next(entry) {
      if (entry.kind === "end" && entry.label === "disturbed") mayBeRetried.add(entry.scenario);
      if (entry.kind === "request" && entry.heldFor === "restart") mayBeRetried.add(entry.scenario);
      if (entry.kind === "begin") {
        const { scenario, retake } = entry;
        const isInTurn = retake ? mayBeRetried.has(scenario) && !retried.has(scenario) : waiting.has(scenario);
        if (!claimed || !isInTurn) throw invalid(entry, `begins ${scenario} out of turn`);
        waiting.delete(scenario);
        if (retake) retried.add(scenario);
      }
      if (entry.kind !== "claim") return;
      claimed = true;
      if (entry.binding !== digest || differingTerm(entry, bound))
        throw new Blocked("verifier-deviated", "The verifier loaded another binding, bundle or configuration.");
    },
  };
}
